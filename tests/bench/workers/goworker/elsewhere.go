package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

// built finds a file in the build folder, which is the worker's argument.
func built(name string) string { return filepath.Join(os.Args[1], name) }

// withCLI leaves the features to `pinfold run`, and reads what that prints.
func withCLI(work *order.Work, input []byte) int {
	argv := []string{built("pinfold"), "run"}
	if work.Whole {
		argv = append(argv, "--encoding", "utf-8", "--max-output-bytes", fmt.Sprint(1<<30))
	}
	if work.Encoding != "" {
		argv = append(argv, "--encoding", work.Encoding)
	}
	if work.Clean {
		argv = append(argv, "--clean")
	}
	rest := order.Work{Kind: work.Kind, Env: work.Env}
	if work.Kind == "spill" {
		argv, rest.Kind = append(argv, "--spill", work.File), "stream"
	}
	rest.Argv = slices.Concat(argv, []string{"--"}, work.Argv)
	return withExec(&rest, input)
}

var plugin = sync.OnceValue(func() *wasmhost.Plugin {
	const most = 1 << 30
	policy := &wasmhost.Policy{
		Exec:   wasmhost.Exec{Allow: [][]string{{"cat", "..."}, {"wc", "..."}, {"dd", "..."}, {"/bin/echo", "..."}}, Cwd: []string{"."}},
		Limits: wasmhost.Limits{MemoryMB: 1024, MaxJobs: 64, MaxInstances: 64, MaxInputBytes: most, MaxOutputBytes: most},
	}
	for i := range 2000 {
		policy.Exec.SetEnv = append(policy.Exec.SetEnv, fmt.Sprint("VARIABLE_", i))
	}
	return must(wasmhost.LoadFile(context.Background(), built("bench/guest.wasm"), policy, wasmhost.Options{CacheDir: built("bench/cache")}))
})

// throughPlugin hands the work to the plugin beforehand, as other contenders
// have theirs at hand.
func throughPlugin(work *order.Work) func(*order.Work, []byte) int {
	call := func(tool string, arguments []byte) int {
		return must(strconv.Atoi(string(must(plugin().Call(context.Background(), tool, arguments)))))
	}
	arguments := must(json.Marshal(work))
	if work.Callers > 1 {
		return func(*order.Work, []byte) int { return call("once", arguments) }
	}
	call("prepare", arguments)
	return func(*order.Work, []byte) int { return call("repeat", nil) }
}
