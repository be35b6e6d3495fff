package wasmhost

import (
	"bytes"
	"context"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

const (
	abiVersion = 1
	hostModule = "pinfold_v1"
	wasiModule = wasi.ModuleName
)

// instanceKey finds the instance in the context of a guest's call.
type instanceKey struct{}

func integers(n int) []api.ValueType { return slices.Repeat([]api.ValueType{api.ValueTypeI32}, n) }

func provideImports(ctx context.Context, runtime wazero.Runtime) error {
	system := runtime.NewHostModuleBuilder(wasiModule)
	wasi.NewFunctionExporter().ExportFunctions(system)
	// wazero's fd_renumber grows its table to any number that it is given, by gigabytes.
	const notSupported = 58
	refuse := api.GoFunc(func(_ context.Context, stack []uint64) { stack[0] = notSupported })
	system.NewFunctionBuilder().WithGoFunction(refuse, integers(2), integers(1)).Export("fd_renumber")
	if _, err := system.Instantiate(ctx); err != nil {
		return err
	}

	host := runtime.NewHostModuleBuilder(hostModule)
	export := func(name string, method func(*instance, []uint64), parameters int, results ...api.ValueType) {
		function := api.GoFunc(func(ctx context.Context, stack []uint64) { method(ctx.Value(instanceKey{}).(*instance), stack) })
		host.NewFunctionBuilder().WithGoFunction(function, integers(parameters), results).Export(name)
	}
	export("request", (*instance).importRequest, 4, api.ValueTypeI64)
	export("read", (*instance).importRead, 2)
	export("answer", (*instance).importAnswer, 2)
	_, err := host.Instantiate(ctx)
	return err
}

// view is a part of the guest's memory. The imports end the guest by a panic,
// which wazero hands to the caller as an error.
func (i *instance) view(address, size uint64) []byte {
	data, ok := i.module.Memory().Read(uint32(address), uint32(size))
	if !ok {
		panic(failure(Failed, "the plugin passed a pointer outside its memory"))
	}
	return data
}

func (i *instance) importRequest(stack []uint64) {
	reply := i.request(i.view(stack[0], stack[1]), i.view(stack[2], stack[3]))
	if i.turn.ctx.Err() != nil {
		panic(interruption(i.turn.ctx))
	}
	// The guest can read only its latest reply.
	i.turn.reply.Recycle()
	i.turn.reply, i.turn.message = reply, [2][][]byte{{reply.JSON}, reply.Body}
	if size := uint64(reply.BodySize()); size > i.memory.limit {
		panic(failure(Failed, "the plugin asked for %d bytes of output, and limits.memory_mb is %d", size, i.memory.limit>>20))
	}
	stack[0] = uint64(len(reply.JSON))<<32 | uint64(reply.BodySize())
}

func (i *instance) importRead(stack []uint64) {
	for n, part := range i.turn.message {
		to := i.view(stack[n], uint64(protocol.Reply{Body: part}.BodySize()))
		for _, piece := range part {
			to = to[copy(to, piece):]
		}
	}
}

func (i *instance) importAnswer(stack []uint64) {
	if size, limit := int64(uint32(stack[1])), i.plugin.grants.limits.MaxReplyBytes; size > limit {
		panic(failure(Failed, "the plugin's reply has %d bytes, and limits.max_reply_bytes is %d", size, limit))
	}
	i.turn.answer = bytes.Clone(i.view(stack[0], stack[1]))
}
