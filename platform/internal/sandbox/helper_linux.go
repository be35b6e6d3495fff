package sandbox

import (
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// helper is the script of a short-lived child that makes namespaces or mounts,
// which a process with threads can't do for itself.
type helper struct {
	*launch.Script
	// closedBy has each descriptor that it opens, with the call that closes it, if any.
	closedBy map[launch.Value]launch.Value
}

func newHelper() *helper {
	return &helper{Script: launch.NewScript(), closedBy: map[launch.Value]launch.Value{}}
}

func (h *helper) free() { h.Free() }

// run returns the wanted descriptors, and closes the others.
func (h *helper) run(flags uintptr, wanted ...launch.Value) (files []int, err error) {
	err = h.Run(flags)
	for fd, closing := range h.closedBy {
		isOpen := h.Result(fd) >= 0 && (closing == launch.Zero || h.Result(closing) < 0)
		if isOpen && (err != nil || !slices.Contains(wanted, fd)) {
			unix.Close(h.Result(fd))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, fd := range wanted {
		files = append(files, h.Result(fd))
	}
	return files, nil
}

// opens adds a call that returns a descriptor.
func (h *helper) opens(step string, number uint32, args ...launch.Value) launch.Value {
	fd := h.Call(step, number, args...)
	h.closedBy[fd] = launch.Zero
	return fd
}

func (h *helper) close(fd launch.Value) { h.closedBy[fd] = h.Call("close", unix.SYS_CLOSE, fd) }

func (h *helper) open(path string, flags int) launch.Value {
	return h.opens("open "+path, unix.SYS_OPENAT, h.Int(unix.AT_FDCWD), h.Text(path), h.Int(flags|unix.O_CLOEXEC))
}

func (h *helper) write(path, text string) {
	h.Call("write "+path, unix.SYS_WRITE, h.open(path, unix.O_WRONLY), h.Text(text), h.Int(len(text)))
}

// find opens path, of which rest is the part after from. It follows no link, since a command may have put one in the way.
func (h *helper) find(from launch.Value, path, rest string) launch.Value {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return h.opens("find "+printable(path), unix.SYS_OPENAT2, from, h.Text(rest), h.Pointer(unsafe.Pointer(how)), h.Int(unix.SizeofOpenHow))
}

// makePrivate keeps the host's later mounts out, which would come in writable.
func (h *helper) makePrivate() {
	h.change(h.Int(unix.AT_FDCWD), "/", &unix.MountAttr{Propagation: unix.MS_PRIVATE})
}

// change reaches every mount beneath.
func (h *helper) change(from launch.Value, path string, attributes *unix.MountAttr) {
	h.Call("change the mounts", unix.SYS_MOUNT_SETATTR, from, h.Text(path), h.Int(unix.AT_RECURSIVE|unix.AT_EMPTY_PATH),
		h.Pointer(unsafe.Pointer(attributes)), h.Int(unix.MOUNT_ATTR_SIZE_VER0))
}

// copyTree gives a mount of path that isn't attached yet.
func (h *helper) copyTree(path string) launch.Value {
	source := h.find(h.Int(unix.AT_FDCWD), path, path)
	defer h.close(source)
	return h.opens("copy the mount of "+printable(path), unix.SYS_OPEN_TREE, source, h.Text(""),
		h.Int(unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH))
}

// newTree gives a mount of a new file system that isn't attached yet.
func (h *helper) newTree(kind, option, value string) launch.Value {
	step := "make a " + kind
	context := h.opens(step, unix.SYS_FSOPEN, h.Text(kind), h.Int(unix.FSOPEN_CLOEXEC))
	defer h.close(context)
	h.Call(step, unix.SYS_FSCONFIG, context, h.Int(unix.FSCONFIG_SET_STRING), h.Text(option), h.Text(value))
	h.Call(step, unix.SYS_FSCONFIG, context, h.Int(unix.FSCONFIG_CMD_CREATE))
	return h.opens(step, unix.SYS_FSMOUNT, context, h.Int(unix.FSMOUNT_CLOEXEC))
}

// attach mounts tree at path, which it reaches from the open folder at base.
func (h *helper) attach(tree, from launch.Value, base, path string) {
	target := h.find(from, path, strings.TrimPrefix(path[len(base):], "/"))
	h.Call("mount "+printable(path), unix.SYS_MOVE_MOUNT, tree, h.Text(""), target, h.Text(""), h.Int(unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
	h.close(target)
}
