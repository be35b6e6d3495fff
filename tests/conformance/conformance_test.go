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
	// little late, as a busy machine makes it. See session.checkTime.
	attempts = 3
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
				if c.Heavy != heavy || !p.driver.canRun(c) {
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

func runCase(t *testing.T, c *testCase, p *pool, markers *markerWatch) {
	for attempt := 1; ; attempt++ {
		late := runOnce(t, c, p, markers)
		if late == nil {
			return
		}
		if attempt == attempts {
			t.Fatal(late)
		}
		t.Log("late, so trying again:", late)
	}
}

func runOnce(t *testing.T, c *testCase, p *pool, markers *markerWatch) (late []string) {
	h, err := p.take(c.Host)
	if errors.As(err, new(missingError)) {
		programs.Missing(t, err)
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
	case c.Host != "" || !p.putBack(h):
		require.NoError(t, h.end())
	}
	if !s.mayOutliveHost {
		s.token.RequireGone(t)
	}
	return s.late
}

// A pool keeps one driver's hosts alive between cases. A case has its host to
// itself.
type pool struct {
	driver *driver
	site   *site
	mu     sync.Mutex
	idle   []*liveHost
}

type liveHost struct {
	host
	*launch
}

func (p *pool) take(state string) (*liveHost, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; state == "" && last >= 0 {
		defer p.mu.Unlock()
		h := p.idle[last]
		p.idle = p.idle[:last]
		return h, nil
	}
	p.mu.Unlock()

	l, err := newLaunch(p.site, state, p.driver.env)
	if err != nil {
		return nil, err
	}
	h, err := p.driver.open(l)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, l.printed("stderr"))
	}
	_, hello := h.send(message{head: object{"op": "hello"}})
	select {
	case reply := <-hello:
		if reply.head["ok"] != nil {
			return &liveHost{h, l}, nil
		}
	case <-time.After(patience):
	}
	h.kill()
	return nil, fmt.Errorf("the host didn't say hello\n%s", l.printed("stderr"))
}

func (p *pool) putBack(h *liveHost) (kept bool) {
	const mostIdle = 4
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == mostIdle {
		return false
	}
	p.idle = append(p.idle, h)
	return true
}

func (h *liveHost) end() error { return errors.Join(h.host.close(), h.launch.close()) }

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
