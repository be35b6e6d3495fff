package pinfold

import "github.com/go-json-experiment/json"

// Result is how a command ended. A tool can return it as it is.
type Result struct {
	Outcome string `json:"outcome"`
	OK      bool   `json:"ok"`
	// ExitCode and Signal are nil unless the command ended that way.
	ExitCode *int    `json:"exit_code"`
	Signal   *string `json:"signal"`

	// Stdout and Stderr hold the bytes as written if Encoding is "bytes".
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated"`
	// Extra has the output of each of ExtraPipes.
	Extra map[int]string `json:"extra,omitempty"`
	// These count all that was written, cut or not.
	StdoutBytes int64 `json:"stdout_bytes"`
	StdoutLines int64 `json:"stdout_lines"`
	StderrBytes int64 `json:"stderr_bytes"`
	StderrLines int64 `json:"stderr_lines"`

	Containment string     `json:"containment"`
	Mechanism   string     `json:"mechanism"`
	Cleanup     string     `json:"cleanup"`
	Leftovers   []Leftover `json:"leftovers"`
	DurationMs  float64    `json:"duration_ms"`
	// Sandbox is the mechanism that confined the command, if one did.
	Sandbox *string `json:"sandbox"`
	// Notes are remarks for a model, such as what the sandbox allows.
	Notes []string `json:"notes,omitempty"`
}

// Leftover is a process that had to be ended, was kept or survived.
type Leftover struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	// Command is its command line.
	Command string `json:"command"`
}

// Run runs a command to its end. A timeout or a failing command is a Result,
// and a refusal or a command that can't start is an *Error.
func Run(spec Spec) (*Result, error) {
	reply, err := newLaunch("run", &spec).send()
	if err != nil {
		return nil, err
	}
	return decodeResult(reply)
}

func requestResult(op string, request fields) (*Result, error) {
	reply, err := send(op, request, nil)
	if err != nil {
		return nil, err
	}
	return decodeResult(reply)
}

func decodeResult(reply reply) (*Result, error) {
	var wire struct {
		Result
		StdoutSize int `json:"stdout_size"`
		StderrSize int `json:"stderr_size"`
		Extras     []struct {
			FD   int `json:"fd"`
			Size int `json:"size"`
		} `json:"extra_outputs"`
	}
	if err := json.Unmarshal(reply.ok, &wire); err != nil {
		return nil, err
	}
	take := func(size int) (output string) {
		output, reply.body = string(reply.body[:size]), reply.body[size:]
		return output
	}
	wire.Stdout, wire.Stderr = take(wire.StdoutSize), take(wire.StderrSize)
	if len(wire.Extras) > 0 {
		wire.Extra = map[int]string{}
	}
	for _, extra := range wire.Extras {
		wire.Extra[extra.FD] = take(extra.Size)
	}
	return &wire.Result, nil
}
