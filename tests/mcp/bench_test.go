//go:build unix

package mcp

import (
	"bufio"
	"io"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// BenchmarkCall takes turns between a call over MCP and the same one in the library.
// It reports the fastest tenth of each.
func BenchmarkCall(b *testing.B) {
	dir := b.TempDir()
	shell, err := core.NewShell(core.Spec{Cwd: dir, Sandbox: &core.Sandbox{}})
	require.NoError(b, err)
	defer shell.Close()
	server := exec.CommandContext(b.Context(), programs.Path("build", "pinfold"), "mcp", "--cwd", dir)
	in, _ := server.StdinPipe() // Start reports a failure
	out, _ := server.StdoutPipe()
	require.NoError(b, server.Start())
	lines := bufio.NewReader(out)
	exchange := func(line string) string {
		_, err := io.WriteString(in, line+"\n")
		require.NoError(b, err)
		answer, err := lines.ReadString('\n')
		require.NoError(b, err)
		return answer
	}
	exchange(request(0, "initialize", object{"protocolVersion": "2025-06-18"}))

	arguments := object{"command": "echo hi"}
	line, data := request(1, "tools/call", object{"name": "shell", "arguments": arguments}), []byte(encode(arguments))
	var served, direct []time.Duration
	for b.Loop() {
		start := time.Now()
		answer := exchange(line)
		middle := time.Now()
		reply, err := shell.Call(b.Context(), "shell", data)
		served, direct = append(served, middle.Sub(start)), append(direct, time.Since(middle))
		require.NoError(b, err)
		require.Contains(b, answer, encode(reply.Text))
	}
	in.Close()
	require.NoError(b, server.Wait())
	for unit, times := range map[string][]time.Duration{"ms/mcp": served, "ms/library": direct} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/10].Seconds()*1000, unit)
	}
}
