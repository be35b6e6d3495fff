package windows

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func mcp(t *testing.T, flags ...string) *exec.Cmd {
	args := append([]string{"mcp", "--shell", gitBash(t), "--cwd", t.TempDir()}, flags...)
	return exec.CommandContext(t.Context(), programs.Path(programs.BuildDir(), "pinfold.exe"), args...)
}

func TestMCPRefusesToPretendASandbox(t *testing.T) {
	t.Parallel()
	said, err := mcp(t).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(said), "--no-sandbox")
}

func TestMCPServesGitBashUntilItsInputEnds(t *testing.T) {
	t.Parallel()
	token, server := procs.NewToken(t), mcp(t, "--no-sandbox", "--grace", "0s")
	server.Env = append(os.Environ(), procs.Variable+"="+token.String())
	requests, err := server.StdinPipe()
	require.NoError(t, err)
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	replies, id := bufio.NewReader(stdout), 0
	ask := func(method, params string) string {
		id++
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		reply, err := replies.ReadString('\n')
		require.NoError(t, err)
		return reply
	}
	call := func(tool, arguments string) string {
		return ask("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	}
	ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)

	call("shell", `{"command":"word=kept"}`)
	require.Contains(t, call("shell", `{"command":"echo $word-over-mcp"}`), "kept-over-mcp")
	require.Contains(t, call("shell", `{"command":"while ((SECONDS < 40)); do :; done","wait_ms":100}`), "job 3")
	require.Contains(t, call("shell_jobs", `{}`), "SECONDS")
	require.NoError(t, requests.Close())
	require.NoError(t, server.Wait())
	require.Empty(t, token.Await(10*time.Second, func(n int) bool { return n == 0 }))
}
