package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// contender is one way to run a command, in one host.
type contender struct {
	host, name string
	// label replaces name in the report, for a wrapper that goes before the argv.
	label   string
	wrapper []string
}

func (c contender) key() string { return c.host + "/" + c.String() }

func (c contender) String() string {
	if c.label != "" {
		return c.label
	}
	return c.name
}

func (c contender) under(label string, wrapper ...string) contender {
	c.label, c.wrapper = label, wrapper
	return c
}

// hostCommand starts the worker for a host such as "Node" or "Python, stdio".
func hostCommand(host string) *exec.Cmd {
	language, variant, _ := strings.Cut(host, ", ")
	argv := map[string][]string{
		"Go":     {programs.Path("build/bench/goworker"), programs.Path("build")},
		"Node":   {os.Getenv("BENCH_NODE"), programs.Path("tests/bench/workers/worker.mjs")},
		"Bun":    {programs.Path("tests/bench/workers/node_modules/@oven/bun-linux-x64/bin/bun"), programs.Path("tests/bench/workers/worker.mjs")},
		"Python": {programs.Path("build/bench/venv/bin/python"), programs.Path("tests/bench/workers/worker.py")},
	}[language]
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+programs.Path("bindings/python"), "PYTHONDONTWRITEBYTECODE="), os.Stderr
	if variant == "stdio" {
		cmd.Env = append(cmd.Env, "PINFOLD_TRANSPORT=stdio")
	}
	return cmd
}

// worker is a host that stays warm between requests.
type worker struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startWorker(b testing.TB, host string) *worker {
	w := &worker{cmd: hostCommand(host)}
	var err error
	w.requests, err = w.cmd.StdinPipe()
	require.NoError(b, err)
	out, err := w.cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, w.cmd.Start())
	w.replies = json.NewDecoder(out)
	b.Cleanup(w.stop)
	return w
}

func (w *worker) stop() {
	_ = w.cmd.Process.Kill() // our own child, addressed by its handle
	_ = w.cmd.Wait()
}

func (w *worker) send(c contender, work order.Work, runs int) error {
	work.Argv = slices.Concat(c.wrapper, work.Argv)
	return json.NewEncoder(w.requests).Encode(order.Request{Contender: c.name, Runs: runs, Work: work})
}

func (w *worker) ask(b testing.TB, c contender, work order.Work, runs int) (reply order.Reply) {
	require.NoError(b, w.send(c, work, runs))
	require.NoError(b, w.replies.Decode(&reply), c.key())
	return reply
}

// workers starts each contender's host when it is first needed. None is shared,
// since a fork and the memory of its process would slow each other down.
type workers map[string]*worker

func (ws workers) time(b testing.TB, c contender, work order.Work, runs int) order.Reply {
	if c.host == "C" {
		return timeInC(b, c, work, runs)
	}
	if ws[c.key()] == nil {
		ws[c.key()] = startWorker(b, c.host)
	}
	return ws[c.key()].ask(b, c, work, runs)
}

func timeInC(b testing.TB, c contender, work order.Work, runs int) (reply order.Reply) {
	cmd := exec.Command(programs.Path("build/bench", cmp.Or(c.name, "floor")), slices.Concat([]string{strconv.Itoa(runs)}, c.wrapper, work.Argv)...)
	if c.name == "pinfold" {
		cmd = exec.Command(programs.Path("build/bench/abi"), strconv.Itoa(runs), work.Kind, strconv.Itoa(max(work.Callers, 1)), strconv.Itoa(work.InputSize))
		cmd.Stdin = bytes.NewReader(specOf(work))
	}
	out, err := cmd.Output()
	require.NoError(b, err, c.key())
	for line := range strings.Lines(string(out)) {
		var ms float64
		_, err := fmt.Sscan(line, &ms, &reply.Count)
		require.NoError(b, err)
		reply.MS = append(reply.MS, ms)
	}
	return reply
}

// specOf is the work as the protocol has it.
func specOf(work order.Work) []byte {
	spec := map[string]any{"argv": work.Argv}
	set := func(wanted bool, name string, value any) {
		if wanted {
			spec[name] = value
		}
	}
	set(work.Whole, "max_output_bytes", nil)
	set(work.Encoding != "", "encoding", work.Encoding)
	set(work.Clean, "clean", true)
	set(work.Env != nil, "env", work.Env)
	set(work.InputSize > 0, "input", true)
	set(work.File != "", "spill", work.File)
	set(work.LiveFormat() != "", "live", true)
	set(work.LiveFormat() != "", "live_format", work.LiveFormat())
	text, _ := json.Marshal(spec) // these values always have a form
	return text
}
