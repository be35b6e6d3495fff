package meter

import "fmt"

// malformed is what a reader panics with, and Rewrite returns.
type malformed struct{ error }

func failf(format string, args ...any) {
	panic(malformed{fmt.Errorf(format, args...)})
}

// reader walks the binary format. It takes no count on trust, because wazero
// allocates whatever a count claims before it looks for the items.
type reader struct {
	data []byte
	at   int
}

func (r *reader) done() bool { return r.at == len(r.data) }

func (r *reader) byte() byte {
	if r.at >= len(r.data) {
		failf("it is cut short")
	}
	r.at++
	return r.data[r.at-1]
}

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)-r.at) {
		failf("it is cut short")
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at]
}

func (r *reader) sized() []byte { return r.bytes(r.uint()) }

func (r *reader) uint() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			failf("a number is too large")
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

func (r *reader) skipSigned() {
	for r.byte() >= 0x80 {
	}
}

func (r *reader) expect(want byte, what string) {
	if r.byte() != want {
		unsupported(what)
	}
}

// each reads a vector of at most limit items, and returns their number.
func (r *reader) each(what string, limit uint32, item func()) uint32 {
	count := r.uint()
	if count > limit {
		failf("it has %d %s, and the limit is %d", count, what, limit)
	}
	for range count {
		item()
	}
	return count
}

func isValueType(b byte) bool {
	return b >= 0x7b && b <= typeI32 || b == typeFuncRef || b == 0x6f
}

func (r *reader) valueType() {
	if !isValueType(r.byte()) {
		unsupported("a value type")
	}
}

func (r *reader) skipUint() { r.uint() }

// constant skips an expression of one instruction.
func (r *reader) constant() {
	switch op := r.byte(); op {
	case opGlobalGet, opRefFunc:
		r.uint()
	case opI32Const, 0x42, 0x43, 0x44, 0xd0, opVector:
		r.immediates(op)
	default:
		unsupported("a constant")
	}
	r.expect(opEnd, "a constant")
}

func unsupported(what string) {
	failf("it has %s that is not in WebAssembly 2.0", what)
}
