package sandbox

import (
	"encoding/binary"
	"slices"
	"strings"
)

// plan is what a keeper is told beside the descriptors. Those are Landlock's rules and,
// with namespaces, the root folder and the user, mount, IPC and perhaps network namespaces.
type plan struct {
	gaps gaps
	// covers has the ids of the mounts that stand in for a folder of the host's.
	covers []uint64
	// own has pairs: a path inside, and the private folder that is mounted there.
	own []string
}

func (s *Sandbox) newPlan(st *stage) (p plan) {
	for gap, isOpen := range map[gaps]bool{
		otherSockets: !s.policy.network,
		internet:     !s.policy.network && s.realm == nil,
		namedSockets: !s.policy.unixSockets && s.abi < abiSockets,
		hostIPC:      s.realm == nil,
		deviceIoctls: s.realm == nil && s.abi < abiIoctl,
		truncation:   s.realm == nil && s.abi < abiTruncate,
	} {
		if isOpen {
			p.gaps |= gap
		}
	}
	for _, m := range st.mounts {
		if m.covers() {
			p.covers = append(p.covers, m.id)
		}
		if m.kind == ownFolder {
			p.own = append(p.own, m.path, m.source)
		}
	}
	return p
}

func (p plan) encode() string {
	encoded := binary.LittleEndian.AppendUint32([]byte{byte(p.gaps)}, uint32(len(p.covers)))
	for _, id := range p.covers {
		encoded = binary.LittleEndian.AppendUint64(encoded, id)
	}
	return string(encoded) + strings.Join(p.own, "\x00")
}

func decodePlan(encoded string) plan {
	p, rest := plan{gaps: gaps(encoded[0])}, []byte(encoded[5:])
	for range binary.LittleEndian.Uint32([]byte(encoded[1:5])) {
		p.covers, rest = append(p.covers, binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if len(rest) > 0 {
		p.own = strings.Split(string(rest), "\x00")
	}
	return p
}

// inside is the inverse of Sandbox.Outside.
func (p plan) inside(path string) string {
	for pair := range slices.Chunk(p.own, 2) {
		if beneath(path, pair[1]) {
			return pair[0] + path[len(pair[1]):]
		}
	}
	return path
}
