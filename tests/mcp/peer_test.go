//go:build unix

package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

type object = map[string]any

// built is the path of something that make provides.
func built(t *testing.T, parts ...string) string {
	t.Helper()
	path := programs.Path(parts...)
	if _, err := os.Stat(path); err != nil {
		programs.Missing(t, err)
	}
	return path
}

// peer is a process that takes and gives lines of JSON: the server, or a client's relay.
type peer struct {
	t     *testing.T
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	token procs.Token
	// ask makes a tool call, and returns its result.
	ask func(params object) json.RawMessage
}

func newPeer(t *testing.T, dir string, argv ...string) *peer {
	ctx, cancel := context.WithTimeout(context.Background(), 55*time.Second)
	p := &peer{t: t, cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), token: procs.NewToken(t)}
	p.cmd.Dir, p.cmd.Stderr = dir, os.Stderr
	p.cmd.Env = append(p.cmd.Environ(), procs.Variable+"="+p.token.String())
	var err error
	p.in, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	out, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	p.out = bufio.NewReader(out)
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		p.in.Close()
		_ = p.cmd.Wait() // a test that cares has waited
		cancel()
	})
	return p
}

func (p *peer) send(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.in, line+"\n")
	require.NoError(p.t, err)
}

// receive fails on any output that isn't a line of JSON.
func (p *peer) receive(into any) {
	p.t.Helper()
	line, err := p.out.ReadBytes('\n')
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(line, into), "%s", line)
}

func (p *peer) finish() {
	p.t.Helper()
	p.in.Close()
	rest, _ := io.ReadAll(p.out)
	require.NoError(p.t, p.cmd.Wait())
	require.Empty(p.t, string(rest))
	p.token.RequireGone(p.t)
}

func encode(value any) string {
	text, _ := json.Marshal(value) // of plain values
	return string(text)
}

func request(id any, method string, params object) string {
	return encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

type response struct {
	ID     any
	Result json.RawMessage
	Error  struct{ Code int }
}

func (p *peer) response() (r response) {
	p.t.Helper()
	p.receive(&r)
	return r
}

// connect speaks to a server itself.
func connect(t *testing.T, dir string, argv ...string) *peer {
	p := newPeer(t, dir, argv...)
	p.send(request(0, "initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}}))
	require.NotEmpty(t, p.response().Result)
	p.send(`{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	p.ask = func(params object) json.RawMessage {
		p.send(request("call", "tools/call", params))
		return p.response().Result
	}
	return p
}

func serve(t *testing.T, dir string, flags ...string) *peer {
	return connect(t, dir, append([]string{built(t, "build", "pinfold"), "mcp"}, flags...)...)
}

func (p *peer) try(tool string, arguments object) (text string, isError bool) {
	p.t.Helper()
	var result struct {
		Content           []struct{ Type, Text string }
		StructuredContent any
		IsError           bool
	}
	require.NoError(p.t, json.Unmarshal(p.ask(object{"name": tool, "arguments": arguments}), &result))
	require.Len(p.t, result.Content, 1)
	require.Nil(p.t, result.StructuredContent)
	return result.Content[0].Text, result.IsError
}

func (p *peer) call(tool string, arguments object) string {
	p.t.Helper()
	text, isError := p.try(tool, arguments)
	require.False(p.t, isError, text)
	return text
}

func (p *peer) shell(format string, args ...any) string {
	p.t.Helper()
	return p.call("shell", object{"command": fmt.Sprintf(format, args...)})
}

// number finds the one that follows some words.
func number(t *testing.T, words, text string) int {
	t.Helper()
	found := regexp.MustCompile(words + ` (\d+)`).FindStringSubmatch(text)
	require.NotNil(t, found, text)
	n, _ := strconv.Atoi(found[1])
	return n
}
