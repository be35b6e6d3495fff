package meter

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// longestGap is the most zeros that are spent on joining two segments.
const longestGap = 64

// segment is bytes that a memory starts with. Start is negative for one that
// has no plain address.
type segment struct {
	start int64
	data  []byte
}

func (s segment) end() int64 { return s.start + int64(len(s.data)) }

// joinData returns the data section with neighbouring segments joined. Go's
// linker writes up to 100,000, which would be a tenth of a cached load.
func (m *module) joinData(r *reader) []byte {
	var segments, joined []segment
	r.each("data segments", maxItems, func() { segments = append(segments, r.dataSegment()) })
	// With a data count, code may name a segment by its index.
	if m.sections[dataCountSection] != nil {
		return r.data
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	for _, s := range segments {
		last := len(joined) - 1
		switch {
		case s.start < 0, last >= 0 && s.start < joined[last].end():
			return r.data // their order may matter
		case last < 0 || s.start-joined[last].end() > longestGap:
			joined = append(joined, segment{s.start, slices.Clip(s.data)})
		default:
			joined[last].data = append(joined[last].data, make([]byte, s.start-joined[last].end())...)
			joined[last].data = append(joined[last].data, s.data...)
		}
	}
	section := binary.AppendUvarint(nil, uint64(len(joined)))
	for _, s := range joined {
		section = appendSized(append(constant(append(section, 0), uint32(s.start)), opEnd), s.data)
	}
	return section
}

func (r *reader) dataSegment() segment {
	start := int64(-1)
	switch r.uint() {
	case 0:
		at := r.at
		r.constant()
		start = address(r.data[at : r.at-1])
	case 1:
	case 2:
		r.uint()
		r.constant()
	default:
		unsupported("a data segment")
	}
	return segment{start, r.sized()}
}

// address is the value of an i32.const that is not negative, or else -1.
func address(instruction []byte) int64 {
	const signBit, longest = 0x40, 5
	value, size := binary.Uvarint(instruction[1:])
	if instruction[0] != opI32Const || size <= 0 || size > longest || instruction[size]&signBit != 0 || value >= 1<<31 {
		return -1
	}
	return int64(value)
}
