package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
)

var background = context.Background()

func has(text, wanted string) int {
	if strings.Contains(text, wanted) {
		return 1
	}
	return 0
}

// made holds what lasts from one run to the next.
var made = map[string]any{}

func kept[T any](name string, make func() T) T {
	if made[name] == nil {
		made[name] = make()
	}
	return made[name].(T)
}

func shellWith(functions string) *core.Shell {
	return kept("shell "+functions, func() *core.Shell {
		shell := must(core.NewShell(core.Spec{}))
		if functions != "" {
			must(0, must(shell.Run(background, core.Spec{Command: "source '" + functions + "'"})).Err())
		}
		return shell
	})
}

// forAgents does the work with the Shell, terminals and the sandbox, or returns nil for another kind.
func forAgents(contender string, work *order.Work) func(*order.Work, []byte) int {
	spec, script := core.Spec{Argv: work.Argv}, strings.Join(work.Argv, " ")
	run := core.Run
	switch kind := work.Kind; {
	case contender == "MCP" && kind == "repl":
		job := kept("repl", func() (job int) {
			text := overMCP("shell", map[string]any{"command": script, "pty": true})
			must(fmt.Sscanf(text[strings.Index(text, "[job "):], "[job %d", &job))
			return job
		})
		return func(*order.Work, []byte) int {
			return has(overMCP("shell_send", map[string]any{"job": job, "text": "6 * 7\n"}), "42")
		}
	case contender == "MCP":
		return func(*order.Work, []byte) int { return has(overMCP("shell", map[string]any{"command": script}), "hi") }
	case kind == "tool":
		arguments := must(json.Marshal(map[string]string{"command": script}))
		return func(*order.Work, []byte) int {
			return has(must(shellWith("").Call(background, "shell", arguments)).Text, "hi")
		}
	case kind == "repl":
		spec.Pty = &core.Terminal{}
		job := kept("repl", func() *core.Job {
			job := must(core.Start(background, spec))
			must(job.Progress(background, core.ProgressOptions{}))
			return job
		})
		return func(*order.Work, []byte) int {
			must(0, job.WriteText("6 * 7\n"))
			return has(must(job.Progress(background, core.ProgressOptions{})).Text, "42")
		}
	case kind == "screen":
		spec.Pty = &core.Terminal{}
		return func(*order.Work, []byte) int {
			job := must(core.Start(background, spec))
			must(job.Wait(background))
			return has(must(job.Screen()).Text, "compiled")
		}
	case contender == "no sandbox", contender == "no limit":
	case contender == "a new sandbox each time":
		spec.Sandbox = &core.Sandbox{}
	case kind == "shell":
		spec, run = core.Spec{Command: script}, shellWith(work.File).Run
	case kind == "terminal":
		spec.Pty = &core.Terminal{}
	case kind == "sandbox":
		run = kept("sandbox", func() *core.Runner { return must(core.NewRunner(core.Spec{Sandbox: &core.Sandbox{}})) }).Run
	case kind == "limits":
		spec.MaxMemoryBytes, spec.MaxProcesses = new(int64(1<<30)), new(int64(100))
	default:
		return nil
	}
	return func(*order.Work, []byte) int { return has(must(run(background, spec)).Stdout.String(), "hi") }
}

// server is spoken to by hand, so that no client library's time is counted.
var server = sync.OnceValue(func() func(method string, params any) []byte {
	cmd := exec.Command(filepath.Join(os.Args[1], "pinfold"), "mcp", "--no-sandbox")
	requests, replies := json.NewEncoder(must(cmd.StdinPipe())), bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	id := 0
	ask := func(method string, params any) []byte {
		id++
		must(0, requests.Encode(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
		return must(replies.ReadBytes('\n'))
	}
	ask("initialize", map[string]any{"protocolVersion": "2025-06-18", "capabilities": struct{}{}, "clientInfo": map[string]string{"name": "bench", "version": "0"}})
	must(0, requests.Encode(map[string]string{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	return ask
})

func overMCP(tool string, arguments map[string]any) string {
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	must(0, json.Unmarshal(server()("tools/call", map[string]any{"name": tool, "arguments": arguments}), &reply))
	return reply.Result.Content[0].Text
}
