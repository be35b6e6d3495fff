//go:build unix

package mcp

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const makeOrigin = `git init -q .
printf 'def add(a, b):\n    return a - b\n' >calc.py
printf 'import calc\nassert calc.add(2, 3) == 5, "wrong sum"\nprint("passed")\n' >check.py
git add . && git -c user.name=T -c user.email=t@example.com commit -qm First`

func TestAWholeTaskWithTheOfficialClients(t *testing.T) {
	for name, relay := range map[string]func(*testing.T) []string{
		"TypeScript": func(t *testing.T) []string {
			built(t, "tests", "mcp", "clients", "node_modules")
			return []string{"node", programs.Path("tests", "mcp", "clients", "relay.mjs")}
		},
		"Python 2025": func(t *testing.T) []string { return pythonRelay(t, "legacy") },
		"Python 2026": func(t *testing.T) []string { return pythonRelay(t, "auto") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin, work := t.TempDir(), t.TempDir()
			setup := exec.Command("sh", "-ec", makeOrigin)
			setup.Dir = origin
			require.NoError(t, setup.Run())

			// With --network the test's own loopback server is in reach under every mechanism.
			p := newPeer(t, work, append(relay(t), built(t, "build", "pinfold"), "mcp", "--network", "--read", "/", "--read", origin)...)
			p.ask = func(params object) (result json.RawMessage) {
				p.send(encode(params))
				p.receive(&result)
				return result
			}
			var listed struct {
				Tools []struct{ Name, Description string }
			}
			p.receive(&listed)
			require.Len(t, listed.Tools, 4)
			assert.Contains(t, listed.Tools[0].Description, "sandbox allows writing to")
			assert.Less(t, len(encode(listed)), 1500)

			doTheTask(t, p, origin)
			p.finish()
			fixed, err := os.ReadFile(filepath.Join(work, "repo", "calc.py"))
			require.NoError(t, err)
			assert.Contains(t, string(fixed), "a + b")
		})
	}
}

func pythonRelay(t *testing.T, mode string) []string {
	return []string{built(t, "build", "venv-mcp", "bin", "python"), programs.Path("tests", "mcp", "clients", "relay.py"), mode}
}

func doTheTask(t *testing.T, p *peer, origin string) {
	assert.Contains(t, p.shell("git clone -q %s repo && cd repo && python=$(python3 -c 'import sys; print(sys.executable)')", origin), "code 0")
	assert.Contains(t, p.shell("$python -B check.py"), "wrong sum")

	text := p.call("shell", object{"command": "$python -B -m pdb check.py", "pty": true})
	assert.Contains(t, text, "(Pdb)")
	debugger := number(t, "job", text)
	p.call("shell_send", object{"job": debugger, "text": "next\n"})
	assert.Contains(t, p.call("shell_send", object{"job": debugger, "text": "p calc.add(2, 3)", "keys": []string{"enter"}}), "-1\n")
	p.call("shell_stop", object{"job": debugger})

	assert.Contains(t, p.shell("sed -i.old 's/a - b/a + b/' calc.py && $python -B check.py"), "passed")

	text = p.call("shell", object{"command": "$python -m http.server --bind 127.0.0.1 0", "wait_ms": 0})
	server := number(t, "job", text)
	for !strings.Contains(text, "Serving HTTP") { // the peer's deadline ends a stuck test
		text = p.call("shell_send", object{"job": server, "wait_ms": 50})
	}
	port := number(t, "listening on port", p.call("shell_jobs", nil))
	assert.Contains(t, p.shell("curl -s --noproxy '*' http://127.0.0.1:%d/calc.py", port), "a + b")
	assert.Contains(t, p.call("shell_send", object{"job": server, "wait_ms": 0}), "GET /calc.py")

	assert.Contains(t, p.shell("git -c user.name=T -c user.email=t@example.com commit -qam 'Fix the sum' && git log --oneline"), "Fix the sum")
	assert.Contains(t, p.shell("touch %s/escaped", origin), "ask the user")
	assert.NoFileExists(t, filepath.Join(origin, "escaped"))

	text, isError := p.try("shell", object{"cmd": "ls"})
	assert.True(t, isError)
	assert.Contains(t, text, "command is missing")
}
