package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// mountView gives the stage a mount namespace that shows the layout.
func (s *Sandbox) mountView(st *stage, l *layout) error {
	namespaces, err := s.realm.open(st)
	if err != nil {
		return err
	}
	planned := s.planMounts(l)
	// Where a mask can't be put, Landlock's detour does without it.
	st.mounts = slices.DeleteFunc(slices.Clone(planned), func(m mount) bool {
		return m.kind == mask && !inWritable(planned, m.path, hostTree, ownFolder) && closedToRoot(m.path)
	})
	h := newHelper()
	defer h.free()
	h.Call("enter the user namespace", unix.SYS_SETNS, h.Int(namespaces[0]), h.Int(unix.CLONE_NEWUSER))
	h.Call("make a mount namespace", unix.SYS_UNSHARE, h.Int(unix.CLONE_NEWNS))
	h.Call("clear the umask", unix.SYS_UMASK)
	h.makePrivate()
	// All are copied while the host's tree is still as it was.
	root := h.open("/", unix.O_PATH)
	trees := map[*mount]launch.Value{&st.mounts[0]: root}
	for i := 1; i < len(st.mounts); i++ {
		if trees[&st.mounts[i]], err = h.makeTree(st.mounts, &st.mounts[i]); err != nil {
			return err
		}
	}
	// What has a mount on it anywhere in the namespace can't be renamed or removed.
	// These end up covered, so a rename past them doesn't cross a mount.
	for _, pin := range l.pins() {
		tree := h.copyTree(pin)
		h.attach(tree, root, "/", pin)
		h.close(tree)
	}
	h.change(h.Int(unix.AT_FDCWD), "/", st.mounts[0].attributes())
	for i := 1; i < len(st.mounts); i++ {
		m := &st.mounts[i]
		// Its place is found from the mount that it lies on. On the way from the root are folders
		// of the private /tmp, which a running command could swap for a decoy that takes the fence.
		on := holder(st.mounts, filepath.Dir(m.path))
		h.attach(trees[m], trees[on], on.path, m.path)
	}
	files, err := h.run(0, root, h.open("/proc/self/ns/mnt", unix.O_RDONLY))
	if err != nil {
		if !st.survey.current() {
			return errSwapped
		} else if errors.Is(err, unix.EACCES) && st.host.uid == 0 {
			return fmt.Errorf("%w: a sandbox has no rights of root in another user's folder, so run it as that user", err)
		}
		return err
	}
	st.opened = append(st.opened, files...)
	st.root, st.entrance = files[0], []int{files[0], namespaces[0], files[1]}
	st.entrance = append(st.entrance, namespaces[1:]...)

	for i := range st.mounts {
		m := &st.mounts[i]
		found, ok := st.findMount(m.path)
		if seen := st.survey.look(m.path); !ok || m.kind == hostTree && found.Ino != seen.inode {
			return errSwapped
		}
		m.id = found.Mnt_id
		if on := holder(st.mounts, filepath.Dir(m.path)); on.kind == ownFolder {
			_, _, _ = st.survey.resolve(on.source + m.path[len(on.path):]) // since a command can rename what leads there
		}
	}
	st.ruleset.grantView(s.policy, l, st.survey, planned)
	return nil
}

// closedToRoot says that the way to path is open to us only by root's rights, which end at a user namespace.
func closedToRoot(path string) bool {
	for path != "/" {
		path = filepath.Dir(path)
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil || int(stat.Uid) == unix.Geteuid() {
			continue
		}
		search := uint32(unix.S_IXOTH)
		if groups, _ := unix.Getgroups(); slices.Contains(append(groups, unix.Getegid()), int(stat.Gid)) {
			search = unix.S_IXGRP
		}
		if stat.Mode&search == 0 {
			return unix.Geteuid() == 0
		}
	}
	return false
}

func (m *mount) attributes() *unix.MountAttr {
	set := uint64(unix.MOUNT_ATTR_NOSUID)
	if m.kind != hostDevice && m.kind != ownTerminals {
		set |= unix.MOUNT_ATTR_NODEV
	}
	// A device can be written on a read-only mount, but its mode can't be changed.
	if m.access != writable && m.kind != ownTerminals || m.kind == hostDevice && !m.isDir {
		set |= unix.MOUNT_ATTR_RDONLY
	}
	return &unix.MountAttr{Attr_set: set}
}

// makeTree prepares m, with a place for each of the mounts that will lie on it.
func (h *helper) makeTree(mounts []mount, m *mount) (tree launch.Value, err error) {
	switch {
	case m.kind == mask && !m.isDir:
		tree = h.copyTree(os.DevNull) // which doesn't open on a mount without devices
	case m.kind == mask:
		tree = h.newTree("tmpfs", "mode", "111")
	case m.kind == ownTerminals:
		tree = h.newTree("devpts", "ptmxmode", "666")
	case m.kind == ownDevices:
		tree = h.newTree("tmpfs", "mode", "755")
		const fd = "/proc/self/fd"
		for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": fd, "stdin": fd + "/0", "stdout": fd + "/1", "stderr": fd + "/2"} {
			h.Call("fill /dev", unix.SYS_SYMLINKAT, h.Text(target), tree, h.Text(name))
		}
	default:
		tree = h.copyTree(m.source)
	}
	for _, inner := range mounts[1:] {
		if !m.covers() || inner.path == m.path || holder(mounts, filepath.Dir(inner.path)) != m {
			continue
		}
		place := inner.path[len(m.path)+1:]
		if m.kind != ownFolder {
			h.makePlace(tree, place, inner.isDir)
		} else if err := makePlace(m.source, place, inner.isDir); err != nil {
			return 0, fmt.Errorf("cannot show %s: %w", printable(inner.path), err)
		}
	}
	h.change(tree, "", m.attributes())
	return tree, nil
}

// makePlace works in a new file system. A failure shows when the place is to be used.
func (h *helper) makePlace(tree launch.Value, place string, isDir bool) {
	for end := range len(place) + 1 {
		if end < len(place) && place[end] == '/' || end == len(place) && isDir {
			h.Try(unix.SYS_MKDIRAT, tree, h.Text(place[:end]), h.Int(0o111))
		}
	}
	if !isDir {
		h.Try(unix.SYS_MKNODAT, tree, h.Text(place), h.Int(unix.S_IFREG))
	}
}

// makePlace works in a folder that commands can change.
func makePlace(folder, place string, isDir bool) error {
	for end := range len(place) + 1 {
		if end == len(place) || place[end] == '/' {
			if err := makeEntry(folder+"/"+place[:end], isDir || end < len(place), 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
				return err
			}
		}
	}
	return nil
}

// findMount says whether a mount begins at path in the stage's namespace.
func (st *stage) findMount(path string) (found unix.Statx_t, ok bool) {
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH | unix.AT_STATX_DONT_SYNC
	err := unix.Statx(st.root, strings.TrimPrefix(path, "/"), flags, unix.STATX_INO|unix.STATX_MNT_ID, &found)
	return found, err == nil && found.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// stands looks for a mount that the kernel has dropped. It does that when someone
// outside replaces what the mount lies on, and the new file may get the old one's number.
func (st *stage) stands(path string) bool {
	i := slices.IndexFunc(st.mounts, func(m mount) bool { return m.path == path })
	if i < 0 {
		return true
	}
	found, ok := st.findMount(path)
	return ok && found.Mnt_id == st.mounts[i].id
}
