package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	only   = flag.String("only", "", "run only the parts whose titles match")
	record = flag.Bool("record", false, "write the figures to docs/performance.md, the README and the chart")
)

func wanted(title string) bool { return regexp.MustCompile(*only).MatchString(title) }

// timings is each run's milliseconds, sorted.
type timings []float64

func (t timings) median() float64 { return t[len(t)/2] }
func (t timings) p99() float64    { return t[len(t)*99/100] }

// finish is a race that has been run.
type finish struct {
	race
	times map[string]timings
}

func (f finish) of(c contender) timings { return f.times[c.key()] }

// speed is how many times faster than its peer pinfold was.
func (f finish) speed(p pair) float64 { return f.of(p.peer).median() / f.of(p.ours).median() }

func BenchmarkPeers(b *testing.B) {
	require.False(b, *record && *only != "", "only a whole run can be recorded")
	hosts := workers{}
	runAll := func(races []race) (finishes []finish) {
		for _, r := range races {
			if wanted(r.title) {
				finishes = append(finishes, run(b, hosts, r))
			}
		}
		return finishes
	}
	agents, headlines, features := runAll(agentRaces(b)), runAll(headlineRaces()), runAll(featureRaces(b))
	for _, w := range hosts {
		w.stop()
	}
	sections := map[string]string{
		"machine": machine(b), "agents": headlineTable(agents), "headlines": headlineTable(headlines),
		"features": featureTable(features, everywhere), "elsewhere": featureTable(features, elsewhere),
	}
	if wanted("Resources") {
		sections["resources"] = resourceTable(b)
	}
	if wanted("Cleanup") {
		sections["cleanup"] = cleanupTable(b)
	}
	for _, name := range []string{"machine", "agents", "headlines", "features", "elsewhere", "resources", "cleanup"} {
		fmt.Println(sections[name])
	}
	if *record {
		recordFigures(b, sections, agents, headlines)
	}
}

// run interleaves the contenders, so that a slow spell of the machine hits all alike.
func run(b *testing.B, hosts workers, r race) finish {
	defer startBystanders(b, r.bystanders)()
	var field []contender
	for _, p := range r.pairs {
		for _, c := range []contender{p.ours, p.peer} {
			if !slices.ContainsFunc(field, func(other contender) bool { return other.key() == c.key() }) {
				field = append(field, c)
			}
		}
	}
	f, counts := finish{race: r, times: map[string]timings{}}, map[string]int{}
	warmUp := -min(1, r.rounds/4)
	for round := warmUp; round < r.rounds; round++ {
		for _, c := range field {
			reply := hosts.time(b, c, r.work, r.batch)
			counts[c.key()] = reply.Count
			for _, ms := range reply.MS {
				if round >= 0 {
					f.times[c.key()] = append(f.times[c.key()], ms-float64(r.work.TimeoutMS))
				}
			}
		}
		field = append(field[1:], field[0])
	}
	for _, times := range f.times {
		slices.Sort(times)
	}
	for _, p := range r.pairs {
		if p.peer.host != "C" {
			require.Equal(b, counts[p.peer.key()], counts[p.ours.key()], "%s: %s and %s did different work", r.title, p.ours.key(), p.peer)
		}
	}
	return f
}

func startBystanders(b *testing.B, count int) (stop func()) {
	var started []*exec.Cmd
	for range count {
		cmd := exec.Command("sleep", "60")
		require.NoError(b, cmd.Start())
		started = append(started, cmd)
	}
	return func() {
		for _, cmd := range started {
			_ = cmd.Process.Kill() // our own child, addressed by its handle
			_ = cmd.Wait()
		}
	}
}
