package client

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const drivers = "tests/conformance/drivers/"

// Prepare builds the fixture and the C driver, and finds Python itself, past
// any version manager's slow wrapper. The rest is make's to build.
func Prepare() error {
	if _, err := programs.Build("fixture", "./tests/fixture"); err != nil {
		return err
	}
	python, err := exec.Command(cmp.Or(os.Getenv("PINFOLD_TEST_PYTHON"), "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return fmt.Errorf("cannot run Python: %w", err)
	}
	os.Setenv("PINFOLD_TEST_PYTHON", string(python))
	os.Setenv("PYTHONPATH", programs.Path("bindings/python"))
	return programs.BuildCDriver()
}

// Python is the interpreter that Prepare found.
func Python() string { return os.Getenv("PINFOLD_TEST_PYTHON") }

// Open starts the host "serve", "c", "python" (threads), "asyncio" or "node".
// With "-stdio" after its name, a binding goes through a server.
func Open(name string) (*Host, error) {
	if name == "serve" {
		return Serve(pidns.Built("pinfold"))
	}
	language, overStdio := strings.CutSuffix(name, "-stdio")
	script := func(path string) string { return programs.Path(drivers, path) }
	argv := map[string][]string{
		"c":       {pidns.Built("tests/c-driver")},
		"python":  {Python(), script("python/blocking.py")},
		"asyncio": {Python(), script("python/awaiting.py")},
		"node":    {cmp.Or(os.Getenv("PINFOLD_TEST_NODE"), "node"), "--expose-gc", script("node/driver.cjs"), "run"},
	}[language]
	h := newHost(argv)
	h.Process.Env = append(os.Environ(), "PINFOLD_TRANSPORT="+map[bool]string{false: "library", true: "stdio"}[overStdio])
	return h, h.OverSocket()
}

// Serve starts `pinfold serve` from that file.
func Serve(pinfold string) (*Host, error) {
	h := newHost([]string{pinfold, "serve"})
	return h, h.OverStdio()
}
