package conformance

// overPython runs a script of drivers/python. Any warning, such as a
// ResourceWarning, goes to stderr and so fails the case.
func overPython(script string) func(*launch) (host, error) {
	return func(l *launch) (host, error) {
		python, err := l.interpreter("PINFOLD_TEST_PYTHON", "python3", "-c", "import sys; assert sys.version_info >= (3, 10); print(sys.executable)")
		if err != nil {
			return nil, err
		}
		l.env = append(l.env, "PYTHONPATH="+l.path("bindings/python"))
		return overSocket(l, python, "-W", "always", l.path("tests/conformance/drivers/python/"+script))
	}
}

// overNode runs drivers/node, whose runs call the function named.
func overNode(function string) func(*launch) (host, error) {
	return func(l *launch) (host, error) {
		node, err := l.interpreter("PINFOLD_TEST_NODE", "node", "-p", "process.execPath")
		if err != nil {
			return nil, err
		}
		return overSocket(l, node, "--expose-gc", l.path("tests/conformance/drivers/node/driver.cjs"), function)
	}
}
