package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// mount is one part of what a sandbox with namespaces sees of the file system.
type mount struct {
	zone
	kind mountKind
	// source is the host's path, for the kinds that have one.
	source string
	// id is the kernel's, once it is mounted.
	id uint64
}

type mountKind int

const (
	hostTree   mountKind = iota // the host's tree at the same path
	hostDevice                  // the same, with devices that open
	ownFolder                   // a private folder, over /tmp or /dev/shm
	ownDevices                  // a /dev with only the harmless ones
	ownTerminals
	mask // an empty folder or a file, neither of which can be read
)

// covers says that the host's files don't show in it, but for later mounts.
func (m *mount) covers() bool { return m.kind != hostTree && m.kind != hostDevice }

// isFenced leaves out git's files, which a command can make links to the sandbox's own folders and devices.
func (z zone) isFenced() bool { return z.key != "" && z.key != gitKey }

// makeOwnFolders gives the sandbox a /tmp and a /dev/shm, unless it was given the host's.
func (s *Sandbox) makeOwnFolders() error {
	s.own = map[string]string{}
	for _, path := range []string{"/tmp", "/dev/shm"} {
		covered, err := filepath.EvalSymlinks(path)
		given := s.showsThrough(covered, covered) || slices.ContainsFunc(s.policy.write, func(tree string) bool { return beneath(covered, tree) })
		if given || err != nil {
			continue
		}
		folder := s.private.base + "/" + filepath.Base(path) + "-own"
		// Shared memory belongs in memory, if we may put it there.
		if path == "/dev/shm" {
			if inMemory, err := s.private.makeIn(covered); err == nil {
				s.own[covered] = inMemory
				continue
			}
		}
		if err := makeEntry(folder, true, 0o700); err != nil {
			return err
		}
		s.own[covered] = folder
	}
	return nil
}

// showsThrough says whether path lies in a tree beneath covered that the sandbox was given.
func (s *Sandbox) showsThrough(path, covered string) bool {
	p := s.policy.outermost()
	return slices.ContainsFunc(slices.Concat(p.write, p.read, p.show, p.private), func(tree string) bool {
		return beneath(path, tree) && beneath(tree, covered)
	})
}

// planMounts gives the root and the mounts on it, each before those in it.
func (s *Sandbox) planMounts(l *layout) []mount {
	var wanted []mount
	for _, z := range l.zones[1:] {
		m := mount{zone: z, kind: hostTree, source: z.path}
		switch {
		case s.own[z.path] != "":
			continue
		case z.path == "/dev" && z.access == unreadable:
			wanted = append(wanted, mount{zone: z, kind: ownDevices}, mount{zone: zone{path: "/dev/pts", isDir: true}, kind: ownTerminals})
			for _, name := range devices {
				// One that is granted has a mount of its own.
				device := "/dev/" + name
				if at := l.at(device); sight(device).err == nil && (at.path != device || at.access == unreadable && !at.isFenced()) {
					wanted = append(wanted, mount{zone: zone{path: device}, kind: hostDevice, source: device})
				}
			}
			continue
		case z.access == unreadable:
			m.kind = mask
		case beneath(z.path, "/dev") && !beneath(z.path, "/dev/shm"):
			m.kind = hostDevice
		}
		wanted = append(wanted, m)
	}
	for covered, folder := range s.own {
		m := mount{zone: zone{path: covered, access: writable, isDir: true}, kind: ownFolder, source: folder}
		if z := l.at(covered); z.path == covered && z.isFenced() {
			m.access = z.access // the caller has hidden or protected it
		}
		if m.access == unreadable {
			m.kind = mask
		}
		wanted = append(wanted, m)
	}
	slices.SortStableFunc(wanted, func(a, b mount) int { return strings.Compare(a.path, b.path) })

	mounts := []mount{{zone: l.zones[0], kind: hostTree}}
	for _, m := range wanted {
		if s.needs(l, &m, holder(mounts, m.path)) {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// needs says whether m would change anything in the mount that it lies on.
func (s *Sandbox) needs(l *layout, m, on *mount) bool {
	switch {
	case m.kind != hostTree && m.kind != mask:
		return true
	case s.own[on.path] != "":
		return s.showsThrough(m.path, on.path)
	case on.covers():
		return m.kind == hostTree
	case m.kind == mask:
		// Landlock keeps a command out of what it has granted nothing above, but not from its sockets and attributes.
		return m.key == "hide" || m.key == storeKey || l.above(m.path).access > unreadable
	}
	return on.kind == hostDevice || (m.access == writable) != (on.access == writable)
}

// holder gives the mount that shows path.
func holder(mounts []mount, path string) *mount {
	for i := len(mounts) - 1; i > 0; i-- {
		if beneath(path, mounts[i].path) {
			return &mounts[i]
		}
	}
	return &mounts[0]
}
