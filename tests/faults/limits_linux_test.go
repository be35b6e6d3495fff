package faults

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

// leaveDescriptors takes all but spare of this process's descriptors.
func leaveDescriptors(t *testing.T, spare int) (giveBack func()) {
	var taken []int
	for {
		fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			break
		}
		taken = append(taken, fd)
	}
	require.GreaterOrEqual(t, len(taken), spare)
	for _, fd := range taken[:spare] {
		unix.Close(fd)
	}
	return func() {
		for _, fd := range taken[spare:] {
			unix.Close(fd)
		}
	}
}

// settle waits until only the bystander is left.
func settle(t *testing.T) {
	core.CloseIdleKeepers()
	within(t, patience, "the guards to be reaped", func() bool { return len(pidns.Table()) == 1 })
	core.CloseIdleKeepers() // for the descriptors of the last one
}

// With every count of free descriptors, a run either works or fails with EMFILE
// and nothing started. It leaks none, and doesn't hurt the next.
func TestOutOfDescriptorsInTheHost(t *testing.T) {
	group(t)
	for _, pool := range []string{"cold", "warm"} {
		t.Run(pool, func(t *testing.T) {
			onBothKernels(t, func(t *testing.T) {
				debug.SetGCPercent(-1) // a finalizer would hide a leak
				require.NoError(t, syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: 128}))
				before, worked := openDescriptors(t), 0
				for spare := 0; worked < 3; spare++ {
					if pool == "warm" {
						requireClean(t, run(t, core.Spec{Argv: fixture("")}), core.Exited)
					}
					mark := fmt.Sprint("started-", spare)
					giveBack := leaveDescriptors(t, spare)
					result, err := core.Run(t.Context(), core.Spec{
						Argv: fixture("mark=" + mark + " cat"), Input: []byte("echoed"), Spill: new("spill"), Timeout: new(patience),
						ExtraPipes: map[int]core.Direction{3: core.FromCommand, 5: core.ToCommand},
					})
					giveBack()
					if err != nil {
						require.ErrorIs(t, err, unix.EMFILE, "with %d spare", spare)
						require.NoFileExists(t, mark)
					} else {
						requireClean(t, result, core.Exited)
						require.Equal(t, "x echoed", read(mark)+" "+result.Stdout.String())
						worked++
					}
					settle(t)
					require.Equal(t, before, openDescriptors(t), "with %d spare, after %v", spare, err)
				}
			})
		})
	}
}

func TestOutOfDescriptorsAtTheStop(t *testing.T) {
	isolated(t, func(t *testing.T) {
		require.NoError(t, syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 40, Max: 40}))
		// More processes than the keeper can have pidfds.
		job := start(t, core.Spec{Command: "trap '' TERM; for i in $(seq 60); do setsid sleep 50 & done; printf x >ready; wait"})
		awaitMarks(t, "ready", 1)
		giveBack := leaveDescriptors(t, 0)
		result := timeOut(t, job)
		giveBack()
		require.Empty(t, named("sleep", "setsid", "sh"))
		requireClean(t, result, core.TimedOut)
	})
}

// A guard and a keeper inherit the host's limit, and may run out before it does.
func TestOutOfDescriptorsInTheKeeper(t *testing.T) {
	group(t)
	for _, holder := range []string{"pinfold-keeper", "pinfold-guard"} {
		subtest(t, holder, func(t *testing.T) {
			for limit := range uint64(24) {
				settle(t)
				requireClean(t, run(t, core.Spec{Argv: fixture("")}), core.Exited)
				require.NoError(t, unix.Prlimit(named(holder)[0].PID, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit + 12, Max: limit + 12}, nil))
				mark := fmt.Sprint("ready-", limit)
				job, err := core.Start(t.Context(), core.Spec{Command: "setsid sleep 50 & printf x >" + mark + "; wait", Grace: new(grace)})
				if err != nil {
					require.ErrorIs(t, err, unix.EMFILE)
					require.NoFileExists(t, mark)
					continue
				}
				awaitMarks(t, mark, 1)
				if holder == "pinfold-guard" {
					send(t, unix.SIGKILL, look(job.PID()).Parent)
				}
				require.Equal(t, core.Verified, timeOut(t, job).Cleanup, "with a limit of %d", limit+12)
				require.Empty(t, named("sleep", "setsid", "sh"))
			}
		})
	}
}

func TestOutOfDescriptorsAtABindingsFirstCall(t *testing.T) {
	group(t)
	for _, transport := range transports {
		subtest(t, transport, func(t *testing.T) {
			require.NoError(t, python(transport, hostScript("few_descriptors.py")).Run())
		})
	}
}

// ownUser is an id that no other test, and no real user, has processes under.
func ownUser() int { return 1<<30 + int(time.Now().UnixNano()/1000%(1<<24)) }

// limitedRun runs the CLI as a user who may have only so many processes and threads.
func limitedRun(t *testing.T, processes int, script string) (reply struct {
	client.Result `json:",inline"`
	Error         *client.Error `json:"error"`
}, stderr string) {
	user := uint32(ownUser())
	host := exec.Command("prlimit", fmt.Sprint("--nproc=", processes), pidns.Built("pinfold"), "run", "--json", "--timeout=1s", "--grace=50ms", "--shell=/bin/bash", "-c", script)
	host.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	var complaints strings.Builder
	host.Stderr = &complaints
	output, _ := host.Output()
	if len(output) > 0 {
		require.NoError(t, json.Unmarshal(output, &reply))
	}
	return reply, complaints.String()
}

// The limit counts threads, so at some counts the Go runtime itself gives up.
// Even then no command may be left behind, or be said to have run if it didn't.
func TestOutOfProcessesAtTheStart(t *testing.T) {
	isolated(t, func(t *testing.T) {
		pidns.NeedsRoot(t)
		for limit, worked := 1, 0; worked < 3; limit++ {
			require.Less(t, limit, 100)
			mark := fmt.Sprint("started-", limit)
			reply, stderr := limitedRun(t, limit, "printf x >>"+mark)
			t.Logf("%d: %s %v %.60q", limit, reply.Outcome, reply.Error, stderr)
			switch {
			case reply.Error != nil:
				require.NoFileExists(t, mark)
				require.Contains(t, reply.Error.Message, fmt.Sprint("ulimit -u) is ", limit))
			case reply.OK:
				require.Equal(t, "x", read(mark))
				worked++
			}
			require.LessOrEqual(t, len(read(mark)), 1)
			awaitNone(t, allowance, "bash", "pinfold-keeper", "pinfold-guard")
		}
	})
}

// The Go runtime ends its process when it lacks threads or address space. That
// process may be a server, a guard or a keeper, but never the host.
func TestPythonOutlivesTightLimits(t *testing.T) {
	group(t)
	const megabyte = 1 << 20
	for name, c := range map[string]struct {
		flag, hint string
		values     []int
	}{
		"processes":     {"--nproc=", "RLIMIT_NPROC", []int{1, 8, 12, 14, 18, 22, 26, 30, 100}},
		"address-space": {"--as=", "RLIMIT_AS", []int{512 * megabyte, 800 * megabyte, 1024 * megabyte, 2048 * megabyte}},
		"data":          {"--data=", "RLIMIT_DATA", []int{40 * megabyte, 512 * megabyte}},
	} {
		subtest(t, name, func(t *testing.T) {
			pidns.NeedsRoot(t)
			var printed []byte
			for _, limit := range c.values {
				// As a user of its own, whom the limit binds, and who can still read the checkout.
				user := fmt.Sprint(ownUser())
				host := exec.Command("setpriv", "--reuid="+user, "--regid="+user, "--clear-groups",
					"--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search",
					"prlimit", fmt.Sprint(c.flag, limit), client.Python(), hostScript("limited.py"))
				host.Env = append(os.Environ(), "PINFOLD_TRANSPORT=")
				var complaints strings.Builder
				host.Stderr = &complaints
				var err error
				printed, err = host.Output()
				t.Logf("%d: %s", limit, printed)
				require.NoError(t, err, "under %d: %s", limit, &complaints)
				require.Regexp(t, `^((result: exited|error: .*`+c.hint+`.*)\n){2}$`, string(printed))
				awaitNone(t, allowance, "pinfold", "pinfold-keeper", "pinfold-guard")
			}
			require.Equal(t, "result: exited\nresult: exited\n", string(printed), "the widest limit has room")
		})
	}
}

// breed puts the job, its keeper, its guard and the host under one limit, and runs a program.
const breed = `pid=$$; for _ in 1 2 3 4; do prlimit --nproc=100 --pid $pid; pid=$(cut -d' ' -f4 /proc/$pid/stat); done; exec `

// The job takes every process that its user may have, and again whenever one
// becomes free. It must be ended without a single new thread.
func TestOutOfProcessesBecauseOfTheJob(t *testing.T) {
	group(t)
	for _, hostName := range []string{"serve", "c"} {
		for outcome, fault := range map[string]unix.Signal{"timed_out": 0, "canceled": unix.SIGTERM, "lost": unix.SIGKILL} {
			subtest(t, hostName+"-"+outcome, func(t *testing.T) {
				defer asUser(t, ownUser())()
				for round := range 2 {
					mark := fmt.Sprint("full-", round)
					host, err := client.Open(hostName)
					require.NoError(t, err)
					s := &scene{T: t, host: host}
					job, command := s.call("start", client.Fields{"spec": client.Fields{"command": breed + pidns.Built("tests/breeder") + " " + mark, "grace_ms": 20}})
					awaitMarks(t, mark, 1)
					// Work for the keeper, and garbage for its collector, while the limit is reached.
					for range 40 {
						s.call("job.signal", client.Fields{"job": job, "signal": "SIGWINCH"})
						time.Sleep(time.Millisecond)
						within(t, patience, "the keeper to catch up", func() bool { return look(look(command.PID).Parent).State != "R" })
					}
					_, reply := host.Send("job.wait", client.Fields{"job": job}, nil)
					if fault == 0 {
						s.call("job.set_timeout", client.Fields{"job": job, "timeout_ms": 1})
					} else {
						send(t, fault, look(command.PID).Parent)
					}
					result := s.await(reply)
					require.Empty(t, named("breeder"))
					require.Equal(t, outcome+" verified", result.Outcome+" "+result.Cleanup)
					s.requireNothingLeft()
				}
			})
		}
	}
}
