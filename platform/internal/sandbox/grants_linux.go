package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
)

// grantView leaves it to the mounts to take away what lies in a writable tree. Elsewhere it goes
// around what is hidden too, since a mount is dropped when someone outside replaces what it covers.
func (r *ruleset) grantView(p *policy, l *layout, s *survey, mounts []mount) {
	around := detour{layout: l, survey: s, mayList: true}
	for _, m := range mounts {
		if m.kind == mask && !inWritable(mounts, m.path, hostTree, ownFolder) {
			around.fenced = append(around.fenced, m.zone)
		}
	}
	for _, z := range l.zones {
		if z.access > unreadable && !holder(mounts, z.path).covers() {
			r.grantBut(around, z.path, p.rightsIn(z))
		}
	}
	for _, own := range mounts {
		if own.kind != ownFolder {
			continue
		}
		rights := own.access.rights()
		// A read-only mount doesn't stop a connection to a socket in it.
		if p.writesShared() || slices.ContainsFunc(mounts, func(m mount) bool {
			return m.access == readable && beneath(m.path, own.path) && !inWritable(mounts, m.path, hostTree)
		}) {
			rights &^= socketRight
		}
		r.grant(own.path, rights)
	}
}

// rightsIn may leave out the sockets. A command can reach those that it has made all the same.
func (p *policy) rightsIn(z zone) uint64 {
	// Landlock lets no file move to where it has more rights, so one shared tree takes this right from all.
	if p.ownsSockets(z.path) && !p.writesShared() {
		return z.access.rights()
	}
	return z.access.rights() &^ socketRight
}

func (p *policy) writesShared() bool { return slices.ContainsFunc(p.outermost().write, p.isShared) }

// inWritable says that path lies in a mount that Landlock lets commands write.
func inWritable(mounts []mount, path string, kinds ...mountKind) bool {
	return slices.ContainsFunc(mounts, func(m mount) bool {
		return m.access == writable && slices.Contains(kinds, m.kind) && beneath(path, m.path)
	})
}

// grantAround serves without mounts. Landlock can't deny inside a tree that it
// allows, so a folder that leads to a fence is granted entry by entry.
func (r *ruleset) grantAround(p *policy, l *layout, s *survey) error {
	for _, z := range l.zones[1:] {
		if above := l.above(z.path); above.access == writable && z.access < writable && z.key != systemKey {
			return needsMounts(z.key, z.path, above.path)
		}
	}
	for _, way := range l.ways {
		if above := l.above(way.path); above.access == writable {
			return fmt.Errorf("%w. It lies on the way to that rule's path", needsMounts(way.key, way.path, above.path))
		}
	}
	for _, z := range l.zones {
		if p.unixSockets && z.key == "hide" {
			if socket := s.socketAt(z); socket != "" {
				return unsupported("without user namespaces, it can't hide the socket %s while unix_sockets is true", printable(socket))
			}
		}
		if rights := p.rightsIn(z); rights != 0 {
			fenced := slices.DeleteFunc(slices.Clone(l.zones), func(other zone) bool { return other.access >= z.access })
			r.grantBut(detour{layout: l, survey: s, fenced: fenced}, z.path, rights)
		}
	}
	return nil
}

// grantDevices says whether it granted the terminals, which without mounts are all the user's.
func (r *ruleset) grantDevices(l *layout, mounts []mount) (terminals bool) {
	fenced := func(matches func(zone) bool) bool {
		return mounts == nil && slices.ContainsFunc(l.zones, func(z zone) bool { return (z.key == "hide" || z.key == "protect") && matches(z) })
	}
	// The right to list reaches all the way down.
	if !fenced(func(z zone) bool { return z.isDir && z.access == unreadable && beneath(z.path, "/dev") }) {
		r.grant("/dev", listRight)
	}
	for _, name := range append(devices[:], "ptmx") {
		if !fenced(func(z zone) bool { return z.path == "/dev/"+name }) {
			r.grant("/dev/"+name, readRights|fillRights)
		}
	}
	if fenced(func(z zone) bool { return beneath(z.path, "/dev/pts") || beneath("/dev/pts", z.path) }) {
		return false
	}
	r.grant("/dev/pts", readRights|fillRights)
	return true
}

func needsMounts(key, path, tree string) error {
	verb, advice := key, ""
	if key == storeKey {
		verb, advice = "hide", "; choose a narrower tree, or name that store in write"
	}
	return unsupported("without user namespaces, it can't %s %s inside the writable %s%s", verb, printable(path), printable(tree), advice)
}

// detour is what a grant has to go around.
type detour struct {
	*layout
	*survey
	fenced []zone
	// mayList says that something else keeps the names in them unseen.
	mayList bool
}

func (r *ruleset) grantBut(d detour, path string, rights uint64) {
	var fenced []zone
	for _, z := range d.fenced {
		if beneath(z.path, path) {
			fenced = append(fenced, z)
		}
	}
	if fenced == nil {
		r.grant(path, rights)
		return
	}
	// The right to list reaches all the way down. Programs list the root and the home
	// folder too often to lose that for the usual stores, whose names are no secret.
	if d.mayList || !slices.ContainsFunc(fenced, func(z zone) bool { return z.isDir && z.key == "hide" }) {
		r.grant(path, listRight)
	}
	inner := d.list(path)
	for _, z := range fenced {
		next := z.path
		for filepath.Dir(next) != path {
			next = filepath.Dir(next)
		}
		inner = append(inner, next)
	}
	slices.Sort(inner)
	for _, next := range slices.Compact(inner) {
		if d.at(next).path != next { // a zone has its own turn
			r.grantBut(d, next, rights)
		}
	}
}
