package meter

// wazero compiles in proportion to the values that code moves, and a call of two
// bytes can move a thousand. Real code spends bytes on each value, so a module
// gets a budget in proportion to its code.
const (
	baseBudget    = 60_000
	budgetPerByte = 2
	// wazero reloads every mutable global after each call, which is cheaper.
	globalsPerValue = 32
)

func (m *module) spend(values uint32) {
	if m.budget -= int64(values); m.budget < 0 {
		failf("it would cost too much to compile: its code has too many parameters, results, locals or globals for its size")
	}
}

func (m *module) spendOnCall(arity uint32) { m.spend(arity + m.mutableGlobals/globalsPerValue) }

// at gives zero for an index that wazero will refuse.
func at(arities []uint32, index uint32) uint32 {
	if uint64(index) < uint64(len(arities)) {
		return arities[index]
	}
	return 0
}

// blockArity reads a block's type.
func (m *module) blockArity(r *reader) uint32 {
	if b := r.byte(); b == typeEmpty {
		return 0
	} else if isValueType(b) {
		return 1
	}
	r.at--
	index := r.uint()
	if r.data[r.at-1]&0x40 != 0 {
		unsupported("a block type")
	}
	return at(m.typeArities, index)
}
