// Package tools is a Shell as four tools for a model. Every interface, and MCP, serves these.
package tools

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/shell"
	"github.com/pinfold-dev/pinfold/platform"
)

// Tool describes one to a model.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// InputSchema is the JSON Schema of its arguments.
	InputSchema jsontext.Value `json:"input_schema"`
}

// Reply is a tool's answer, for the model.
type Reply struct {
	Text string
	// IsError says that the call was refused, and Text says what to do instead. A
	// command that ran and failed is no such error.
	IsError bool
}

// Set is the tools of one Shell. It is safe for concurrent use.
type Set struct {
	*shell.Shell

	mu sync.Mutex
	// untold has the jobs whose end the model hasn't been told, oldest first.
	untold []*engine.Job
}

// Open makes a Shell with its tools.
func Open(defaults api.Spec, host engine.Host) (*Set, error) {
	s, err := shell.New(defaults, host)
	if err != nil {
		return nil, err
	}
	return &Set{Shell: s}, nil
}

const (
	jobSchema  = `"job":{"type":"integer","description":"The N of \"job N\""}`
	waitSchema = `"wait_ms":{"type":"integer","description":"The longest to wait. Default 20000, at most 50000"}`
)

// Tools lists the four.
func (s *Set) Tools() []Tool {
	about := "Runs a bash command. The directory, variables and functions last from call to call. " +
		"Returns when the command ends or waits for input, or after wait_ms. What isn't finished goes on as job N, " +
		"so start a server with a short wait_ms. Long output is cut in the middle."
	if sandbox := s.Runner().Sandbox(); sandbox != nil {
		about += " Its sandbox allows " + sandbox.Allows() + "."
	}
	return []Tool{
		{"shell", about, schema(`"command":{"type":"string"},`+
			`"pty":{"type":"boolean","description":"Run on a terminal, to type to it: for a REPL, debugger, prompt or editor. Otherwise stdin is empty"},`+
			waitSchema+`,"timeout_ms":{"type":"integer","description":"Stop the command after this long. Default none"}`, "command")},
		{"shell_send", "Types to a job that was started with pty, and returns its new output, or its screen. With only job, waits for more from any job.",
			schema(jobSchema+`,"text":{"type":"string","description":"Typed as it is. End a line with \\n"},`+
				`"keys":{"type":"array","items":{"type":"string"},"description":"Pressed after text, such as enter, escape, tab, up, ctrl+c, ctrl+d"},`+waitSchema, "job")},
		{"shell_stop", "Ends a job and all that it started, and returns its last output.", schema(jobSchema, "job")},
		{"shell_jobs", "Lists the jobs that run, with their commands and ports.", schema("", "")},
	}
}

func schema(properties, required string) jsontext.Value {
	if required != "" {
		required = `,"required":["` + required + `"]`
	}
	return jsontext.Value(`{"type":"object","properties":{` + properties + `}` + required + `,"additionalProperties":false}`)
}

// Pending is the rest of a call, which may wait. It must be called once.
type Pending func() (Reply, error)

// Begin does the part of a call that depends on the calling thread or on the order of
// calls, and never waits. Ending ctx stops a command that the call has started. The
// errors are those that no model can act on: an unknown tool, a closed Shell, the end of ctx.
func (s *Set) Begin(ctx context.Context, host engine.Host, tool string, arguments []byte) (Pending, error) {
	var serve func(context.Context, engine.Host, []byte) (func() (string, error), error)
	switch tool {
	case "shell":
		serve = s.start
	case "shell_send":
		serve = s.send
	case "shell_stop":
		serve = s.stop
	case "shell_jobs":
		serve = s.list
	default:
		return nil, option.Bad("tool", "%.80q is unknown: a Shell has shell, shell_send, shell_stop and shell_jobs", tool)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rest, err := serve(ctx, host, arguments)
	if isForCaller(err) {
		return nil, err
	}
	return func() (Reply, error) {
		var text string
		if err == nil {
			text, err = rest()
		}
		switch {
		case err == nil:
			return Reply{Text: text}, nil
		case isForCaller(err):
			return Reply{}, err
		}
		return Reply{Text: fmt.Sprintf("Error: %.2000s", err), IsError: true}, nil
	}, nil
}

func isForCaller(err error) bool {
	for _, kind := range []error{api.ErrClosed, context.Canceled, context.DeadlineExceeded, platform.ErrHostChanged} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// Call is Begin and the rest, for this program as the host.
func (s *Set) Call(ctx context.Context, tool string, arguments []byte) (Reply, error) {
	rest, err := s.Begin(ctx, engine.Host{}, tool, arguments)
	if err != nil {
		return Reply{}, err
	}
	return rest()
}
