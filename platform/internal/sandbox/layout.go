//go:build linux || darwin

package sandbox

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

type access int

const (
	unreadable access = iota
	readable
	writable
)

// zone is a tree with one access, but for the zones in it.
type zone struct {
	// path exists, and has no link in it.
	path   string
	access access
	isDir  bool
	// key is "hide" or "protect" if that rule is on this very path, or else a fence's other keys.
	key string
}

// The keys of fences that the caller didn't write.
const (
	storeKey  = "store"
	gitKey    = "git"
	systemKey = "system"
)

// fence caps the access to a tree. Only a grant that is deeper opens it again.
// One that the caller didn't write also gives way to a grant of its own path.
type fence struct {
	path, except string
	most         access
	key          string
}

// additions are what a mechanism adds to the caller's rules.
type additions struct {
	write  []string
	fences []fence
}

// layout is a policy, set against the file system as it is now.
type layout struct {
	// zones starts with the root, and each comes before those in it.
	zones []zone
	// ways are the links and folders that lead to fences, so a command must not replace them.
	ways []fence
}

// at gives the zone that path lies in.
func (l *layout) at(path string) zone {
	for _, z := range slices.Backward(l.zones[1:]) {
		if beneath(path, z.path) {
			return z
		}
	}
	return l.zones[0]
}

// above gives the zone of the folder that holds path.
func (l *layout) above(path string) zone { return l.at(filepath.Dir(path)) }

// pins are the folders and links that a command could otherwise rename or
// replace, and so take a fenced tree out from under its name.
func (l *layout) pins() []string {
	pinned := map[string]bool{}
	pinFrom := func(path string) {
		for ; path != "/"; path = filepath.Dir(path) {
			if l.above(path).access == writable {
				pinned[path] = true
			}
		}
	}
	for _, z := range l.zones {
		if z.key != "" && z.access < writable {
			pinFrom(filepath.Dir(z.path))
		}
	}
	for _, way := range l.ways {
		pinFrom(way.path)
	}
	return slices.Sorted(maps.Keys(pinned))
}

// draft is one policy's part of a layout.
type draft struct {
	*policy
	outer *layout
	// always are writable, and system readable, whatever is granted.
	always, system []string
	fences, ways   []fence
	// closed is a folder that stands in the way of a fence.
	closed string
}

func (p *policy) layOut(s *survey, more additions) (*layout, error) {
	d := draft{policy: p, always: slices.Concat(p.private, more.write), fences: slices.Clone(more.fences)}
	if p.outer != nil {
		var err error
		if d.outer, err = p.outer.layOut(s, more); err != nil {
			return nil, err
		}
		d.fences, d.ways = nil, d.outer.ways // the outer one's hold here too
	}
	if p.read != nil {
		for _, path := range systemFiles {
			if target, _, err := s.resolve(path); err == nil {
				d.system = append(d.system, target)
			}
		}
		d.addFences(s, systemSecrets, unreadable, storeKey)
	}
	d.addFences(s, p.stores, unreadable, storeKey)
	d.addFences(s, p.hide, unreadable, "hide")
	for _, path := range p.protect {
		// A command could make one that has gone since, and fill it.
		if _, _, err := s.resolve(path); err != nil {
			return nil, badPath("protect", path, err)
		}
	}
	d.addFences(s, p.protect, readable, "protect")
	if p.outermost().git {
		for _, tree := range p.write {
			d.addFences(s, d.gitFiles(s, tree), readable, gitKey)
		}
	}
	if d.closed != "" {
		return nil, &RuleError{"hide", "can't be enforced in " + printable(d.closed) + ", which a command could open. Give it the search permission: chmod u+x"}
	}
	return d.finish(s), nil
}

func (d *draft) addFences(s *survey, paths []string, most access, key string) {
	for _, path := range paths {
		target, by, err := s.resolve(path)
		if errors.Is(err, unix.EACCES) {
			d.closed = cmp.Or(d.closed, s.closedByUs(target))
		}
		// People turn a store or the hooks off with a link to the null device.
		if target != os.DevNull || key != storeKey && key != gitKey {
			d.fences = append(d.fences, fence{path: target, most: most, key: key})
		}
		for _, turn := range by.turns() {
			d.ways = append(d.ways, fence{path: turn, key: key})
		}
	}
}

// gitFiles gives what in tree makes git run programs, when the user next uses it outside.
func (d *draft) gitFiles(s *survey, tree string) []string {
	if filepath.Base(tree) == ".git" {
		tree = filepath.Dir(tree) // as is granted to a worktree, or to a folder of a larger repository
	}
	git, _, err := s.resolve(tree + "/.git")
	if err != nil || !s.look(git).isDir() {
		return []string{tree + "/.git"} // a file says where the repository is
	}
	files := []string{tree + "/.git/hooks", tree + "/.git/config"}
	// What is missing can't be protected, so it is made. In there it shows in no `git status`.
	missing := func(path string) bool { return errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) }
	if slices.ContainsFunc(files, missing) && !missing(git+"/HEAD") && d.access(git) == writable {
		// Not what a link there leads to, since a command could have aimed it.
		_ = makeEntry(git+"/hooks", true, 0o777) // where we can't, neither can a command
		_ = makeEntry(git+"/config", false, 0o666)
	}
	return files
}

// finish makes a zone of each path that a rule names.
func (d *draft) finish(s *survey) *layout {
	keys := map[string]string{"/": ""}
	for _, path := range slices.Concat(d.write, d.read, d.show, d.always, d.system) {
		keys[path] = ""
	}
	// The key that forbids most says why, and of those the caller's own.
	add := func(path, key string) {
		rank := func(key string) int {
			return slices.Index([]string{"", systemKey, gitKey, "protect", storeKey, "hide"}, key)
		}
		if rank(key) >= rank(keys[path]) {
			keys[path] = key
		}
	}
	if d.outer != nil {
		for _, z := range d.outer.zones {
			add(z.path, z.key)
		}
	}
	for _, f := range d.fences {
		if add(f.path, f.key); f.except != "" {
			add(f.except, "")
		}
	}
	l := &layout{ways: d.ways}
	for _, path := range slices.Sorted(maps.Keys(keys)) {
		// A granted tree that has gone, or has become a link, grants nothing.
		if _, by, err := s.resolve(path); path == "/" || err == nil && by.links == nil {
			l.zones = append(l.zones, zone{path: path, access: d.access(path), isDir: s.look(path).isDir(), key: keys[path]})
		}
	}
	return l
}

// access is the most that any grant gives to path, past the fences between the two.
func (d *draft) access(path string) access {
	best := unreadable
	// A grant at "" is no deeper than any fence.
	consider := func(given access, at string, named bool) {
		for _, f := range d.fences {
			if !beneath(path, f.path) || f.except != "" && beneath(path, f.except) {
				continue
			}
			written := f.key == "hide" || f.key == "protect"
			opened := len(at) > len(f.path) && (named || f.key != "protect") || at == f.path && !written
			if !opened {
				given = min(given, f.most)
			}
		}
		best = max(best, given)
	}
	grant := func(given access, trees []string, named bool) {
		for _, tree := range trees {
			if beneath(path, tree) {
				consider(given, tree, named)
			}
		}
	}
	grant(writable, d.write, d.namedWrite)
	grant(writable, d.always, true)
	grant(readable, d.read, true)
	if d.read == nil || slices.ContainsFunc(d.system, func(tree string) bool { return beneath(path, tree) }) {
		consider(readable, "", false)
	}
	if d.outer == nil {
		return best
	}
	outer := d.outer.at(path).access
	if d.write == nil && outer == writable {
		consider(writable, "", false)
	}
	return min(best, outer)
}
