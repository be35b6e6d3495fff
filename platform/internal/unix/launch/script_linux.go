package launch

import (
	"strings"
	"sync"
	"unsafe"
)

// Script is a list of system calls for a child to make. The child borrows our
// memory and runs no Go code, so all that the calls need is prepared here.
type Script struct {
	calls []call
	// words has every Value: the arguments, and room for the results.
	words []uintptr
	// steps names each call.
	steps []string
	bytes []byte
	// held keeps what words point to alive, and off the stack, which can move.
	held []unsafe.Pointer
	// badText says that a text holds a NUL, where the kernel would cut it short.
	badText bool
	failure *failure
}

// Value is an argument of a call, or what an earlier call returned.
type Value uint32

// Zero is also the value of each argument that is left out.
const Zero Value = 0

// call is read by the assembly.
type call struct {
	number  uint32
	args    [6]Value
	result  Value
	mayFail uint32
	// skip is how many calls are passed over if this one returns more than zero.
	skip uint32
}

// spare scripts keep their failure's page, which costs more to map than a launch costs to prepare.
var spare struct {
	sync.Mutex
	scripts []*Script
}

// NewScript returns an empty script, which the caller frees.
func NewScript() *Script {
	spare.Lock()
	defer spare.Unlock()
	last := len(spare.scripts) - 1
	if last < 0 {
		return &Script{words: []uintptr{Zero: 0}}
	}
	s := spare.scripts[last]
	spare.scripts = spare.scripts[:last]
	return s
}

// Free ends the use of the script and its values.
func (s *Script) Free() {
	clear(s.held)
	*s = Script{calls: s.calls[:0], words: s.words[:1], steps: s.steps[:0], held: s.held[:0], failure: s.failure}
	spare.Lock()
	defer spare.Unlock()
	spare.scripts = append(spare.scripts, s)
}

// Call adds a call whose failure ends the script, with an Error that names step.
func (s *Script) Call(step string, number uint32, args ...Value) Value {
	c := call{number: number, result: s.word(^uintptr(0))}
	copy(c.args[:], args)
	s.calls, s.steps = append(s.calls, c), append(s.steps, step)
	return c.result
}

// Try adds a call that may fail.
func (s *Script) Try(number uint32, args ...Value) {
	s.Call("", number, args...)
	s.calls[len(s.calls)-1].mayFail = 1
}

// Result is what a call returned. It is negative if the call failed or was never made.
func (s *Script) Result(v Value) int { return int(s.words[v]) }

// Int gives a number.
func (s *Script) Int(n int) Value { return s.word(uintptr(n)) }

// Pointer gives an address.
func (s *Script) Pointer(p unsafe.Pointer) Value {
	s.held = append(s.held, p)
	return s.word(uintptr(p))
}

// Text gives a C string.
func (s *Script) Text(text string) Value { return s.Pointer(unsafe.Pointer(s.terminated(text))) }

func (s *Script) word(w uintptr) Value {
	s.words = append(s.words, w)
	return Value(len(s.words) - 1)
}

// terminated copies text. When bytes grows, earlier pointers keep its old array alive.
func (s *Script) terminated(text string) *byte {
	s.badText = s.badText || strings.IndexByte(text, 0) >= 0
	start := len(s.bytes)
	s.bytes = append(append(s.bytes, text...), 0)
	return &s.bytes[start]
}
