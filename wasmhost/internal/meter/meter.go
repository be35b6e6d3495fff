// Package meter rewrites a WebAssembly module so that the host can stop it,
// and so that it can't take host memory through tables, locals or counts.
//
// wazero's own WithCloseOnContextDone checks only in loops. A recursion without
// one could never be stopped, and would block the garbage collector, and with
// it the whole host. It also leaves compiled code on every turn of a loop,
// which a guest written in Go takes for nearly every branch.
package meter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// Version names what Rewrite makes. Raise it with any change, for the cache.
const Version = "5"

const (
	// StopExport is a global. Set it to Stop, from any goroutine, and the guest traps.
	StopExport = "pinfold:stop"
	Stop       = math.MaxInt32
	// StartExport is the module's start function, if it has one. The host calls
	// it, because StopExport is out of reach until instantiation returns.
	StartExport = "pinfold:start"
)

const (
	maxItems      = 1_000_000
	maxParameters = 1000
	maxResults    = 100
	maxLocals     = 50_000
	maxTables     = 8
	maxTableSize  = 1 << 19
)

// The ids of the sections.
const (
	customSection = iota
	typeSection
	importSection
	functionSection
	tableSection
	memorySection
	globalSection
	exportSection
	startSection
	elementSection
	codeSection
	dataSection
	dataCountSection
)

const header = "\x00asm\x01\x00\x00\x00"

type module struct {
	sections                  [dataCountSection + 1][]byte
	types, functions, globals uint32
	imports, mutableGlobals   uint32
	// An arity counts parameters and results together.
	typeArities, functionArities []uint32
	budget                       int64
	references                   []uint32
	referenceGlobals             map[uint32]uint32
}

// Rewrite adds the checks to a module, and drops its custom sections. It leaves
// validation to wazero.
func Rewrite(original []byte) (_ []byte, err error) {
	body, ok := bytes.CutPrefix(original, []byte(header))
	if !ok {
		return nil, errors.New("it is not a WebAssembly core module")
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case malformed:
			err = failure.error
		default:
			panic(failure)
		}
	}()

	m := &module{referenceGlobals: map[uint32]uint32{}}
	for r := (reader{data: body}); !r.done(); {
		id, content := r.byte(), r.sized()
		switch {
		case id == customSection:
		case id > dataCountSection:
			unsupported("a section")
		case m.sections[id] != nil:
			failf("section %d comes twice", id)
		default:
			m.sections[id] = content
		}
	}
	for id, content := range m.sections {
		if content != nil {
			r := &reader{data: content}
			if m.read(id, r); !r.done() {
				failf("section %d is longer than its content", id)
			}
		}
	}
	m.addChecks()
	return m.assemble(), nil
}

// read goes through the sections by id, so the counts are known before the code.
func (m *module) read(id int, r *reader) {
	functionType := func() { m.functionArities = append(m.functionArities, at(m.typeArities, r.uint())) }
	switch id {
	case typeSection:
		m.types = r.each("types", maxItems, func() {
			r.expect(0x60, "a type")
			arity := r.each("parameters", maxParameters, r.valueType) + r.each("results", maxResults, r.valueType)
			m.typeArities = append(m.typeArities, arity)
		})
	case importSection:
		m.functions = r.each("imports", maxParameters, func() {
			from, name := r.sized(), r.sized()
			if r.byte() != 0 {
				failf("it imports %.40q from %.40q, and only functions can be imported", name, from)
			}
			functionType()
		})
		m.imports = m.functions
	case functionSection:
		m.functions += r.each("functions", maxItems, functionType)
	case tableSection:
		m.sections[id] = boundTables(r)
	case memorySection:
		r.each("memories", 1, func() { r.limits() })
	case globalSection:
		m.globals = r.each("globals", maxItems, func() {
			r.valueType()
			m.mutableGlobals += uint32(r.byte() & 1)
			r.constant()
		})
	case exportSection:
		r.each("exports", maxItems, func() {
			r.sized()
			r.byte()
			r.uint()
		})
	case startSection, dataCountSection:
		r.uint()
	case elementSection:
		// Every instance gets its own copy of them all, outside its memory.
		var elements uint32
		r.each("element segments", maxItems, func() {
			if elements += r.elementSegment(); elements > maxTableSize {
				failf("it has over %d elements", maxTableSize)
			}
		})
	case codeSection:
		code := make([]byte, 0, len(r.data)+len(r.data)/4)
		var body []byte
		function := m.imports
		m.budget = baseBudget + budgetPerByte*int64(len(r.data))
		code = binary.AppendUvarint(code, uint64((&reader{data: r.data}).uint()))
		r.each("functions", maxItems, func() {
			body = m.meterBody(body[:0], r.sized(), at(m.functionArities, function))
			function++
			code = appendSized(code, body)
		})
		m.sections[id] = code
	case dataSection:
		m.sections[id] = m.joinData(r)
	}
}

func (r *reader) limits() (least, most uint32) {
	switch r.byte() {
	case 0:
		return r.uint(), math.MaxUint32
	case 1:
		return r.uint(), r.uint()
	}
	unsupported("a shared or 64-bit memory or table")
	return 0, 0
}

// boundTables gives every table a maximum, which is all that limits table.grow.
func boundTables(r *reader) []byte {
	section := []byte{0}
	count := r.each("tables", maxTables, func() {
		r.valueType()
		section = append(section, r.data[r.at-1], 1)
		least, most := r.limits()
		if least > maxTableSize {
			failf("it has a table of %d entries, and the limit is %d", least, maxTableSize)
		}
		section = binary.AppendUvarint(section, uint64(least))
		section = binary.AppendUvarint(section, uint64(min(most, maxTableSize)))
	})
	section[0] = byte(count)
	return section
}

// elementSegment returns the number of its elements.
func (r *reader) elementSegment() uint32 {
	const passive, explicit, expressions = 1, 2, 4
	flags := r.uint()
	if flags > passive|explicit|expressions {
		unsupported("an element segment")
	}
	if flags&passive == 0 {
		if flags&explicit != 0 {
			r.uint()
		}
		r.constant()
	}
	typed := flags&(passive|explicit) != 0
	if flags&expressions != 0 {
		if typed {
			r.valueType()
		}
		return r.each("elements", maxTableSize, r.constant)
	}
	if typed {
		r.expect(0, "an element segment")
	}
	return r.each("elements", maxTableSize, r.skipUint)
}

func (m *module) addChecks() {
	const function, global = 0, 3
	if m.sections[memorySection] == nil {
		m.extend(memorySection, []byte{1, 0, 0}) // an empty one, for the refuelling
	}
	m.extend(typeSection, []byte{0x60, 0, 0}, []byte{0x60, 1, typeI32, 1, typeI32})
	m.extend(functionSection, binary.AppendUvarint(nil, uint64(m.types)), binary.AppendUvarint(nil, uint64(m.types+1)))
	m.extend(codeSection, appendSized(nil, m.refuelBody()), appendSized(nil, m.bulkBody()))

	globals := [][]byte{
		append(constant([]byte{typeI32, 1}, tank), opEnd),
		append(constant([]byte{typeI32, 1}, 0), opEnd),
	}
	for _, target := range m.references {
		globals = append(globals, append(indexed([]byte{typeFuncRef, 0}, opRefFunc, target), opEnd))
	}
	m.extend(globalSection, globals...)

	m.extend(exportSection, indexed(appendSized(nil, []byte(StopExport)), global, m.stopGlobal()))
	if start := m.sections[startSection]; start != nil {
		m.extend(exportSection, append(append(appendSized(nil, []byte(StartExport)), function), start...))
		m.sections[startSection] = nil
	}
}

// extend adds items to the vector that a section is.
func (m *module) extend(id int, items ...[]byte) {
	r := reader{data: m.sections[id]}
	count := uint64(len(items))
	if r.data != nil {
		count += uint64(r.uint())
	}
	m.sections[id] = bytes.Join(append([][]byte{binary.AppendUvarint(nil, count), r.data[r.at:]}, items...), nil)
}

func (m *module) assemble() []byte {
	parts := [][]byte{[]byte(header)}
	for _, id := range []byte{
		typeSection, importSection, functionSection, tableSection, memorySection, globalSection,
		exportSection, elementSection, dataCountSection, codeSection, dataSection,
	} {
		if content := m.sections[id]; content != nil {
			parts = append(parts, indexed(nil, id, uint32(len(content))), content)
		}
	}
	return bytes.Join(parts, nil)
}

func appendSized(to, content []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(content))), content...)
}
