package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// sumOf adds up the numbers on the lines of the files whose names match.
func sumOf(files, line string) (sum int) {
	paths, _ := filepath.Glob(files)
	pattern := regexp.MustCompile(`(?m)^` + line + `:\s+(\d+)`)
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		for _, match := range pattern.FindAllSubmatch(content, -1) {
			n, _ := strconv.Atoi(string(match[1]))
			sum += n
		}
	}
	return sum
}

func status(pid int, line string) int { return sumOf(fmt.Sprintf("/proc/%d/status", pid), line) }

// helpersOf lists a host's guards and keepers.
func helpersOf(pid int) (helpers []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(content)) {
			child, _ := strconv.Atoi(field)
			if name, _ := os.ReadFile("/proc/" + field + "/comm"); strings.HasPrefix(string(name), "pinfold") {
				helpers = append(append(helpers, child), helpersOf(child)...)
			}
		}
	}
	return helpers
}

func resourceTable(b *testing.B) string {
	rows := [][]string{{"Measure", "Goal", "Figure"}}
	add := func(measure, goal, format string, values ...any) {
		rows = append(rows, []string{measure, goal, fmt.Sprintf(format, values...)})
	}
	short := order.Work{Kind: "capture", Argv: echo}

	add("First call in a new process, with the import, over a warm one", "12 ms", "Node %.1f ms, Python %.1f ms",
		firstCall(b, "Node", "-e", `const now = () => performance.now(), argv = ["/bin/echo", "hi"], start = now();
			const { run } = require("./bindings/node");
			run(argv).then(async () => { const cold = now(); await run(argv); console.log(cold - start - (now() - cold)); })`),
		firstCall(b, "Python", "-c", `from time import perf_counter as now
start = now(); import pinfold; pinfold.run(["/bin/echo", "hi"]); cold = now(); pinfold.run(["/bin/echo", "hi"])
print((cold - start - (now() - cold)) * 1000)`))

	node := startWorker(b, "Node")
	host := node.cmd.Process.Pid
	node.ask(b, inNode, short, 50)
	before := status(host, "VmRSS")
	node.ask(b, inNode, order.Work{Kind: "flood", Argv: gibibyte}, 1)
	add("Growth of Node's peak memory for 1 GiB of output", "under 16 MiB", "%.1f MiB", float64(status(host, "VmHWM")-before)/1024)

	python := startWorker(b, "Python")
	python.ask(b, inPython, short, 50)
	idle := wakeUps(python.cmd.Process.Pid)
	require.NoError(b, python.send(inPython, order.Work{Kind: "capture", Argv: []string{"sleep", "10"}}, 1))
	add("Wake-ups in 3 s of a Python host, its guard and its keeper", "none", "%d with an idle pool, %d with a silent job", idle, wakeUps(python.cmd.Process.Pid))

	// The jobs wait on a lock until all of them run.
	const jobs = 1000
	token, gate := procs.NewToken(b), holdLock(b)
	threads := status(host, "Threads")
	require.NoError(b, node.send(inNode, order.Work{
		Kind: "capture", Callers: jobs, WatchLoop: true, Argv: []string{"flock", "-s", "-w", "50", gate.Name(), "sh", "-c", "echo hi", token.String()},
	}, 1))
	for helpers := 0; helpers < 2*jobs; time.Sleep(time.Second) {
		helpers = len(helpersOf(host))
	}
	require.Len(b, token.Await(30*time.Second, func(count int) bool { return count >= jobs }), jobs)
	private := 0
	for _, pid := range helpersOf(host) {
		private += sumOf(fmt.Sprintf("/proc/%d/smaps_rollup", pid), `Private_\w+`)
	}
	busyThreads := status(host, "Threads")
	gate.Close()
	var reply order.Reply
	require.NoError(b, node.replies.Decode(&reply))
	add("1,000 jobs at once from Node: right results", "all", "%d", reply.Count/len("hi\n"))
	add("… private memory of a guard and its keeper", "at most 4 MiB", "%.1f MiB", float64(private)/jobs/1024)
	add("… the host's threads", "flat", "%d before, %d during", threads, busyThreads)
	add("… event-loop delay, p99", "under 10 ms", "%.1f ms", reply.LoopDelayMS)
	node.stop()
	return table(rows)
}

func firstCall(b *testing.B, host string, args ...string) float64 {
	var times timings
	for range 21 {
		model := hostCommand(host)
		cmd := exec.Command(model.Path, args...)
		cmd.Dir, cmd.Env = programs.Path("."), model.Env
		out, err := cmd.Output()
		require.NoError(b, err)
		ms, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
		require.NoError(b, err)
		times = append(times, ms)
	}
	slices.Sort(times)
	return times.median()
}

// wakeUps counts the times that a thread of a host or its helpers ran, once they have settled.
func wakeUps(host int) int {
	count := func() (sum int) {
		for _, pid := range append(helpersOf(host), host) {
			sum += sumOf(fmt.Sprintf("/proc/%d/task/*/status", pid), `\w*voluntary_ctxt_switches`)
		}
		return sum
	}
	time.Sleep(2 * time.Second)
	before := count()
	time.Sleep(3 * time.Second)
	return count() - before
}

func holdLock(b *testing.B) *os.File {
	file, err := os.Create(filepath.Join(b.TempDir(), "gate"))
	require.NoError(b, err)
	require.NoError(b, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return file
}
