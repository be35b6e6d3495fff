package core

import (
	"context"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/tools"
)

type (
	// Tool describes one of a Shell's tools to a model.
	Tool = tools.Tool
	// ToolReply is a tool's answer, for the model.
	ToolReply = tools.Reply
)

// Shell is a Runner with a memory: bash's directory, variables, functions, aliases,
// options and umask last from command to command. Each command is still a job of
// its own, so a timeout ends that one alone. It is safe for concurrent use.
type Shell struct {
	*Runner
	set *tools.Set
}

// NewShell is NewRunner, with Keep and Merge as defaults. Cwd and Env are what the
// first command finds. Without bash its error wraps ErrUnsupported.
func NewShell(defaults Spec) (*Shell, error) {
	set, err := tools.Open(defaults, engine.Host{})
	if err != nil {
		return nil, err
	}
	return &Shell{(*Runner)(set.Runner()), set}, nil
}

// Cwd is the directory where the next command starts.
func (s *Shell) Cwd() string { return s.set.Cwd() }

// Tools lists shell, shell_send, shell_stop and shell_jobs.
func (s *Shell) Tools() []Tool { return s.set.Tools() }

// Call runs a tool on a JSON object. Bad arguments get a reply that says so. The
// error is for an unknown tool, a closed Shell, or the end of ctx, which also stops
// a command that the call has started.
func (s *Shell) Call(ctx context.Context, tool string, arguments []byte) (ToolReply, error) {
	return s.set.Call(ctx, tool, arguments)
}
