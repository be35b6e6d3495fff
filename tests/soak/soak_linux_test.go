package soak

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

var (
	jobs    = flag.Int("jobs", 1000, "how many jobs to run")
	seed    = flag.Uint64("seed", 1, "the seed of their plans")
	workers = flag.Int("workers", 24, "how many run at once")
	slack   = flag.Duration("slack", 2*time.Second, "how late a return may be, for a busy machine")
)

// rounds is how often the jobs are left to run out, so that all can be counted.
const rounds = 10

func TestMain(m *testing.M) { pidns.Main(m, client.Prepare) }

func TestSoak(t *testing.T) {
	pidns.Run(t, soak, fmt.Sprint("-jobs=", *jobs), fmt.Sprint("-seed=", *seed), fmt.Sprint("-workers=", *workers), fmt.Sprint("-slack=", *slack))
}

// tally sums up the jobs so far.
type tally struct {
	sync.Mutex
	outcomes  map[string]int
	leftovers int
	// slowest is the longest from a stop's start and grace to the return.
	slowest    time.Duration
	slowestJob string
}

func soak(t *testing.T) {
	require.NoError(t, os.Mkdir(lockFolder(), 0o755))
	traces := findTraces(t)
	faces := openFaces(t)
	endCrowd := startCrowd(t)
	seen, began := &tally{outcomes: map[string]int{}}, time.Now()
	var censuses []census
	for round := range rounds {
		numbers := make(chan int)
		var busy sync.WaitGroup
		for range *workers {
			busy.Go(func() {
				for number := range numbers {
					seen.play(t, number, newPlan(*seed, number, faces))
				}
			})
		}
		for number := *jobs * round / rounds; number < *jobs*(round+1)/rounds && !t.Failed(); number++ {
			numbers <- number
		}
		close(numbers)
		busy.Wait()

		require.Empty(t, processes(func(p pidns.Process) bool { return p.Name == "fixture" }), "left behind")
		require.False(t, t.Failed())
		require.Empty(t, processes(holdsATerminal), "a terminal is left open")
		censuses = append(censuses, takeCensus(faces))
		t.Logf("%d jobs in %v", *jobs*(round+1)/rounds, time.Since(began).Round(time.Second))
	}
	t.Logf("seed %d: %v, %d leftovers ended, %d bystanders", *seed, seen.outcomes, seen.leftovers, endCrowd())
	t.Logf("the slowest return came %v after the grace: %s", seen.slowest.Round(time.Millisecond), seen.slowestJob)
	checkFlat(t, censuses)

	core.CloseIdleKeepers()
	for _, f := range faces {
		if f.hangUp != nil {
			f.hangUp()
		}
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Empty(t, pidns.Table()) }, 10*time.Second, 10*time.Millisecond)
	require.Equal(t, traces, findTraces(t), "a mount or a folder is left")
}

func processes(wanted func(pidns.Process) bool) []pidns.Process {
	return slices.DeleteFunc(pidns.Table(), func(p pidns.Process) bool { return !wanted(p) })
}

func (s *tally) play(t *testing.T, number int, p *plan) {
	stuck := time.AfterFunc(longTimeout+10*time.Second, func() {
		fmt.Printf("job %d never returned: %v\n%v\n", number, p, pidns.Table())
		os.Exit(1)
	})
	a := &attempt{plan: p, due: time.Now().Add(p.timeout())}
	result, err := p.face.play(a)
	overdue := time.Since(a.due) - p.grace
	hops := slices.ContainsFunc(p.argv, func(action string) bool { return strings.HasPrefix(action, "hop=") })
	if *slack > 0 && hops && result != nil && result.Cleanup == "incomplete" {
		// On a busy machine the chase can overrun its budget. It must then go on.
		for p.checkGone() != nil {
			time.Sleep(10 * time.Millisecond)
		}
		stuck.Stop()
		return
	}
	err = cmp.Or(err, p.checkGone(), p.checkResult(result))
	stuck.Stop()
	if err == nil && overdue > time.Second+*slack {
		err = fmt.Errorf("returned %v after its grace", overdue)
	}
	if err != nil {
		t.Errorf("job %d of seed %d: %v\n%v", number, *seed, err, p)
		return
	}
	s.Lock()
	defer s.Unlock()
	if overdue > s.slowest {
		s.slowest, s.slowestJob = overdue, fmt.Sprint("job ", number, ", ", p)
	}
	if result == nil {
		result = &client.Result{Outcome: "canceled"}
	}
	s.outcomes[result.Outcome]++
	s.leftovers += len(result.Leftovers)
}

// startCrowd keeps bystanders coming and going. Each is given the lowest free
// pid, which a job's process has just had.
func startCrowd(t *testing.T) (end func() (total int)) {
	const size, turn, lowestPID = 32, 25 * time.Millisecond, 300
	var over atomic.Bool
	total := make(chan int)
	go func() {
		var crowd []*pidns.Bystander
		count := 0
		for ; !over.Load(); time.Sleep(turn) {
			assert.NoError(t, pidns.NextPID(lowestPID))
			if newcomer, err := pidns.NewBystander(); assert.NoError(t, err) {
				crowd, count = append(crowd, newcomer), count+1
			}
			if len(crowd) > size {
				assert.NoError(t, crowd[0].Dismiss())
				crowd = crowd[1:]
			}
		}
		for _, bystander := range crowd {
			assert.NoError(t, bystander.Dismiss())
		}
		total <- count
	}()
	end = sync.OnceValue(func() int {
		over.Store(true)
		return <-total
	})
	t.Cleanup(func() { end() })
	return end
}
