//go:build linux || darwin

package keeper

import (
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// sweep kills and reaps until the tree is empty. It calls conclude once: then,
// or with Incomplete when the budget runs out, after which it goes on trying.
// pause waits for a child to end, but no longer than it is told.
func sweep(t *tree.Tree, pause func(time.Duration), conclude func(contract.Cleanup)) {
	const shortestPause, stuckPause, longestPause = time.Millisecond, 32 * time.Millisecond, time.Second
	giveUp, concluded := time.Now().Add(contract.KillBudget), false
	wait := shortestPause
	for t.Reap(); !t.Empty(); {
		if !concluded && !time.Now().Before(giveUp) {
			t.List()
			conclude(contract.Incomplete)
			concluded = true
		}
		t.Kill()
		// No pause while there is progress: a process that forks and exits
		// would be somewhere else by the end of it.
		if t.Reap() || t.Empty() {
			wait = shortestPause
			continue
		}
		if wait >= stuckPause {
			t.KillBelow()
		}
		if concluded {
			pause(wait)
		} else {
			pause(min(wait, time.Until(giveUp)))
		}
		if wait = min(2*wait, longestPause); t.Reap() {
			wait = shortestPause
		}
	}
	if !concluded {
		conclude(tree.Proof)
	}
}
