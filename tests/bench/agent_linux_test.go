package bench

import (
	"fmt"
	"testing"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// agentRaces has the Shell, terminals, the sandbox, limits and MCP, beside what an agent would otherwise use.
func agentRaces(b testing.TB) []race {
	function := func(i int) string {
		return fmt.Sprintf("helper_%d() {\n  local name=${1:-%d}\n  case $name in a*) echo \"one $name\";; *) printf '%%s\\n' \"${name%%.*}\";; esac\n}\n", i, i)
	}
	coloured := func(i int) string {
		return fmt.Sprintf("\x1b[32mok\x1b[0m %d compiled \x1b[1msrc/file_%d.c\x1b[0m\n", i, i*7919%1000)
	}
	inMCP, nodePty, pexpect := in("Go", "MCP"), in("Node", "node-pty"), in("Python", "pexpect")
	langchain, nono := in("Python", "LangChain"), in("Python", "nono-py")
	cli := func(flag string) contender {
		return floor.under("pinfold run "+flag, programs.Path("build/pinfold"), "run", "--stdin=null", flag, "--")
	}
	work := func(kind string) order.Work { return order.Work{Kind: kind, Argv: echo} }

	races := []race{
		{title: "Short command in a Shell", work: work("shell"), rounds: 5, batch: 8, recorded: []int{0, 1}, pairs: []pair{
			{inPython, langchain, 10}, {inPython, in("Python", "SWE-ReX"), 25}, {inNode, langchain, 10}, {inGo, langchain, 10},
		}},
		{title: "Short command on a terminal", work: work("terminal"), rounds: 10, batch: 20, recorded: []int{0, 1, 2}, pairs: []pair{
			{inPython, pexpect, 2}, {inPython, processkit, 1.5}, {inNode, nodePty, 2}, {inGo, pexpect, 2}, {cli("--pty"), cli("--merge"), 0},
		}},
		{title: "One turn of a REPL", work: order.Work{Kind: "repl", Argv: []string{"python3", "-q"}}, rounds: 5, batch: 4, recorded: []int{0}, pairs: []pair{
			{inPython, pexpect, 0}, {inNode, pexpect, 0}, {inGo, pexpect, 0}, {inMCP, pexpect, 0},
		}},
		{title: "Short command in a warm sandbox", work: work("sandbox"), rounds: 10, batch: 10, recorded: []int{0, 1, 2}, pairs: []pair{
			{inPython, nono, 1.3}, {inPython, in("Python", "bubblewrap"), 3}, {inNode, in("Node", "sandbox-runtime"), 15}, {inGo, nono, 1.3},
			{inGo, in("Go", "no sandbox"), 0}, {in("Go", "a new sandbox each time"), in("Go", "no sandbox"), 0}, {cli("--sandbox"), cli("--merge"), 0},
		}},
		{title: "Short command under limits", work: work("limits"), rounds: 10, batch: 20, pairs: []pair{{inGo, in("Go", "no limit"), 0}}},
		{title: "A tool call", work: work("tool"), rounds: 10, batch: 20, recorded: []int{0}, pairs: []pair{{inMCP, in("Go", "the library's call"), 0}}},
	}
	for _, scale := range []int{1, 10} {
		state := order.Work{Kind: "shell", Argv: echo, File: fileOf(b, scale*180_000, function)}
		once := in("Python", "bash reading them once")
		races = append(races, race{title: fmt.Sprintf("Short command in a Shell with %d kB of functions", scale*180), work: state, rounds: 5, batch: 1 + 9/scale, recorded: make([]int, 1/scale), pairs: []pair{
			{inPython, once, 1 / 1.3}, {inNode, once, 1 / 1.3}, {inGo, once, 1 / 1.3},
		}})
	}
	for _, size := range []int{2_100_000, 21_000_000} {
		flood := order.Work{Kind: "screen", Argv: []string{"cat", fileOf(b, size, coloured)}}
		races = append(races, race{title: fmt.Sprintf("%.2g MB of coloured lines, up to the screen", float64(size)/1e6), work: flood, rounds: 5, batch: 1, recorded: []int{0, 3}[:size/10_000_000], pairs: []pair{
			{inNode, nodePty, 1.3}, {inPython, nodePty, 1.3}, {inGo, nodePty, 1.3}, {inGo, in("Python", "a bare terminal"), 0},
		}})
	}
	return races
}
