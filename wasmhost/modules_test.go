package wasmhost

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// sketch is a module put together from bytes, for what no compiler would write.
// Its functions are request, read, answer and fd_renumber (0 to 3), the three
// exports (4 to 6), and a helper from i32 to i32 (7).
type sketch struct {
	from, description  string
	version            byte
	call, helper, init string
	without, wasi      string
	memory, table      string
	data               []string
}

func sized(content string) string {
	return string(binary.AppendUvarint(nil, uint64(len(content)))) + content
}

func section(id byte, items ...string) string {
	return string([]byte{id}) + sized(string(binary.AppendUvarint(nil, uint64(len(items))))+strings.Join(items, ""))
}

func i32(value int32) string {
	code := []byte{0x41}
	for ; value < -64 || value > 63; value >>= 7 {
		code = append(code, byte(value)|0x80)
	}
	return string(append(code, byte(value)&0x7f))
}

const (
	wasmHeader = "\x00asm\x01\x00\x00\x00"
	oneTool    = `{"tools":[{"name":"t","input_schema":{}}]}`
	// answerTrue answers with the word that the sketch keeps at address zero.
	answerTrue = "\x41\x00\x41\x04\x10\x02\x41\x00"
	forever    = "\x03\x40\x0c\x00\x0b"
)

func (s sketch) bytes() []byte {
	or := func(value, otherwise string) string {
		return map[bool]string{true: otherwise, false: value}[value == ""]
	}
	body := func(code string) string { return sized("\x00" + code + "\x0b") }
	from, description := sized(or(s.from, hostModule)), or(s.description, oneTool)
	exports := slices.DeleteFunc([]string{
		sized("answer") + "\x00\x02", // so that ref.func can name it
		sized("memory") + "\x02\x00", sized("pinfold_abi_version") + "\x00\x04",
		sized("pinfold_describe") + "\x00\x05", sized("pinfold_call") + "\x00\x06",
	}, func(export string) bool { return strings.HasPrefix(export, sized(s.without)) })
	start := ""
	if s.init != "" {
		start = "\x08" + sized("\x08")
	}
	return []byte(wasmHeader +
		section(1, "\x60\x04\x7f\x7f\x7f\x7f\x01\x7e", "\x60\x02\x7f\x7f\x00", "\x60\x00\x01\x7f",
			"\x60\x02\x7f\x7f\x01\x7f", "\x60\x01\x7f\x01\x7f", "\x60\x00\x00") +
		section(2, from+sized("request")+"\x00\x00", from+sized("read")+"\x00\x01", from+sized("answer")+"\x00\x01",
			sized(wasiModule)+sized(or(s.wasi, "fd_renumber"))+"\x00\x03") +
		section(3, "\x02", "\x02", "\x03", "\x04", "\x05") +
		section(4, or(s.table, "\x70\x00\x01")) + section(5, or(s.memory, "\x00\x01")) + section(7, exports...) + start +
		section(10, body(i32(int32(max(s.version, 1)))), body(i32(4)+i32(int32(len(description)))+"\x10\x02"+i32(0)),
			body(or(s.call, answerTrue)), body(or(s.helper, i32(0))), body(s.init)) +
		section(11, append([]string{dataAt(0, "true"+description)}, s.data...)...))
}

func dataAt(address int32, content string) string {
	return "\x00" + i32(address) + "\x0b" + sized(content)
}

func loadBytes(t *testing.T, module []byte, limits Limits) (*Plugin, error) {
	plugin, err := Load(context.Background(), module, &Policy{Limits: limits}, Options{NoCache: true})
	if err == nil {
		t.Cleanup(func() { plugin.Close() })
	}
	return plugin, err
}

func TestAModuleThatIsNoPluginIsRefusedAtTheLoad(t *testing.T) {
	t.Parallel()
	halfOfAll := "\x01\x00" + sized(strings.Repeat("\x00", 1<<18)) // a passive element segment
	const most = "\xff\xff\xff\xff\x0f"
	for words, module := range map[string][]byte{
		"not a WebAssembly":                      []byte("#!/bin/sh"),
		"cut short":                              sketch{}.bytes()[:60],
		"larger than 64 MiB":                     make([]byte, maxModuleBytes+1),
		"lacks the export pinfold_abi_version":   []byte(wasmHeader),
		"lacks the export pinfold_call":          sketch{without: "pinfold_call"}.bytes(),
		"lacks the export pinfold_describe":      sketch{without: "pinfold_describe"}.bytes(),
		"lacks the export memory":                sketch{without: "memory"}.bytes(),
		"pinfold_call must take 2 i32":           bytes.Replace(sketch{}.bytes(), []byte("call\x00\x06"), []byte("call\x00\x07"), 1),
		"ABI version 2, and this pinfold has 1":  sketch{version: 2}.bytes(),
		`"pinfold_v2", and this pinfold has ABI`: sketch{from: "pinfold_v2"}.bytes(),
		`imports "request" from "env"`:           sketch{from: "env"}.bytes(),
		`"reap" is not exported`:                 bytes.Replace(sketch{}.bytes(), []byte("read"), []byte("reap"), 1),
		"limits.memory_mb is 1":                  sketch{memory: "\x00\x11"}.bytes(),
		"description is not valid":               sketch{description: `{"tools":1}`}.bytes(),
		"describes no tool":                      sketch{description: `{}`}.bytes(),
		"tool name":                              sketch{description: `{"tools":[{"name":"a\nb"}]}`}.bytes(),
		"input_schema":                           sketch{description: `{"tools":[{"name":"a"}]}`}.bytes(),
		"two tools":                              sketch{description: strings.Replace(oneTool, "[", `[{"name":"t","input_schema":{}},`, 1)}.bytes(),
		"trapped: unreachable":                   sketch{init: "\x00"}.bytes(),
		"a global that it doesn't have":          sketch{call: i32(0) + "\x24\x01" + answerTrue}.bytes(),
		// Each of these would make wazero allocate gigabytes.
		"4294967295 data segments": []byte(wasmHeader + "\x0b" + sized(most)),
		"4294967295 elements":      []byte(wasmHeader + section(9, "\x01\x00"+most)),
		"it has over":              []byte(wasmHeader + section(9, halfOfAll, halfOfAll, halfOfAll)),
		"locals":                   []byte(wasmHeader + section(10, sized("\x01"+most+"\x7f\x0b"))),
		"a table of 134217728":     sketch{table: "\x70\x00\x80\x80\x80\x40"}.bytes(),
	} {
		_, err := loadBytes(t, module, Limits{MemoryMB: 1})
		requireError(t, err, Failed, words)
	}
}

func TestAnyComputationCanBeStopped(t *testing.T) {
	t.Parallel()
	const recurse = "\x20\x00\x41\x01\x6b\x10\x07"
	for name, s := range map[string]sketch{
		"loop": {call: forever + answerTrue},
		// f(n) is n && f(n-1) + f(n-1), which has no loop and a shallow stack.
		"recursion":            {call: i32(60) + "\x10\x07", helper: "\x20\x00\x04\x7f" + recurse + recurse + "\x6a\x05\x41\x00\x0b"},
		"fills":                {memory: "\x00\x80\x08", call: "\x03\x40" + i32(0) + i32(0) + i32(64<<20) + "\xfc\x0b\x00\x0c\x00\x0b" + answerTrue},
		"refuelling by itself": {call: "\x03\x40\x10\x09\x0c\x00\x0b" + answerTrue},
	} {
		t.Run(name, func(t *testing.T) {
			plugin, err := loadBytes(t, s.bytes(), Limits{})
			require.NoError(t, err)
			// A collection must stop every goroutine, the guest's too.
			ctx, cancel := context.WithCancel(context.Background())
			go func() {
				for len(plugin.turns) == 0 {
					runtime.Gosched()
				}
				for range 3 {
					runtime.GC()
				}
				cancel()
			}()
			_, err = plugin.Call(ctx, "t", nil)
			require.ErrorIs(t, err, context.Canceled)
		})
	}
	_, err := loadBytes(t, sketch{init: forever}.bytes(), Limits{CallTimeoutMs: 50})
	requireError(t, err, TimedOut, "limits.call_timeout_ms")
}

func TestABrokenCallIsAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ call, words string }{
		"request outside memory": {i32(65530) + i32(10) + i32(0) + i32(0) + "\x10\x00\xa7", "pointer outside its memory"},
		"body that wraps":        {i32(0) + i32(4) + i32(-1) + i32(2) + "\x10\x00\xa7", "pointer outside its memory"},
		"read outside memory":    {i32(100) + i32(65535) + "\x10\x01" + answerTrue, "pointer outside its memory"},
		"answer outside memory":  {i32(65535) + i32(2) + "\x10\x02" + i32(0), "pointer outside its memory"},
		"answer of 4 GiB":        {i32(0) + i32(-1) + "\x10\x02" + i32(0), "limits.max_reply_bytes"},
		"no answer":              {i32(0), "not valid JSON"},
		"half an answer":         {i32(0) + i32(2) + "\x10\x02" + i32(0), "not valid JSON"},
		"unknown status":         {i32(9), "status 9"},
		"load outside memory":    {i32(-4) + "\x28\x02\x00", "out of bounds"},
		"endless recursion":      {i32(0) + i32(0) + "\x10\x06", "stack overflow"},
	} {
		t.Run(name, func(t *testing.T) {
			plugin, err := loadBytes(t, sketch{call: c.call}.bytes(), Limits{})
			require.NoError(t, err)
			for range 2 {
				_, err = try(plugin, "t", nil)
				requireError(t, err, Failed, c.words)
			}
		})
	}
}

func TestAGuestCannotTakeTheHostsMemory(t *testing.T) {
	trapUnless := func(value int32) string { return i32(value) + "\x47\x04\x40\x00\x0b" }
	for name, code := range map[string]string{
		"memory.grow": i32(15) + "\x40\x00" + trapUnless(1) + i32(1) + "\x40\x00" + trapUnless(-1),
		"table.grow":  "\xd0\x70" + i32(1<<23) + "\xfc\x0f\x00" + trapUnless(-1),
		"fd_renumber": i32(1) + i32(1<<23) + "\x10\x03" + trapUnless(58),
		"ref.func":    i32(1<<22) + "\x21\x00\x03\x40\xd2\x06\x1a\x20\x00\x41\x01\x6b\x22\x00\x0d\x00\x0b",
	} {
		t.Run(name, func(t *testing.T) {
			plugin, err := loadBytes(t, sketch{call: code + answerTrue}.bytes(), Limits{MemoryMB: 1})
			require.NoError(t, err)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			require.True(t, call[bool](t, plugin, "t", nil))
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
		})
	}
}

// FuzzLoad checks that no module crashes or holds the host.
func FuzzLoad(f *testing.F) {
	f.Add(sketch{}.bytes())
	f.Add(sketch{call: forever + answerTrue, init: "\x01"}.bytes())
	// v128.const of bytes that read as loops, a lane, and an opcode of two bytes.
	f.Add(sketch{call: "\xfd\x0c" + strings.Repeat("\x03\x40", 8) + "\xfd\x80\x01\xfd\x15\x03"}.bytes())
	f.Fuzz(func(t *testing.T, module []byte) {
		plugin, err := loadBytes(t, module, Limits{MemoryMB: 2, CallTimeoutMs: 20})
		if err == nil {
			_, err = try(plugin, plugin.Tools()[0].Name, nil)
		}
		if err != nil {
			require.IsType(t, &Error{}, err)
		}
	})
}

func TestRewritingLeavesOperandsAlone(t *testing.T) {
	t.Parallel()
	loops := strings.Repeat("\x03\x40", 8)
	lane := "\xfd\x0c" + loops + "\xfd\x80\x01\xfd\x15\x03"       // i16x8.abs of a constant, and its fourth byte
	float := "\x44" + loops[:8] + "\xbd\xa7" + i32(0xff) + "\x71" // the low byte of an f64
	plugin, err := loadBytes(t, sketch{call: lane + float + "\x6a"}.bytes(), Limits{})
	require.NoError(t, err)
	_, err = try(plugin, "t", nil)
	requireError(t, err, Failed, "status 67")
}

// The way back from a deep recursion has no loop and no call, and is as long as
// the depth times the function: here, minutes.
func TestTheReturnFromDeepRecursionCanBeStopped(t *testing.T) {
	t.Parallel()
	const descend = "\x20\x00\x04\x40\x20\x00\x41\x01\x6b\x10\x07\x1a\x0b"
	const squareRoot = "\x9f"
	work := i32(1024) + i32(1024) + "\x2b\x03\x00" + i32(2) + "\xb7\xa0" + strings.Repeat(squareRoot, 20_000) + "\x39\x03\x00" + i32(0)
	for _, exit := range []string{"", "\x0f", "\x0c\x00", i32(1) + "\x0d\x00", i32(0) + "\x0e\x00\x00"} {
		// A branch is the only way out if a trap follows it.
		if exit != "" {
			exit += "\x00"
		}
		plugin, err := loadBytes(t, sketch{call: i32(500_000) + "\x10\x07", helper: descend + work + exit}.bytes(), Limits{CallTimeoutMs: 500})
		require.NoError(t, err)
		start := time.Now()
		_, err = try(plugin, "t", nil)
		requireError(t, err, TimedOut, "limits.call_timeout_ms")
		require.Less(t, time.Since(start), 15*time.Second)
	}
}

func TestMemoryStartsAsItsSegmentsSay(t *testing.T) {
	t.Parallel()
	const start, size = 8000, 400
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		// The guest answers with the raw bytes as an error's message.
		s, want := sketch{call: i32(start) + i32(size) + "\x10\x02" + i32(statusFailed)}, make([]byte, size)
		for n := range 1 + random.IntN(8) {
			at, content := random.IntN(size-20), strings.Repeat(string(rune('a'+n)), random.IntN(20))
			s.data = append(s.data, dataAt(int32(start+at), content))
			copy(want[at:], content)
		}
		plugin, err := loadBytes(t, s.bytes(), Limits{})
		require.NoError(t, err)
		_, err = plugin.Call(t.Context(), "t", nil)
		require.EqualError(t, err, string(want))
	}
	for _, outside := range []int32{-1, 1 << 16} {
		_, err := loadBytes(t, sketch{data: []string{dataAt(outside, "x")}}.bytes(), Limits{})
		require.ErrorContains(t, err, "out of bounds")
	}
}
