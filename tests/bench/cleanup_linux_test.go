package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// In each script the command exports the token, so only its children have it.
var hazards = []struct {
	title, script string
	killHost      bool
}{
	{title: "Background child", script: "sleep 30 & wait"},
	{title: "`setsid` child", script: "setsid sleep 30 & wait"},
	{title: "Daemon", script: "(setsid sleep 30 &); sleep 30"},
	{title: "Child deaf to SIGTERM", script: "(trap '' TERM; exec sleep 30) & wait"},
	{title: "Child left after exit", script: "sleep 30 & sleep .5"},
	{title: "Host gets SIGKILL", script: "sleep 30 & wait", killHost: true},
}

// cleanupTable says which children are gone after each contender's 1 s timeout.
func cleanupTable(b *testing.B) string {
	// A wrapper's own timeout comes first, and that of its caller is a backstop.
	field := []contender{
		inNode, childProcess, execa, treeKill, bunSpawn, subprocess, asyncio, processkit, osExec,
		osExec.under("timeout(1)", "timeout", "--kill-after", ".1", ".8"), osExec.under("bubblewrap", bubblewrap...),
	}
	rows := [][]string{{""}}
	for _, hazard := range hazards {
		rows[0] = append(rows[0], hazard.title)
	}
	var waits sync.WaitGroup
	for _, c := range field {
		row := make([]string, 1+len(hazards))
		row[0], rows = c.String(), append(rows, row)
		for i, hazard := range hazards {
			token, w := procs.NewToken(b), startWorker(b, c.host)
			script := fmt.Sprintf("exec >/dev/null 2>&1; export %s=%s; %s", procs.Variable, token, hazard.script)
			assert.NoError(b, w.send(c, order.Work{Kind: "timeout", TimeoutMS: 1000, Argv: []string{"sh", "-c", script}}, 1))
			sleeping := func() bool {
				return slices.ContainsFunc(token.Find(), func(p procs.Process) bool { return strings.HasPrefix(p.CommandLine, "sleep") })
			}
			assert.Eventually(b, sleeping, 10*time.Second, 10*time.Millisecond, "%s never ran %q", c, hazard.script)
			if hazard.killHost {
				w.stop()
			}
			waits.Go(func() {
				// Long enough for the timeout and any grace, of which execa's 5 s is the longest.
				time.Sleep(7 * time.Second)
				if row[1+i] = "gone"; sleeping() {
					row[1+i] = "**left**"
				}
				token.Kill()
				w.stop()
			})
		}
	}
	waits.Wait()
	return table(rows)
}
