// The bash plugin runs a command string in the shell that the policy chose.
package main

import "github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"

type arguments struct {
	Command   string   `json:"command" description:"The shell command to run."`
	Cwd       string   `json:"cwd,omitzero" description:"The directory to run it in. By default, the current one."`
	TimeoutMs *float64 `json:"timeout_ms" description:"Stop it after this many milliseconds."`
}

func init() {
	pinfold.Concurrent()
	pinfold.Tool("bash", "Run a shell command and return its output and exit status. Everything that it starts ends with it.", bash)
}

func bash(in arguments) (pinfold.JSON, error) {
	if in.Command == "" {
		return nil, pinfold.BadArguments("command is empty")
	}
	return pinfold.RunJSON(pinfold.Spec{Command: in.Command, Cwd: in.Cwd, TimeoutMs: in.TimeoutMs})
}

func main() {}
