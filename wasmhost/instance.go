package wasmhost

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/wasmhost/internal/meter"
	"github.com/pinfold-dev/pinfold/wasmhost/internal/mount"
)

// instance is one running copy of a plugin, with its jobs. One goroutine at a
// time uses it, but for interrupt.
type instance struct {
	plugin *Plugin
	module api.Module
	memory *linearMemory
	stop   api.MutableGlobal
	gate   *gate

	// These are nil until the guest has been initialised.
	describe, call api.Function

	turn turn
}

// turn is what an instance knows of the call that it serves.
type turn struct {
	ctx  context.Context
	host Host
	tool string
	// message is what the guest's next read copies: two parts, each in pieces.
	message [2][][]byte
	// reply is the latest, whose memory message may use.
	reply  protocol.Reply
	answer []byte
	// stderr is how the guest's own stderr began, to explain its death.
	stderr []byte
}

// newInstance runs none of the guest's code.
func (p *Plugin) newInstance() (*instance, error) {
	limit := p.grants.limits.MemoryMB << 20
	declared := p.program.module.ExportedMemories()["memory"]
	if p.program.module.ExportedFunctions()["pinfold_abi_version"] == nil {
		return nil, unusable(errors.New("it lacks the export pinfold_abi_version"))
	} else if declared == nil {
		return nil, unusable(errors.New("it lacks the export memory"))
	} else if size := int64(declared.Min()) << 16; size > limit {
		return nil, unusable(fmt.Errorf("it starts with %.1f MiB, and limits.memory_mb is %d", float64(size)/(1<<20), limit>>20))
	}
	pages, err := reservePages(limit)
	if err != nil {
		return nil, unusable(fmt.Errorf("reserving its memory: %w", err))
	}
	i := &instance{plugin: p, memory: &linearMemory{pages: pages, limit: uint64(limit)}}
	ctx := experimental.WithMemoryAllocator(context.Background(), i.memory)
	if i.module, err = p.program.runtime.InstantiateModule(ctx, p.program.module, i.config()); err != nil {
		pages.release()
		return nil, unusable(err)
	}
	i.stop = i.module.ExportedGlobal(meter.StopExport).(api.MutableGlobal)
	i.gate = i.newGate()
	return i, nil
}

func (i *instance) config() wazero.ModuleConfig {
	guest := &mount.Guest{Stopped: func() bool { return i.turn.ctx.Err() != nil }}
	files := wazero.NewFSConfig()
	for _, m := range i.plugin.grants.mounts {
		files = files.(sysfs.FSConfig).WithSysFSMount(mount.New(m.root, m.writable, guest), m.guest)
	}
	return wazero.NewModuleConfig().WithName("").WithStartFunctions().WithFSConfig(files).
		WithStdout(logStream{i, false}).WithStderr(logStream{i, true}).
		WithSysWalltime().WithSysNanotime().WithNanosleep(i.sleep).WithRandSource(randomSource{i})
}

// randomSource gives a little at a time, since one random_get can ask for gigabytes.
type randomSource struct{ instance *instance }

func (s randomSource) Read(to []byte) (int, error) {
	// wazero also reads when it instantiates, before any turn.
	if ctx := s.instance.turn.ctx; ctx != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	return rand.Read(to[:min(len(to), 1<<20)])
}

func (i *instance) sleep(nanoseconds int64) {
	select {
	case <-time.After(time.Duration(nanoseconds)):
	case <-i.turn.ctx.Done():
	}
}

type logStream struct {
	instance *instance
	isStderr bool
}

func (s logStream) Write(data []byte) (int, error) {
	const kept = 1024
	turn := &s.instance.turn
	if err := turn.ctx.Err(); err != nil {
		return 0, err
	}
	if s.isStderr {
		turn.stderr = append(turn.stderr, data[:min(len(data), kept-len(turn.stderr))]...)
	}
	s.instance.plugin.log(data)
	return len(data), nil
}

// serve runs the guest for one call, on the calling goroutine, so that its
// commands start from the caller's thread. After an error it must be closed.
func (i *instance) serve(t turn, use func() (status uint64, err error)) (status uint32, answer []byte, err error) {
	t.ctx = context.WithValue(t.ctx, instanceKey{}, i)
	i.turn = t
	defer func() {
		i.turn.reply.Recycle()
		i.turn = turn{}
	}()

	disarm := context.AfterFunc(t.ctx, i.interrupt)
	var returned uint64
	if i.call == nil {
		err = i.initialise()
	}
	if err == nil {
		returned, err = use()
	}
	if !disarm() {
		return 0, nil, interruption(t.ctx)
	}
	if err != nil {
		return 0, nil, i.explain(err)
	}
	return uint32(returned), i.turn.answer, nil
}

// interrupt makes the guest trap, and ends all its jobs within one grace.
// Race: the instance may be closed by now. The global lies in Go's heap, not in
// the guest's pages, and an interrupted instance is never used again.
func (i *instance) interrupt() {
	i.stop.Set(meter.Stop)
	i.gate.close()
}

func (i *instance) initialise() error {
	for _, name := range []string{meter.StartExport, "_initialize"} {
		if start := i.module.ExportedFunction(name); start != nil {
			if _, err := start.Call(i.turn.ctx); err != nil {
				return err
			}
		}
	}
	getVersion, err := i.export("pinfold_abi_version", 0)
	if err != nil {
		return err
	}
	if version, err := i.invoke(getVersion); err != nil {
		return err
	} else if uint32(version) != abiVersion {
		return unusable(fmt.Errorf("it has ABI version %d, and this pinfold has %d", uint32(version), abiVersion))
	}
	if i.describe, err = i.export("pinfold_describe", 0); err != nil {
		return err
	}
	i.call, err = i.export("pinfold_call", 2)
	return err
}

func (i *instance) export(name string, parameters int) (api.Function, error) {
	function := i.module.ExportedFunction(name)
	if function == nil {
		return nil, unusable(fmt.Errorf("it lacks the export %s", name))
	}
	if d := function.Definition(); !slices.Equal(d.ParamTypes(), integers(parameters)) || !slices.Equal(d.ResultTypes(), integers(1)) {
		return nil, unusable(fmt.Errorf("its export %s must take %d i32 and return one", name, parameters))
	}
	return function, nil
}

func (i *instance) invoke(function api.Function, arguments ...uint64) (uint64, error) {
	var stack [2]uint64
	copy(stack[:], arguments)
	err := function.CallWithStack(i.turn.ctx, stack[:])
	return stack[0], err
}

// explain words the guest's death.
func (i *instance) explain(err error) error {
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	trap, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "wasm error: "), "\n")
	message := "the plugin trapped: " + trap
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		message = fmt.Sprintf("the plugin exited with code %d", exit.ExitCode())
	}
	if i.memory.refused {
		message = fmt.Sprintf("the plugin ran out of memory (limits.memory_mb is %d)", i.memory.limit>>20)
	} else if i.call == nil && i.module.ExportedFunction("_start") != nil {
		message += " (it was built as a command, and must be a reactor: in Go, use -buildmode=c-shared)"
	}
	if words, _, _ := bytes.Cut(bytes.TrimSpace(i.turn.stderr), []byte("\n\n")); len(words) > 0 {
		message += fmt.Sprintf("; its stderr: %q", words)
	}
	return &Error{Failed, message}
}

// close returns when the instance's jobs are gone. The guest must not be running.
func (i *instance) close() {
	i.gate.close()
	i.module.Close(context.Background())
	i.memory.release()
}
