package conformance

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

var (
	chosenDrivers = flag.String("drivers", "", "the drivers to use, with commas between; by default all")
	sideBySide    = flag.Int("side-by-side", 10*runtime.NumCPU(), "how many cases run at once; most only wait")
)

const (
	// attempts is how often a case may run while its only fault is to be a
	// little late, as a busy machine makes it. The last time it runs alone.
	attempts = 4
	// markerDelay is longer than any case's marker takes to appear.
	markerDelay = 2500 * time.Millisecond
)

// TestTable runs FILE/CASE/DRIVER/USER.
func TestTable(t *testing.T) {
	table := slices.DeleteFunc(loadTable(t), func(c testCase) bool { return !c.appliesHere() })
	programs.Fixture(t)
	chosen := prepareDrivers(t)
	var pools []*pool
	for _, s := range sites(t) {
		for _, d := range chosen {
			pools = append(pools, &pool{driver: d, site: s})
		}
	}

	var markers markerWatch
	for _, heavy := range []bool{false, true} {
		slots := make(chan struct{}, *sideBySide)
		if heavy {
			slots = make(chan struct{}, max(1, *sideBySide/4))
		}
		var running sync.WaitGroup
		for i := range table {
			for j, p := range pools {
				// Each pool starts elsewhere in the table, so that the waits of some
				// cases overlap the work of others.
				c := &table[(i+j*len(table)/len(pools))%len(table)]
				if c.Heavy != heavy || !p.driver.canRun(c, p.site.name) {
					continue
				}
				slots <- struct{}{}
				running.Go(func() {
					defer func() { <-slots }()
					t.Run(c.Name+"/"+p.driver.name+"/"+p.site.name, func(t *testing.T) { runCase(t, c, p, &markers) })
				})
			}
		}
		running.Wait()
	}
	for _, p := range pools {
		for _, h := range p.idle {
			assert.NoError(t, h.end(), p.driver.name)
		}
	}
	markers.check(t)
}

func prepareDrivers(t *testing.T) []*driver {
	var chosen []*driver
	for _, d := range drivers {
		if *chosenDrivers != "" && !slices.Contains(strings.Split(*chosenDrivers, ","), d.name) {
			continue
		}
		if d.prepare != nil {
			require.NoError(t, d.prepare(), d.name)
		}
		chosen = append(chosen, d)
	}
	require.NotEmpty(t, chosen, "no such driver")
	require.NoError(t, prepareOtherKeeper())
	return chosen
}

// company is held for reading by the cases that run side by side.
var company sync.RWMutex

func runCase(t *testing.T, c *testCase, p *pool, markers *markerWatch) {
	for attempt := 1; ; attempt++ {
		turn := company.RLocker()
		if attempt == attempts {
			turn = &company
		}
		late := runOnce(t, turn, c, p, markers)
		if late == nil {
			return
		}
		if attempt == attempts {
			t.Fatal(late)
		}
		// Not t.Log, which a passing test doesn't show.
		fmt.Printf("repeating %s: %s\n", t.Name(), strings.Join(late, "; "))
	}
}

func runOnce(t *testing.T, turn sync.Locker, c *testCase, p *pool, markers *markerWatch) (late []string) {
	turn.Lock()
	defer turn.Unlock()
	if p.broken.Load() {
		t.Skip("the driver doesn't start")
	}
	h, err := p.take(c.Host)
	if errors.As(err, new(missingError)) {
		programs.Missing(t, err)
	}
	if err != nil && c.Host == "" {
		p.broken.Store(true)
	}
	require.NoError(t, err)
	s := newSession(t, p.driver, h, markers)
	defer func() {
		if t.Failed() {
			h.kill()
			t.Logf("the host's stderr: %s", brief(h.printed("stderr")))
			_ = h.launch.close()
		}
	}()

	s.runSteps(c.Steps)
	if !s.mayOutliveHost {
		s.closeRunners()
	}
	if !p.driver.speaksOnStderr && !s.readHostOutput {
		require.Empty(t, h.printed("stdout")+h.printed("stderr"), "the host printed something")
	}
	switch {
	case s.hostEnded:
		require.NoError(t, h.launch.close())
	case c.Host != "" || s.cutShort || !p.putBack(h):
		require.NoError(t, h.end())
	}
	// A lone step has looked already.
	if !s.mayOutliveHost && !s.cutShort && len(c.Steps) > 1 {
		s.token.RequireGone(t)
	}
	return s.late
}

// markerWatch looks for the files that must never appear once more, when a
// process that the search for tokens had missed would have written them.
type markerWatch struct {
	mu     sync.Mutex
	cases  map[string]string
	latest time.Time
}

func (m *markerWatch) add(path, caseName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cases == nil {
		m.cases = map[string]string{}
	}
	m.cases[path], m.latest = caseName, time.Now()
}

func (m *markerWatch) check(t *testing.T) {
	time.Sleep(time.Until(m.latest.Add(markerDelay)))
	for path, caseName := range m.cases {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s: %s appeared later", caseName, path)
		}
	}
}
