package soak

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// mcpGrace stands for the plan's, which the tools have no way to take.
const mcpGrace = 2 * time.Second

var (
	jobNumber = regexp.MustCompile(`\bjob (\d+)`)
	exitCode  = regexp.MustCompile(`\[the command exited with code (\d+)\]`)
)

// mcpFace is the server with its default sandbox.
func mcpFace(t *testing.T) *face {
	server := exec.Command(pidns.Built("pinfold"), "mcp", "--cwd", lockFolder(), "--read", pidns.Built(""))
	server.Stderr = os.Stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "0"}, nil).Connect(context.Background(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	call := func(ctx context.Context, tool string, arguments client.Fields) (string, error) {
		reply, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return "", err
		}
		return reply.Content[0].(*mcp.TextContent).Text, nil
	}
	play := func(a *attempt) (*client.Result, error) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		if a.grace = mcpGrace; a.ending == byCancel {
			a.due = time.Now().Add(a.after)
			defer time.AfterFunc(a.after, cancel).Stop()
		}
		// Its stderr is merged, and would mix with the output that is checked.
		mark := ": " + filepath.Base(a.lock) + ";"
		text, err := call(ctx, "shell", client.Fields{"command": mark + a.script() + " 2>/dev/null", "timeout_ms": a.timeout().Milliseconds()})
		if err != nil && ctx.Err() != nil {
			// A cancel has no reply, so only the job's end tells that it has come through. A job that
			// is slow to start has no lock yet, but is listed.
			listed := func() bool {
				jobs, _ := call(context.Background(), "shell_jobs", client.Fields{})
				return strings.Contains(jobs, mark)
			}
			for time.Sleep(100 * time.Millisecond); (a.isHeld() || listed()) && time.Since(a.due) < longTimeout; {
				time.Sleep(10 * time.Millisecond)
			}
			return nil, nil
		} else if number := jobNumber.FindStringSubmatch(text); number != nil {
			id, _ := strconv.Atoi(number[1])
			a.endNow()
			_, err = call(context.Background(), "shell_stop", client.Fields{"job": id})
		}
		result := &client.Result{Outcome: "timed_out", Cleanup: "verified"}
		if code := exitCode.FindStringSubmatch(text); code != nil {
			number, _ := strconv.Atoi(code[1])
			result.Outcome, result.ExitCode = "exited", &number
		} else if !strings.Contains(text, "[the command timed out") {
			return nil, fmt.Errorf("the tool said %q, with the error %w", text, err)
		}
		if result.Stdout, _, _ = strings.Cut(text, "["); result.Outcome != "exited" {
			result.Stdout = "" // the text gives a last, broken line a newline
		} else if strings.Contains(text, "bytes omitted") && strings.HasPrefix(a.stdout, result.Stdout) {
			result.Stdout = a.stdout
		}
		return result, err
	}
	return &face{
		name: "mcp", endings: []ending{byExit, byExit, byExit, byTimeout, byCancel}, settings: []setting{plain}, play: play, pid: server.Process.Pid,
		hangUp: func() { assert.NoError(t, session.Close()) },
	}
}
