package conformance

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// A session is one run of one case.
type session struct {
	t       *testing.T
	driver  *driver
	host    *liveHost
	markers *markerWatch
	dir     string
	token   procs.Token

	// where names the step for a failure, and round counts a repetition from 1.
	where string
	round int

	jobs       map[string]*job
	latest     *job
	runners    map[string]int
	shells     map[string]bool
	background []*request
	lastResult message
	// saved holds the replies of the steps with As.
	saved    map[string]object
	baseline map[string]int

	// late lists what a busy machine may explain, and cutShort says that the
	// steps after that were left out.
	late     []string
	cutShort bool

	hostEnded, mayOutliveHost, readHostOutput bool
}

// A job is what one run or start made.
type job struct {
	id    int
	token procs.Token
}

type request struct {
	step  *step
	id    int
	job   *job
	spec  object
	sent  time.Time
	reply <-chan message
}

func newSession(t *testing.T, d *driver, h *liveHost, markers *markerWatch) *session {
	dir, err := h.tempDir()
	require.NoError(t, err)
	return &session{
		t: t, driver: d, host: h, markers: markers, dir: dir, token: procs.NewToken(t),
		jobs: map[string]*job{}, runners: map[string]int{}, shells: map[string]bool{}, saved: map[string]object{},
	}
}

func (s *session) fatalf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s: %s", s.where, fmt.Sprintf(format, args...))
}

func (s *session) runSteps(steps []step) {
	for i := range steps {
		current := &steps[i]
		s.where = fmt.Sprintf("step %d (%s)", i+1, current.op())
		if s.round > 0 {
			s.where += fmt.Sprint(" of round ", s.round)
		}
		began := time.Now()
		switch {
		case current.Repeat != nil:
			s.repeat(current)
		case current.Do != "":
			action := actions[current.Do]
			require.NotNil(s.t, action, "no such action: %s", current.Do)
			action(s, current, s.expandAll(current.Fields))
		case current.Background:
			s.background = append(s.background, s.send(current))
		default:
			s.settle(s.send(current), current)
		}
		if s.cutShort {
			return
		}
		if current.Took != nil {
			s.checkTime(time.Since(began), milliseconds(current.Took[0]), milliseconds(current.Took[1]))
		}
		s.checkWorld(current)
	}
}

func (s *session) repeat(current *step) {
	rounds, stride, before := current.Repeat.Rounds, 1, s.latest
	// Of the two users, the ordinary one makes every round.
	inFull := s.driver.name == current.Repeat.Through && s.host.name == "user"
	if sample := current.Repeat.Sample; sample > 0 && !inFull {
		stride = rounds / sample
	}
	for s.round = 1; s.round <= rounds; s.round += stride {
		s.runSteps(current.Steps)
	}
	s.round = 0
	if len(s.background) == 0 && s.latest != before {
		s.token.RequireGone(s.t)
	}
}

func (s *session) send(current *step) *request {
	r := &request{step: current}
	head, body := s.expandAll(current.Fields), []byte(s.expand(current.Body).(string))
	switch op := current.op(); {
	case op == "run" || op == "start":
		r.job = &job{token: s.token.Part(len(s.jobs))}
		if s.latest = r.job; s.round == 0 {
			s.jobs[cmp.Or(current.As, fmt.Sprint("job", len(s.jobs)+1))] = r.job
		}
		r.spec, body = s.fullSpec(current, r.job)
		head = object{"spec": r.spec}
		if s.driver.setting != nil {
			s.driver.setting(s, head)
		}
	case current.opensRunner():
		head = object{"spec": head}
	case op == "render":
		head["result"], body = s.lastResult.head["ok"], s.lastResult.body
	case strings.HasPrefix(op, "job."):
		r.job = s.jobNamed(current.Job)
		head["job"] = r.job.id
	}
	if current.Runner != "" {
		require.Contains(s.t, s.runners, current.Runner)
		head["runner"] = s.runners[current.Runner]
	}
	head["op"] = current.op()

	r.sent = time.Now()
	r.id, r.reply = s.host.send(message{head, body})
	if r.spec != nil {
		r.job.id = r.id
	} else if current.opensRunner() && current.Error == nil {
		s.runners[current.As] = r.id
		if current.Call == "shell.open" {
			s.shells[current.As] = true
		}
	}
	return r
}

// call makes a request of the harness's own, which must succeed.
func (s *session) call(head object) (object, []byte) {
	_, replies := s.host.send(message{head: head})
	reply := s.receive(replies)
	fields, succeeded := reply.head["ok"].(object)
	if !succeeded {
		s.fatalf("%s failed: %v", head["op"], reply.head["error"])
	}
	return fields, reply.body
}

func (s *session) receive(replies <-chan message) message {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case reply, arrived := <-replies:
		if !arrived {
			s.fatalf("the host died")
		}
		return reply
	case <-timer.C:
		s.fatalf("no reply in %v, with these running: %v", patience, s.token.Find())
		return message{}
	}
}

func (s *session) jobNamed(name string) *job {
	if name == "" {
		return s.latest
	}
	require.Contains(s.t, s.jobs, name)
	return s.jobs[name]
}

// closeRunners takes back the Runners that a case has left open.
func (s *session) closeRunners() {
	if s.hostEnded {
		return
	}
	for _, id := range s.runners {
		_, reply := s.host.send(message{head: object{"op": "runner.close", "runner": id}})
		s.receive(reply)
	}
}

// checkTime fails at once for a step that is early, or over 2 s late. Less
// lateness, which a busy machine may explain, has the case run again.
func (s *session) checkTime(took, least, most time.Duration) {
	const inexcusable = 2 * time.Second
	problem := fmt.Sprintf("took %v, want %v to %v", took.Round(time.Millisecond), least, most)
	if took < least || took > most+inexcusable {
		s.fatalf("%s", problem)
	}
	if over := took - most - s.driver.startUp; over > 0 && over > s.loadAllowance() {
		s.late = append(s.late, s.where+": "+problem)
	}
}

// loadAllowance is some tens of milliseconds on an idle machine, and grows with
// the time that a process now takes to run without pinfold.
func (s *session) loadAllowance() time.Duration {
	const probes, weight = 5, 4
	began := time.Now()
	for range probes {
		require.NoError(s.t, exec.Command(s.host.built("tests/fixture")).Run())
	}
	return weight * time.Since(began)
}

// checkWorld looks at the processes and files, which no reply can vouch for.
func (s *session) checkWorld(current *step) {
	for _, name := range current.Gone {
		s.requireGone(s.jobNamed(name))
	}
	for _, name := range current.Alive {
		s.requireAlive(s.jobNamed(name))
	}
	if problems := s.fileMismatches(current.Files); problems != nil {
		s.fatalf("%s", strings.Join(problems, "\n"))
	}
	for deadline := time.Now().Add(patience); s.fileMismatches(current.Await) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.fatalf("%s", strings.Join(s.fileMismatches(current.Await), "\n"))
		}
	}
	for _, name := range current.Never {
		path := filepath.Join(s.dir, name)
		if _, err := os.Lstat(path); err == nil {
			s.fatalf("%s exists", name)
		}
		s.markers.add(path, s.t.Name())
	}
}

func (s *session) fileMismatches(want object) []string {
	return mismatches(s.expandAll(want), s.readFiles(want))
}

func (s *session) readFiles(want object) object {
	contents := object{}
	for name := range want {
		if data, err := os.ReadFile(filepath.Join(s.dir, name)); err == nil {
			contents[name] = string(data)
		}
	}
	return contents
}

func (s *session) requireGone(j *job) {
	if left := j.token.Find(); len(left) > 0 {
		s.fatalf("still running: %v", left)
	}
}

func (s *session) requireAlive(j *job) {
	// A process shows no token for a moment while it execs.
	if j.token.Await(time.Second, func(count int) bool { return count > 0 }) == nil {
		s.fatalf("nothing of the job is running")
	}
}

func milliseconds(value any) time.Duration {
	n, _ := asNumber(value)
	return time.Duration(n * float64(time.Millisecond))
}
