package meter

import "encoding/binary"

const (
	typeI32     = 0x7f
	typeFuncRef = 0x70
	typeEmpty   = 0x40

	opUnreachable  = 0x00
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opLocalGet     = 0x20
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI32LessThan  = 0x48
	opI32Sub       = 0x6b
	opI32ShiftU    = 0x76
	opRefFunc      = 0xd2
	opBulk         = 0xfc
	opVector       = 0xfd
)

// A unit of fuel pays for 32 bytes of code run, or 64 bytes filled or copied,
// so a tank lasts a few milliseconds at most.
const (
	tank         = 1 << 18
	codePerUnit  = 32
	bulkUnitBits = 6
	// longBody is where a function pays on its way out too. Returning from a deep
	// recursion meets no other check, and runs the body once for each level.
	longBody = 256
)

// The additions follow the module's own items, so that no index changes.
func (m *module) fuelGlobal() uint32     { return m.globals }
func (m *module) stopGlobal() uint32     { return m.globals + 1 }
func (m *module) refuelFunction() uint32 { return m.functions }
func (m *module) bulkFunction() uint32   { return m.functions + 1 }

func indexed(code []byte, op byte, index uint32) []byte {
	return binary.AppendUvarint(append(code, op), uint64(index))
}

func constant(code []byte, value uint32) []byte {
	code = append(code, opI32Const)
	for ; value >= 0x40; value >>= 7 {
		code = append(code, byte(value)|0x80)
	}
	return append(code, byte(value))
}

// charge is: fuel -= amount; if fuel < stop { refuel() }. Since stop is zero
// until the host raises it, one comparison serves for both.
func (m *module) charge(code, amount []byte) []byte {
	code = indexed(code, opGlobalGet, m.fuelGlobal())
	code = append(append(code, amount...), opI32Sub)
	code = indexed(code, opGlobalSet, m.fuelGlobal())
	code = indexed(code, opGlobalGet, m.fuelGlobal())
	code = indexed(code, opGlobalGet, m.stopGlobal())
	code = append(code, opI32LessThan, opIf, typeEmpty)
	return append(indexed(code, opCall, m.refuelFunction()), opEnd)
}

// refuelBody grows the memory by nothing, which wazero does in Go, where the
// scheduler and the collector can have their turn. It then traps if told to.
func (m *module) refuelBody() []byte {
	code := append(constant([]byte{0}, 0), opMemoryGrow, 0, opDrop)
	return append(indexed(constant(m.trapIfStopped(code), tank), opGlobalSet, m.fuelGlobal()), opEnd)
}

func (m *module) trapIfStopped(code []byte) []byte {
	return append(indexed(code, opGlobalGet, m.stopGlobal()), opIf, typeEmpty, opUnreachable, opEnd)
}

// bulkBody charges for the length that it is given, and returns it.
func (m *module) bulkBody() []byte {
	amount := append(constant([]byte{opLocalGet, 0}, bulkUnitBits), opI32ShiftU)
	return append(m.charge([]byte{0}, amount), opLocalGet, 0, opEnd)
}

// meterBody appends body to code, with a charge at its start, in each loop,
// and, if it is long, at each exit. An import burns no fuel, so a check follows
// each call that may be of one.
func (m *module) meterBody(code, body []byte, arity uint32) []byte {
	r := reader{data: body}
	var locals uint64
	r.each("groups of locals", maxLocals, func() {
		locals += uint64(r.uint())
		r.valueType()
	})
	if locals > maxLocals {
		failf("it has more than %d locals in a function", maxLocals)
	}
	m.spendOnCall(arity + uint32(locals))

	charge := m.charge(make([]byte, 0, 32), constant(nil, uint32(1+len(body)/codePerUnit)))
	copied := 0
	copyTo := func(end int) {
		code = append(code, body[copied:end]...)
		copied = end
	}
	copyTo(r.at)
	code = append(code, charge...)
	labels := []uint32{arity} // the arities of the open blocks
	for !r.done() {
		if len(labels) == 0 {
			failf("a function goes on after its end")
		}
		start := r.at
		switch op := r.byte(); op {
		case opBlock, opIf, opLoop:
			values := m.blockArity(&r)
			labels = append(labels, values)
			if m.spend(values); op == opLoop {
				m.spendOnCall(0)
				copyTo(r.at)
				code = append(code, charge...)
			}
		case opCall:
			function := r.uint()
			if m.spendOnCall(at(m.functionArities, function)); function < m.imports {
				copyTo(r.at)
				code = m.trapIfStopped(code)
			}
		case opCallIndirect:
			m.spendOnCall(at(m.typeArities, r.uint()))
			r.uint()
			copyTo(r.at)
			code = m.trapIfStopped(code)
		case opEnd, opReturn, opBr, opBrIf, opBrTable:
			if m.leavesFunction(&r, op, labels) && len(body) > longBody {
				copyTo(start)
				code = append(code, charge...)
			}
			if op == opEnd {
				labels = labels[:len(labels)-1]
			}
		case opGlobalGet, opGlobalSet:
			if r.uint() >= m.globals {
				failf("it uses a global that it doesn't have")
			}
		case opRefFunc:
			copyTo(start)
			code = indexed(code, opGlobalGet, m.referenceGlobal(r.uint()))
			copied = r.at
		case opBulk:
			if takesLength := r.bulkImmediates(); takesLength {
				m.spendOnCall(0)
				copyTo(start)
				code = indexed(code, opCall, m.bulkFunction())
			}
		default:
			r.immediates(op)
		}
	}
	copyTo(r.at)
	return code
}

// leavesFunction reads a branch's targets, and spends for what each one carries.
func (m *module) leavesFunction(r *reader, op byte, labels []uint32) (leaves bool) {
	depth := uint32(len(labels) - 1)
	target := func() {
		outwards := r.uint()
		m.spend(at(labels, depth-outwards))
		leaves = leaves || outwards == depth
	}
	switch op {
	case opReturn:
		m.spend(labels[0])
		return true
	case opEnd:
		return depth == 0
	case opBrTable:
		r.each("branch targets", maxItems, target)
	}
	target()
	return leaves
}

// referenceGlobal gives a global that holds a reference to function, because
// wazero allocates for each ref.func that runs, and never frees it.
func (m *module) referenceGlobal(function uint32) uint32 {
	global, known := m.referenceGlobals[function]
	if !known {
		global = m.stopGlobal() + 1 + uint32(len(m.references))
		m.referenceGlobals[function] = global
		m.references = append(m.references, function)
	}
	return global
}

// immediates skips what follows op. It takes only the usual spelling of each
// instruction, so that wazero can't see a loop where this saw an operand.
func (r *reader) immediates(op byte) {
	switch {
	case op >= 0x45 && op <= 0xc4: // arithmetic
	case op >= opLocalGet && op <= 0x26:
		r.uint()
	case op == opI32Const, op == 0x42:
		r.skipSigned()
	case op >= 0x28 && op <= 0x3e: // loads and stores
		r.uint()
		r.uint()
	case op <= 0x01, op == 0x05, op == opDrop, op == 0x1b, op == 0xd1:
	case op == 0x1c: // select with a type
		r.expect(1, "a select")
		r.valueType()
	case op == 0x3f, op == opMemoryGrow:
		r.expect(0, "a second memory")
	case op == 0x43:
		r.bytes(4)
	case op == 0x44:
		r.bytes(8)
	case op == 0xd0: // ref.null
		r.valueType()
	case op == opVector:
		r.vectorImmediates()
	default:
		failf("it has the instruction %#02x, which is not in WebAssembly 2.0", op)
	}
}

func (r *reader) bulkImmediates() (takesLength bool) {
	switch op := r.byte(); op {
	case 0, 1, 2, 3, 4, 5, 6, 7: // saturating conversions
		return false
	case 9, 13, 15, 16: // data.drop, elem.drop, table.grow, table.size
		r.uint()
		return false
	case 8: // memory.init
		r.uint()
		r.expect(0, "a second memory")
	case 10: // memory.copy
		r.expect(0, "a second memory")
		r.expect(0, "a second memory")
	case 11: // memory.fill
		r.expect(0, "a second memory")
	case 12, 14: // table.init, table.copy
		r.uint()
		r.uint()
	case 17: // table.fill
		r.uint()
	default:
		unsupported("an instruction")
	}
	return true
}

func (r *reader) vectorImmediates() {
	switch op := r.byte(); {
	case op >= 0x80:
		r.expect(1, "a vector instruction")
	case op <= 11, op == 92, op == 93: // loads and stores
		r.uint()
		r.uint()
	case op == 12, op == 13: // v128.const, i8x16.shuffle
		r.bytes(16)
	case op >= 21 && op <= 34: // a lane
		r.byte()
	case op >= 84 && op <= 91: // a lane's load or store
		r.uint()
		r.uint()
		r.byte()
	}
}
