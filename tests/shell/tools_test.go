//go:build unix

package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

func (s shell) reply(tool, format string, args ...any) core.ToolReply {
	s.t.Helper()
	reply, err := s.Call(s.t.Context(), tool, fmt.Appendf(nil, format, args...))
	require.NoError(s.t, err)
	return reply
}

func (s shell) call(tool, format string, args ...any) string {
	s.t.Helper()
	reply := s.reply(tool, format, args...)
	require.False(s.t, reply.IsError, reply.Text)
	return reply.Text
}

func jobIn(t *testing.T, text string) int {
	t.Helper()
	found := regexp.MustCompile(`job (\d+)`).FindStringSubmatch(text)
	require.NotNil(t, found, text)
	number, _ := strconv.Atoi(found[1])
	return number
}

func TestToolsRunCommands(t *testing.T) {
	s := open(t, core.Spec{})
	assert.Equal(t, "hi\n[the command exited with code 3]\n", s.call("shell", `{"command": "cd sub; cat; echo hi; exit 3", "pty": null}`))
	assert.Equal(t, "[no jobs are running]\n[the shell is in "+s.home+"/sub]\n", s.call("shell_jobs", ""))
	assert.Contains(t, s.call("shell", `{"command": "sleep 30", "timeout_ms": 20.5, "wait_ms": 1e99}`), "timed out")

	flood := s.call("shell", `{"command": "seq 1000000"}`)
	assert.LessOrEqual(t, len(flood), 30_000)
	assert.True(t, strings.HasPrefix(flood, "1\n2\n"))
	assert.Contains(t, flood, "\n1000000\n")
	assert.Contains(t, flood, "send the output to a file")
}

func TestToolsFollowAJob(t *testing.T) {
	token := procs.NewToken(t)
	s := open(t, core.Spec{Env: map[string]*string{procs.Variable: new(token.String())}})
	s.out("mkfifo gate")
	slow := jobIn(t, s.call("shell", `{"command": "cat gate", "wait_ms": 0}`))
	kept := jobIn(t, s.call("shell", `{"command": "sleep 50 &"}`))
	assert.Contains(t, s.call("shell_jobs", "{}"), fmt.Sprintf("job %d (running): cat gate\njob %d (keeps background processes): sleep 50 &\n", slow, kept))
	assert.Contains(t, s.reply("shell_send", `{"job": %d, "text": "x"}`, slow).Text, "pty: true")

	job := s.Jobs()[0]
	require.NoError(t, os.WriteFile(filepath.Join(s.home, "gate"), []byte("last words\n"), 0))
	<-job.Gone()
	assert.Contains(t, s.call("shell_jobs", "{}"), "(ended;")
	assert.Equal(t, "last words\n[the command exited with code 0]\n", s.call("shell_send", `{"job": "%d"}`, slow))
	assert.Contains(t, s.reply("shell_send", `{"job": %d}`, slow).Text, "there is no job")
	assert.NotContains(t, s.call("shell_stop", `{"job": %d}`, kept), "shell_stop ends it")
	token.RequireGone(t)
}

func TestToolsType(t *testing.T) {
	s := open(t, core.Spec{})
	text := s.call("shell", `{"command": "read -p 'Name? ' name; echo \"hello $name\"", "pty": true}`)
	assert.Contains(t, text, "Name?")
	if runtime.GOOS == "linux" {
		assert.Contains(t, text, "waiting for input")
	}
	job := jobIn(t, text)
	assert.True(t, s.reply("shell_send", `{"job": %d, "text": "not typed", "keys": ["return-key"]}`, job).IsError)
	assert.Contains(t, s.call("shell_send", `{"job": %d, "text": "Ada", "keys": ["enter"]}`, job), "hello Ada\n")
	assert.Equal(t, "Ada\n", s.out("echo $name"))
}

func TestBadArgumentsGetATextToActOn(t *testing.T) {
	s := open(t, core.Spec{})
	for _, bad := range []struct{ tool, arguments, words string }{
		{"shell", ``, "command is missing"},
		{"shell", `[]`, "one JSON object"},
		{"shell", `{"command": "touch ran"`, "one JSON object"},
		{"shell", `{"cmd": "touch ran"}`, `no argument "cmd": this tool takes command, pty, wait_ms, timeout_ms`},
		{"shell", `{"command": ["touch", "ran"]}`, "command must be a string"},
		{"shell", `{"command": " "}`, "must be a bash command"},
		{"shell", `{"command": "touch ran\u0000"}`, "NUL"},
		{"shell", `{"command": "touch ran", "pty": "yes"}`, "pty must be true or false"},
		{"shell", `{"command": "touch ran", "wait_ms": -1}`, "wait_ms must be"},
		{"shell", `{"command": "touch ran", "timeout_ms": "NaN"}`, "timeout_ms must be"},
		{"shell_send", `{"job": 1.5}`, "job must be"},
		{"shell_send", `{"job": 1, "keys": "enter"}`, "keys must be a list"},
		{"shell_stop", `{}`, "job is missing"},
		{"shell_stop", `{"job": 99}`, "no job 99"},
		{"shell_jobs", `{"all": true}`, "takes none"},
	} {
		reply := s.reply(bad.tool, "%s", bad.arguments)
		assert.True(t, reply.IsError, bad.arguments)
		assert.Contains(t, reply.Text, bad.words)
	}
	assert.NoFileExists(t, filepath.Join(s.home, "ran"))
	_, err := s.Call(t.Context(), "bash", nil)
	assert.ErrorContains(t, err, `"bash" is unknown`)
}

func TestTheSixtyFifthJobIsRefused(t *testing.T) {
	s := open(t, core.Spec{})
	const sleep = `{"command": "exec sleep 50", "wait_ms": 0}`
	for range 64 {
		s.call("shell", sleep)
	}
	refused := s.reply("shell", sleep)
	assert.True(t, refused.IsError)
	assert.Contains(t, refused.Text, "shell_stop")
	assert.Len(t, s.Jobs(), 64)
	s.call("shell_stop", `{"job": 1}`)
	s.call("shell", sleep)
}

func TestACancelStopsOnlyWhatTheCallStarted(t *testing.T) {
	token := procs.NewToken(t)
	s := open(t, core.Spec{})
	earlier := jobIn(t, s.call("shell", `{"command": "sleep 50", "wait_ms": 0}`))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		token.Await(20*time.Second, func(count int) bool { return count > 0 })
		cancel()
	}()
	_, err := s.Call(ctx, "shell", fmt.Appendf(nil, `{"command": "%s=%s sleep 50"}`, procs.Variable, token))
	assert.ErrorIs(t, err, context.Canceled)
	token.RequireGone(t)

	ctx, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = s.Call(ctx, "shell_send", fmt.Appendf(nil, `{"job": %d}`, earlier))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Len(t, s.Jobs(), 1)
}

func TestToolsExplainTheSandbox(t *testing.T) {
	s := open(t, core.Spec{Sandbox: &core.Sandbox{Write: []string{"sub"}, Read: []string{"."}}})
	assert.Contains(t, s.Tools()[0].Description, "sandbox allows writing to "+s.home+"/sub")
	for _, ending := range []string{"", "; true"} {
		text := s.call("shell", `{"command": "touch file%s"}`, ending)
		assert.Equal(t, 1, strings.Count(text, "the sandbox allows"), text)
		assert.Contains(t, text, "ask the user")
	}
}
