package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// An ending is what is done to a job. Its command may come to its own end first.
type ending string

const (
	byExit     ending = "exit"
	byTimeout  ending = "timeout"
	byIdleness ending = "idleness"
	byOverflow ending = "overflow"
	byLimit    ending = "limit"
	byCancel   ending = "cancel"
	byStop     ending = "stop"
	byClose    ending = "close"
	// byKeeping keeps the leftovers, and then closes their Runner.
	byKeeping ending = "keep"
)

var (
	runEndings = []ending{byExit, byExit, byExit, byExit, byTimeout, byTimeout, byIdleness, byOverflow, byLimit}
	allEndings = slices.Concat(runEndings, []ending{byCancel, byStop, byClose, byKeeping})

	outcomes = map[ending]string{
		byExit: "exited", byKeeping: "exited", byTimeout: "timed_out", byIdleness: "idle_timed_out",
		byOverflow: "output_limit", byLimit: "cpu_limit", byCancel: "canceled", byStop: "canceled", byClose: "canceled",
	}
)

const (
	// longTimeout is for jobs that end in another way. A stuck fixture outlives it.
	longTimeout   = 30 * time.Second
	overflowLimit = 4096
)

// plan is one job. It follows from the seed and its number alone.
type plan struct {
	face    *face
	ending  ending
	setting setting
	// after is when the ending comes.
	after, grace time.Duration
	argv         []string
	// lock is a file that every process of the job holds locked.
	lock string
	// exits says that the command would end by itself, with code, having printed stdout.
	exits  bool
	code   int
	stdout string
}

func newPlan(seed uint64, number int, faces []*face) *plan {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	p := &plan{face: faces[random.IntN(len(faces))], lock: filepath.Join(lockFolder(), fmt.Sprint("job-", number))}
	p.ending, p.setting = pick(random, p.face.endings...), pick(random, p.face.settings...)
	// Mostly early, so as to cross the start of the command and of its children.
	p.after = time.Duration(1+random.IntN(pick(random, 5, 30, 200))) * time.Millisecond
	p.grace = pick[time.Duration](random, 0, 1, 10, 50) * time.Millisecond
	p.exits = p.ending == byExit || p.ending == byKeeping || p.ending != byOverflow && p.ending != byLimit && random.IntN(3) == 0

	budget := pick(random, 0, 0, 0, 1, 1, 2, 3, 6)
	actions := "lock=" + p.lock + children(random, &budget)
	if p.setting == onTerminal {
		actions = strings.ReplaceAll(actions, "tick=300ms ", "") // its stderr is its stdout
	}
	switch random.IntN(4) {
	case 0:
		actions, p.stdout = actions+` print=héllo\n`, "héllo\n"
	case 1:
		times := random.IntN(pick(random, 10, 1000, 40_000))
		actions, p.stdout = actions+fmt.Sprintf(` repeat=%d:a世\n`, times), strings.Repeat("a世\n", times)
	}
	switch {
	case p.exits:
		p.code = pick(random, 0, 0, 1, 42)
		actions += fmt.Sprintf(" pause=%dms exit=%d", random.IntN(pick(random, 1, 40)), p.code)
	case p.ending == byOverflow:
		actions += " flood"
	case p.ending == byLimit:
		actions += " burn=5s"
	default:
		actions += pick(random, " hang", " deaf hang")
	}
	p.argv = append([]string{pidns.Built("tests/fixture")}, strings.Fields(actions)...)
	return p
}

// children returns the actions that start a random forest of up to budget processes.
func children(random *rand.Rand, budget *int) (actions string) {
	for more := true; more && *budget > 0; more = random.IntN(3) > 0 {
		*budget--
		life := pick(random, "hang", "deaf hang", "close-output hang", "", "pause=20ms", "tick=300ms hang")
		if random.IntN(200) == 0 {
			life = "pause=245ms hop=/dev/null"
		}
		way := pick(random, "child", "group", "session", "daemon", "thread")
		actions += fmt.Sprintf(" %s [ fd=2%s %s ]", way, children(random, budget), life)
	}
	return actions
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (p *plan) String() string {
	return fmt.Sprintf("%s, %s, %s after %v, grace %v: %s", p.face.name, p.setting, p.ending, p.after, p.grace, strings.Join(p.argv[1:], " "))
}

func (p *plan) timeout() time.Duration {
	if p.ending == byTimeout {
		return p.after
	}
	return longTimeout
}

// spec has the options under their JSON names.
func (p *plan) spec() client.Fields {
	spec := client.Fields{"argv": p.argv, "timeout_ms": p.timeout().Milliseconds(), "grace_ms": p.grace.Milliseconds()}
	switch p.ending {
	case byIdleness:
		spec["idle_timeout_ms"] = p.after.Milliseconds()
	case byOverflow:
		spec["max_output_bytes"], spec["on_overflow"] = overflowLimit, "stop"
	case byKeeping:
		spec["on_leftovers"] = "keep"
	case byLimit:
		spec["max_cpu_time_ms"] = min(p.after.Milliseconds(), 20)
	}
	p.addSetting(spec)
	return spec
}

// isHeld looks once, and sees even a process that keeps changing its pid.
func (p *plan) isHeld() bool {
	file, err := os.Open(p.lock)
	if err != nil {
		return false // the command never got that far, and so has no children
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

func (p *plan) checkGone() error {
	if p.isHeld() {
		return errors.New("a process of the job still lives")
	}
	return os.RemoveAll(p.lock)
}

// checkResult takes nil where a cancel gives no result.
func (p *plan) checkResult(r *client.Result) error {
	if r != nil {
		r.Stdout = p.asWritten(r.Stdout)
	}
	switch {
	case r == nil && p.ending == byCancel:
	case r == nil:
		return errors.New("no result")
	case r.Cleanup != "verified" && (r.Cleanup != "kept" || p.ending != byKeeping):
		return fmt.Errorf("the cleanup is %s", r.Cleanup)
	case r.Outcome != outcomes[p.ending] && (r.Outcome != "exited" || !p.exits):
		return fmt.Errorf("the outcome is %s", r.Outcome)
	case r.Outcome == "exited" && (r.ExitCode == nil || *r.ExitCode != p.code || r.Stdout != p.stdout):
		return fmt.Errorf("exited with the wrong code, or with %d bytes of output for %d", len(r.Stdout), len(p.stdout))
	case r.Outcome == "output_limit":
		if !r.Truncated || len(r.Stdout) > overflowLimit {
			return fmt.Errorf("%d bytes came through the limit", len(r.Stdout))
		}
	// A kill can fall within a character.
	case !strings.HasPrefix(p.stdout, strings.TrimSuffix(r.Stdout, "\uFFFD")):
		return fmt.Errorf("the partial output is not the command's: %.40q", r.Stdout)
	}
	return nil
}
