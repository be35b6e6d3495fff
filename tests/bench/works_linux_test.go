package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// pair is pinfold beside a peer. goal is the ratio of speeds to reach, or zero.
type pair struct {
	ours, peer contender
	goal       float64
}

// race is one piece of work, done in rounds. Each round gives every contender a batch.
type race struct {
	title         string
	work          order.Work
	rounds, batch int
	pairs         []pair
	// recorded says which pairs the manual shows.
	recorded []int
	// bystanders is how many unrelated processes run meanwhile.
	bystanders int
}

func in(host, name string) contender { return contender{host: host, name: name} }

var (
	echo = []string{"/bin/echo", "hi"}

	inGo, osExec          = in("Go", "pinfold"), in("Go", "os/exec")
	inNode, childProcess  = in("Node", "pinfold"), in("Node", "child_process")
	inPython, subprocess  = in("Python", "pinfold"), in("Python", "subprocess")
	inAio, asyncio        = in("Python", "pinfold.aio"), in("Python", "asyncio")
	execa, treeKill       = in("Node", "execa"), in("Node", "tree-kill")
	inBun, bunSpawn       = in("Bun", "pinfold"), in("Bun", "Bun.spawn")
	processkit            = in("Python", "processkit-py")
	inC, floor            = in("C", "pinfold"), contender{host: "C", label: "posix_spawn and a bare pipe"}
	inCLI, timeoutCommand = floor.under("pinfold run", programs.Path("build/pinfold"), "run", "--"), floor.under("timeout(1)", "timeout", "120")
	leastKeeper           = contender{host: "C", name: "relay", label: "the least that a keeper can do"}
	bubblewrap            = []string{"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent"}

	// everywhere sets each interface beside the few lines that its user would write.
	everywhere = []pair{
		{inGo, osExec, 1}, {inNode, childProcess, 1}, {inPython, subprocess, 1}, {inAio, asyncio, 1},
		{in("Node, stdio", "pinfold"), childProcess, 1}, {in("Python, stdio", "pinfold"), subprocess, 1},
	}
	// C, the shell and a plugin have no such few lines, so Go's stand in.
	fromPlugin = in("Go", "plugin")
	elsewhere  = []pair{{inC, osExec, 1}, {in("Go", "CLI"), osExec, 1}, {fromPlugin, osExec, 1}}
)

func headlineRaces() []race {
	short := order.Work{Kind: "capture", Argv: echo}
	detached := []string{"sh", "-c", "i=0; while [ $((i+=1)) -le 200 ]; do setsid sleep 30 & done; sleep .5; echo ready; wait"}
	return []race{
		{title: "Short command", work: short, rounds: 30, batch: 20, recorded: []int{0, 1, 5, 6, 9, 10}, pairs: []pair{
			{inNode, childProcess, 2}, {inNode, execa, 3}, {in("Node", "runSync"), in("Node", "spawnSync"), 1},
			{inBun, in("Bun", "child_process"), 1}, {inBun, bunSpawn, 0}, {inGo, osExec, 1},
			{inPython, subprocess, 1 / 1.15}, {inAio, asyncio, 1},
			{inPython, subprocess.under("bubblewrap", bubblewrap...), 3}, {inPython, processkit, 2},
			{inC, floor, 1 / 1.25}, {inC, leastKeeper, 0},
			{in("Node, stdio", "pinfold"), childProcess, 1}, {in("Python, stdio", "pinfold"), subprocess, 0},
		}},
		{title: "Short command, from a host with 64 MiB more", work: order.Work{Kind: "capture", Argv: echo, BallastMiB: 64}, rounds: 10, batch: 20, pairs: []pair{
			{in("Node, medium", "pinfold"), in("Node, medium", "child_process"), 2.5}, {in("Node, medium", "pinfold"), in("Node, medium", "execa"), 3},
		}},
		{title: "Short command, from a host with 1 GiB resident", work: order.Work{Kind: "capture", Argv: echo, BallastMiB: 1024}, rounds: 10, batch: 10, recorded: []int{0}, pairs: []pair{
			{in("Node, large", "pinfold"), in("Node, large", "child_process"), 20}, {in("Node, large", "pinfold"), in("Node, large", "execa"), 20},
		}},
		{title: "1 GiB of output", work: order.Work{Kind: "flood", Argv: gibibyte}, rounds: 5, batch: 1, recorded: []int{0}, pairs: []pair{
			{inNode, childProcess, 2}, {inNode, floor, 0.9}, {inGo, osExec, 1}, {inPython, subprocess, 1}, {inAio, asyncio, 1},
			{inC, floor, 0.9}, {inCLI, floor, 0.9},
		}},
		{title: "Lateness after a 20 ms deadline", work: order.Work{Kind: "timeout", Argv: []string{"sleep", "30"}, TimeoutMS: 20}, rounds: 10, batch: 5, pairs: []pair{
			{inNode, childProcess, 0}, {inPython, subprocess, 0}, {inGo, osExec, 0},
		}},
		{title: "Stopping 200 detached processes", work: order.Work{Kind: "stop", Argv: detached}, rounds: 3, batch: 1, recorded: []int{0}, pairs: []pair{{inNode, treeKill, 50}}},
		{title: "`true` from the command line", work: order.Work{Argv: []string{"true"}}, rounds: 10, batch: 20, recorded: []int{0}, pairs: []pair{{inCLI, timeoutCommand, 0}}},
		{title: "Short command, beside 2,000 unrelated processes", work: short, rounds: 10, batch: 20, bystanders: 2000, pairs: everywhere[:3]},
		{title: "Stopping 200, beside 2,000 unrelated processes", work: order.Work{Kind: "stop", Argv: detached}, rounds: 1, batch: 1, bystanders: 2000, pairs: []pair{{inNode, treeKill, 50}}},
	}
}

var gibibyte = []string{"dd", "if=/dev/zero", "bs=128K", "count=8192", "status=none"}

// fileOf makes a file of at least that size.
func fileOf(b testing.TB, size int, line func(i int) string) string {
	var content bytes.Buffer
	for i := 0; content.Len() < size; i++ {
		content.WriteString(line(i))
	}
	path := filepath.Join(b.TempDir(), "lines")
	require.NoError(b, os.WriteFile(path, content.Bytes(), 0o600))
	return path
}

// featureRaces has each feature at one size, and at ten times that.
func featureRaces(b testing.TB) (races []race) {
	dir := b.TempDir()
	cat := func(size int, line func(i int) string) []string { return []string{"cat", fileOf(b, size, line)} }
	log := func(i int) string {
		return fmt.Sprintf("%d INFO compiled src/%s.c in %d ms\n", i, strings.Repeat("dir/", i%9), i*7919%1000)
	}
	chinese := func(i int) string {
		return fmt.Sprintf("%d 正在编译%s，用时 %d 毫秒\n", i, strings.Repeat("文件", i%9), i%1000)
	}
	gbk := func(i int) string { line, _ := simplifiedchinese.GBK.NewEncoder().String(chinese(i)); return line }
	coloured := func(i int) string { return "10%\r55%\r\x1b[32mok\x1b[0m " + log(i) }

	for _, scale := range []int{1, 10} {
		size := scale * 3_000_000
		plain, env := cat(size, log), map[string]string{}
		for i := range 200 * scale {
			env[fmt.Sprint("VARIABLE_", i)] = strings.Repeat("v", 100)
		}
		add := func(title string, work order.Work) {
			pairs := slices.Concat(everywhere, elsewhere)
			switch work.Kind {
			case "spill":
				pairs = pairs[:len(pairs)-1] // no policy grants it
			case "talk":
				pairs = everywhere
			}
			races = append(races, race{title: title, work: work, rounds: 5, batch: 1 + 3/scale, pairs: pairs})
		}
		sized := func(title string) string { return fmt.Sprintf("%s, %d MB", title, size/1e6) }
		add(fmt.Sprintf("Capture, %d kB", size/30e3), order.Work{Kind: "capture", Argv: cat(size/30, log)})
		add(sized("Capture"), order.Work{Kind: "capture", Whole: true, Argv: plain})
		add(sized("Non-ASCII text"), order.Work{Kind: "capture", Whole: true, Argv: cat(size, chinese)})
		add(sized("Invalid text"), order.Work{Kind: "capture", Whole: true, Argv: cat(size, func(i int) string { return "\xff" + log(i) })})
		add(sized("GBK"), order.Work{Kind: "capture", Whole: true, Encoding: "gbk", Argv: cat(size, gbk)})
		add(sized("`clean`"), order.Work{Kind: "capture", Whole: true, Clean: true, Argv: cat(size, coloured)})
		add(sized("Live bytes"), order.Work{Kind: "stream", Argv: plain})
		add(sized("Live lines"), order.Work{Kind: "lines", Argv: plain})
		add(sized("Spill"), order.Work{Kind: "spill", Argv: plain, File: filepath.Join(dir, "spill")})
		add(sized("Input"), order.Work{Kind: "capture", Argv: []string{"wc", "-c"}, InputSize: size})
		add(fmt.Sprint(scale*10, ",000 writes of 8 bytes"), order.Work{Kind: "capture", Argv: []string{"dd", "if=/dev/zero", "bs=8", fmt.Sprint("count=", scale*10_000), "status=none"}})
		add(fmt.Sprint(scale*20, " lines in and out, by turns"), order.Work{Kind: "talk", Argv: []string{"cat"}, Turns: scale * 20})
		add(fmt.Sprint(len(env), " more variables"), order.Work{Kind: "capture", Argv: echo, Env: env})
	}
	return append(races, race{title: "64 callers at once", work: order.Work{Kind: "capture", Argv: echo, Callers: 64}, rounds: 5, batch: 3, pairs: slices.Concat(everywhere, elsewhere)})
}
