package conformance

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// pluginHost has the guest in drivers/wasm make each request, under a policy
// that grants all that a policy can.
type pluginHost struct {
	host
	plugin int

	mu     sync.Mutex
	lastID int
	// calls maps the guest's ids to those of the calls that carry them.
	calls map[int]int
}

func buildGuest() error {
	if _, err := exec.LookPath("go"); err != nil {
		return nil
	}
	return programs.Tool([]string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared",
		"-o", filepath.Join(programs.BuildDir(), "tests", "guest.wasm"), "./tests/conformance/drivers/wasm")
}

func overPlugin(l *launch) (host, error) {
	// The first load fills the user's cache, and the others wait for that.
	var first host
	cache, err := l.once("plugin cache", func() (string, error) {
		cache, err := l.tempDir()
		if err == nil {
			first, err = loadGuest(l, cache)
		}
		return cache, err
	})
	if first != nil || err != nil {
		return first, err
	}
	return loadGuest(l, cache)
}

func loadGuest(l *launch, cache string) (host, error) {
	l.env = append(l.env, "XDG_CACHE_HOME="+cache)
	server, err := overServe(l)
	if err != nil {
		return nil, err
	}
	shell, names := "", []string{l.built("tests/fixture"), "fixture"}
	if runtime.GOOS != "windows" {
		shell, names = bash, append(names, "cat", "true", "false", "echo", "yes")
	}
	var allowed [][]string
	for _, name := range names {
		allowed = append(allowed, []string{name, "..."})
	}
	id, loaded := server.send(message{head: object{
		"op":   "plugin.load",
		"path": l.path(filepath.Join(programs.BuildDir(), "tests", "guest.wasm")),
		"policy": object{
			"exec": object{
				"allow": allowed, "shell": true, "shell_program": shell, "cwd": []string{l.scratch}, "pty": true, "unattended": true,
				"env":     []string{"PATH", "FROM_HOST", "ALSO_FROM_HOST"},
				"set_env": []string{procs.Variable, "PATH", "FROM_HOST", "ALSO_FROM_HOST", "A", "ADDED", "EMPTY", "ONLY", "RAW", "CI", "GIT_PAGER"},
			},
			"limits": object{"memory_mb": 1024, "max_jobs": 256, "max_grace_ms": 60_000, "max_input_bytes": 64 << 20, "max_output_bytes": 64 << 20},
		},
	}})
	select {
	case reply := <-loaded:
		if reply.head["ok"] != nil {
			return &pluginHost{host: server, plugin: id, calls: map[int]int{}}, nil
		}
		err = fmt.Errorf("loading the guest: %v", reply.head)
	case <-time.After(4 * patience):
		err = errors.New("the guest didn't load")
	}
	server.kill()
	return nil, err
}

func (h *pluginHost) send(request message) (int, <-chan message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch request.head["op"] {
	case "hello":
		return h.host.send(request)
	case "cancel":
		return h.host.send(message{head: object{"op": "cancel", "target": h.calls[request.head["target"].(int)]}})
	}
	if spec, _ := request.head["spec"].(object); spec["shell"] == bash {
		spec = maps.Clone(spec)
		delete(spec, "shell")
		request.head["spec"] = spec
	}
	h.lastID++
	request.head["id"] = h.lastID
	arguments := mustMarshal(object{"head": string(mustMarshal(request.head)), "body": request.body})
	call, called := h.host.send(message{object{"op": "plugin.call", "plugin": h.plugin, "tool": "exchange"}, arguments})
	h.calls[h.lastID] = call

	reply := make(chan message, 1)
	go func() {
		defer close(reply)
		if outer, arrived := <-called; arrived {
			reply <- guestsReply(outer)
		}
	}()
	return h.lastID, reply
}

func guestsReply(outer message) message {
	if outer.head["ok"] == nil {
		return outer
	}
	var inner struct {
		Head object `json:"head"`
		Body []byte `json:"body"`
	}
	if err := json.Unmarshal(outer.body, &inner); err != nil {
		return driverError("%v", err)
	}
	return message{inner.Head, inner.Body}
}
