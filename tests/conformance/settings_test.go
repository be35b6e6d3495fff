package conformance

import "slices"

// onATerminal gives each job a terminal. The kernel hangs up on what a command
// leaves there, so the job ignores that, and it stays pinfold's to end.
func onATerminal(_ *session, request object) {
	spec := request["spec"].(object)
	spec["pty"] = true
	if command, isString := spec["command"].(string); isString {
		spec["command"] = "trap '' HUP; " + command
	} else {
		spec["argv"] = slices.Insert(spec["argv"].([]any), 1, "ignore=1")
	}
}

// inAShell runs a case's jobs in one Shell, which has a plain Runner's defaults.
func inAShell(s *session, request object) {
	const name = "the setting's"
	if s.runners[name] == 0 {
		s.settle(s.send(&step{Call: "shell.open", As: name, Fields: object{"cwd": s.dir, "on_leftovers": "kill", "merge": false}}), &step{})
	}
	request["runner"] = s.runners[name]
	delete(request["spec"].(object), "shell")
}
