package conformance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
)

// cliHost turns each run into a `pinfold run --json`.
type cliHost struct {
	launch *launch

	mu      sync.Mutex
	lastID  int
	running map[int]*os.Process
	calls   sync.WaitGroup
}

func overCLI(l *launch) (host, error) {
	return &cliHost{launch: l, running: map[int]*os.Process{}}, nil
}

func (h *cliHost) send(request message) (int, <-chan message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	id, reply := h.lastID, make(chan message, 1)

	var args []string
	var input []byte
	switch request.head["op"] {
	case "run":
		args, input = runArguments(request.head["spec"].(object), request.body)
	case "capabilities":
		args = []string{"doctor", "--json"}
	case "cancel":
		if target := h.running[request.head["target"].(int)]; target != nil {
			// os.Process refuses to signal a child that it has reaped.
			_ = target.Signal(syscall.SIGTERM)
		}
		fallthrough
	default:
		reply <- message{head: object{"ok": object{}}}
		return id, reply
	}

	process := h.launch.command(append([]string{h.launch.built("pinfold")}, args...))
	var printed bytes.Buffer
	process.Stdout, process.WaitDelay = &printed, patience
	if input != nil {
		process.Stdin = bytes.NewReader(input)
	} else if process.Stdin == h.launch.silentStdin {
		// The CLI passes its stdin on, so `cat` would rightly wait for this one.
		process.Stdin = nil
	}
	if err := process.Start(); err != nil {
		reply <- driverError("%v", err)
		return id, reply
	}
	h.running[id] = process.Process
	h.calls.Go(func() {
		_ = process.Wait()
		if process.ProcessState.Exited() {
			reply <- cliReply(process, printed.Bytes())
		}
		close(reply)
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.running, id)
	})
	return id, reply
}

// runArguments also returns the input, if that has to go by stdin.
func runArguments(spec object, input []byte) (args []string, stdin []byte) {
	args = []string{"run", "--json"}
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		value := spec[name]
		base, isDuration := strings.CutSuffix(name, "_ms")
		flag := "--" + strings.ReplaceAll(base, "_", "-") + "="
		_, isNumber := asNumber(value)
		keys, isObject := value.(object)
		switch {
		case name == "argv":
		case name == "command":
			args = append(args, "-c", cliText(value))
		case name == "env":
			for variable, value := range value.(object) {
				if value == nil {
					args = append(args, "--unset="+variable)
				} else {
					args = append(args, "--env="+variable+"="+cliText(value))
				}
			}
		case name == "pty" && isObject:
			args = append(args, fmt.Sprint(flag, keys["cols"], "x", keys["rows"]))
		case name == "sandbox" && isObject:
			args = append(args, sandboxFlags(keys)...)
		case name == "input" && (len(input) > 1000 || bytes.ContainsFunc(input, func(r rune) bool { return r == 0 || r == '\ufffd' })):
			stdin = input
		case name == "input":
			args = append(args, flag+string(input))
		case value == nil && strings.HasPrefix(name, "std"):
			args = append(args, flag+"null")
		case value == nil && (isDuration || strings.HasPrefix(name, "max_")):
			args = append(args, flag+"none")
		case value == nil:
		case isDuration && isNumber:
			args = append(args, flag+cliText(value)+"ms")
		default:
			args = append(args, flag+cliText(value))
		}
	}
	if argv, given := spec["argv"].([]any); given {
		args = append(args, "--")
		for _, arg := range argv {
			args = append(args, cliText(arg))
		}
	}
	return args, stdin
}

func sandboxFlags(keys object) (args []string) {
	for key, value := range keys {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, value := range values {
			args = append(args, "--"+strings.ReplaceAll(key, "_", "-")+"="+cliText(value))
		}
	}
	return args
}

func cliText(value any) string {
	if raw, isRaw := value.(object); isRaw {
		text, _ := base64.StdEncoding.DecodeString(raw["base64"].(string))
		return string(text)
	}
	return fmt.Sprint(value)
}

func cliReply(process *exec.Cmd, printed []byte) message {
	var result object
	if err := json.Unmarshal(printed, &result); err != nil {
		return driverError("%v, and printed %q: %v", process.ProcessState, printed, err)
	}
	if want := cliExitCodes(result); want != nil && !slices.Contains(want, process.ProcessState.ExitCode()) {
		return driverError("%v, want %v, for %.1000s", process.ProcessState, want, printed)
	}
	if result["error"] != nil {
		return message{head: result}
	}
	var body []byte
	for _, stream := range []string{"stdout", "stderr"} {
		text, _ := result[stream].(string)
		data := []byte(text)
		if result["binary"] == true {
			data, _ = base64.StdEncoding.DecodeString(text)
		}
		result[stream+"_size"] = len(data)
		body = append(body, data...)
	}
	return message{object{"ok": result}, body}
}

// cliExitCodes lists what timeout(1) would exit with, where it has an answer.
func cliExitCodes(printed object) []int {
	code, _ := asNumber(printed["exit_code"])
	signal, _ := asNumber(printed["signal_number"])
	if failure, failed := printed["error"].(object); failed {
		switch {
		case failure["kind"] != "start":
			return []int{125}
		case failure["subject"] == "directory":
			return []int{125, 126, 127}
		case failure["code"] == "ENOENT":
			return []int{127}
		}
		return []int{126}
	}
	if printed["cleanup"] == "incomplete" && code == 0 {
		return []int{125}
	}
	switch printed["outcome"] {
	case "exited":
		return []int{int(code)}
	case "signaled":
		return []int{128 + int(signal)}
	case "timed_out", "idle_timed_out":
		return []int{124}
	case "canceled":
		// By the harness's signal, or else by one to the keeper.
		return []int{128 + int(syscall.SIGTERM), 125}
	}
	return nil
}

func driverError(format string, args ...any) message {
	return message{head: object{"error": object{"kind": "driver", "message": fmt.Sprintf(format, args...)}}}
}

func (h *cliHost) pid() int { return 0 }

func (h *cliHost) kill() {
	h.mu.Lock()
	for _, process := range h.running {
		_ = process.Kill()
	}
	h.mu.Unlock()
	h.calls.Wait()
}

func (h *cliHost) close() error {
	h.kill()
	return nil
}
