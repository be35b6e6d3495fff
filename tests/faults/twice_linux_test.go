package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
)

// The command kills its keeper before the keeper can say that it has started.
func TestNeverTwiceWhenTheCommandKillsItsKeeper(t *testing.T) {
	isolated(t, func(t *testing.T) {
		for round := range 20 {
			// So that the next takes a pooled keeper, where a second try is tempting.
			requireClean(t, wait(t, start(t, core.Spec{Argv: fixture("")}), patience), core.Exited)
			result, err := core.Run(t.Context(), core.Spec{Command: "printf x >>started; kill -9 $PPID; exec sleep 30"})
			require.NoError(t, err)
			requireClean(t, result, core.Lost)
			require.Empty(t, named("sleep", "sh"))
			require.Len(t, read("started"), round+1)
		}
	})
}

// A kill lands at a random moment around the request. Whatever comes of it, the
// command has run at most once, and the reply doesn't contradict the file.
func TestNeverTwiceWhenAKillCrossesTheRequest(t *testing.T) {
	group(t)
	for _, c := range []struct{ host, victim string }{
		{"serve", "pinfold-keeper"}, {"serve", "pinfold-guard"}, {"asyncio-stdio", "pinfold"}, {"node-stdio", "pinfold"},
	} {
		subtest(t, c.host+"-"+c.victim, func(t *testing.T) {
			host, err := client.Open(c.host)
			require.NoError(t, err)
			s, random := &scene{T: t, host: host}, rand.New(rand.NewPCG(1, 2))
			run := func(mark string) <-chan client.Reply {
				_, reply := host.Send("run", client.Fields{"spec": client.Fields{"argv": fixture("mark=" + mark), "timeout_ms": patience.Milliseconds()}}, nil)
				return reply
			}
			replies := map[string]client.Reply{}
			for round := range 30 {
				within(t, patience, "a job to succeed", func() bool { return (<-run("warm")).Result.OK })
				victims, mark := named(c.victim), fmt.Sprint("started-", round)
				reply := run(mark)
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond * time.Duration(round%3) / 2)
				for _, victim := range victims {
					send(t, unix.SIGKILL, victim.PID)
				}
				replies[mark] = <-reply
			}
			s.requireNothingLeft()
			for mark, reply := range replies {
				switch {
				case reply.Error != nil:
					require.Empty(t, read(mark), "%v", reply.Error)
				case reply.Result.Outcome == "lost":
					require.LessOrEqual(t, len(read(mark)), 1)
				default:
					require.Equal(t, "exited x", reply.Result.Outcome+" "+read(mark))
				}
			}
		})
	}
}
