package sandbox

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// realm is the namespaces that stay when a stage is made again, and that a
// sandbox shares with those within it. No process has to live in them.
type realm struct {
	hostNetwork bool

	sync.Mutex
	users int
	host  hostIdentity
	// files are those of the user and IPC namespaces, and of the network's unless that is the host's.
	files []int
}

func newRealm(hostNetwork bool) (*realm, error) {
	host, err := currentHost()
	if err != nil {
		return nil, err
	}
	r := &realm{hostNetwork: hostNetwork, users: 1}
	if err := r.make(host); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *realm) make(host hostIdentity) error {
	h := newHelper()
	defer h.free()
	h.write("/proc/self/setgroups", "deny")
	h.write("/proc/self/uid_map", fmt.Sprint(host.uid, host.uid, 1))
	h.write("/proc/self/gid_map", fmt.Sprint(host.gid, host.gid, 1))
	// Some systems give a namespace, but no right to mount in it. This asks without mounting.
	h.Call("make a mount namespace", unix.SYS_UNSHARE, h.Int(unix.CLONE_NEWNS))
	h.makePrivate()
	flags, names := uintptr(unix.CLONE_NEWUSER|unix.CLONE_NEWIPC), []string{"user", "ipc"}
	if !r.hostNetwork {
		flags, names = flags|unix.CLONE_NEWNET, append(names, "net")
		const step = "start the loopback"
		up, _ := unix.NewIfreq("lo") // the name is short enough
		up.SetUint16(unix.IFF_UP)
		socket := h.opens(step, unix.SYS_SOCKET, h.Int(unix.AF_UNIX), h.Int(unix.SOCK_DGRAM|unix.SOCK_CLOEXEC))
		h.Call(step, unix.SYS_IOCTL, socket, h.Int(unix.SIOCSIFFLAGS), h.Pointer(unsafe.Pointer(up)))
	}
	var wanted []launch.Value
	for _, name := range names {
		wanted = append(wanted, h.open("/proc/self/ns/"+name, unix.O_RDONLY))
	}
	files, err := h.run(flags, wanted...)
	closeAll(r.files)
	r.host, r.files = host, files
	return err
}

// open gives copies of the files, for a stage to hold.
func (r *realm) open(st *stage) (files []int, err error) {
	r.Lock()
	defer r.Unlock()
	if r.host != st.host || r.files == nil {
		if err := r.make(st.host); err != nil {
			return nil, fmt.Errorf("the host has changed since the sandbox was made, and now %w", err)
		}
	}
	for _, fd := range r.files {
		if fd, err = st.hold(unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)); err != nil {
			return nil, err
		}
		files = append(files, fd)
	}
	return files, nil
}

func (r *realm) share() (*realm, error) {
	r.Lock()
	defer r.Unlock()
	if r.users == 0 {
		return nil, errClosed
	}
	r.users++
	return r, nil
}

func (r *realm) leave() {
	r.Lock()
	defer r.Unlock()
	if r.users--; r.users == 0 {
		closeAll(r.files)
	}
}
