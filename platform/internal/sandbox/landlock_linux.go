package sandbox

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockABI is the version of the kernel's Landlock.
type landlockABI int

// The first versions with what we use.
const (
	abiRefer    landlockABI = 2
	abiTruncate landlockABI = 3
	abiIoctl    landlockABI = 5
	abiScopes   landlockABI = 6
	abiSockets  landlockABI = 9
)

const (
	listRight   = unix.LANDLOCK_ACCESS_FS_READ_DIR
	socketRight = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | listRight
	// fillRights change a file, and makeRights a folder.
	fillRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	makeRights = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	writeRights = readRights | fillRights | makeRights | socketRight
	allRights   = writeRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

func (a access) rights() uint64 { return [...]uint64{readable: readRights, writable: writeRights}[a] }

func probeLandlock() (landlockABI, error) {
	if auditArch == 0 {
		return 0, errors.New("pinfold has no system call filter for this processor")
	}
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("this kernel gives no Landlock, which needs Linux 5.13 and a place in its list of security modules (%w)", errno)
	}
	return landlockABI(abi), nil
}

// lacks says what a sandbox can't do with this version.
func (abi landlockABI) lacks() (lacks []string) {
	for _, gap := range []struct {
		since landlockABI
		what  string
	}{
		{abiScopes, "signals to processes outside can't be stopped"},
		{abiSockets, "without unix_sockets, commands have socket pairs but no named sockets"},
		{abiRefer, "files can't be renamed or linked into another folder"},
	} {
		if abi < gap.since {
			lacks = append(lacks, fmt.Sprintf("%s (Landlock ABI %d, needs %d)", gap.what, abi, gap.since))
		}
	}
	return lacks
}

// ruleset is what a Landlock ruleset is made from.
type ruleset struct {
	handled unix.LandlockRulesetAttr
	root    int
	grants  []pathGrant
}

type pathGrant struct {
	path   string
	rights uint64
}

// openGrant is for a file that a command has open in that access mode.
type openGrant struct{ fd, mode int }

// newRuleset leaves the network to the filter, since Landlock's rules for it
// miss listen on an unbound socket, MPTCP, and all but TCP and UDP.
func (s *Sandbox) newRuleset() (r ruleset) {
	r.handled.Handled_access_fs = allRights
	for right, since := range map[uint64]landlockABI{
		unix.LANDLOCK_ACCESS_FS_REFER: abiRefer, unix.LANDLOCK_ACCESS_FS_TRUNCATE: abiTruncate,
		unix.LANDLOCK_ACCESS_FS_IOCTL_DEV: abiIoctl, socketRight: abiSockets,
	} {
		if s.abi < since || right == socketRight && s.policy.unixSockets {
			r.handled.Handled_access_fs &^= right
		}
	}
	if s.abi >= abiScopes {
		r.handled.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
		// In a network namespace of its own, every abstract socket is the sandbox's.
		if !s.policy.unixSockets && (s.realm == nil || s.policy.network) {
			r.handled.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		}
	}
	return r
}

func (r *ruleset) grant(path string, rights uint64) {
	r.grants = append(r.grants, pathGrant{path, rights})
}

// make returns the descriptor of a new ruleset.
func (r *ruleset) make(open []openGrant) (int, error) {
	made, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&r.handled)), unsafe.Sizeof(r.handled), 0)
	if errno != 0 {
		return 0, fmt.Errorf("cannot make Landlock's rules: %w", errno)
	}
	rules := int(made)
	for _, grant := range r.grants {
		fd, err := openIn(r.root, grant.path, unix.O_PATH)
		if err == nil {
			err = r.add(rules, fd, grant.rights)
			unix.Close(fd)
		}
		// A link needs no rule, and what has gone or can't be reached gets none.
		if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
			unix.Close(rules)
			return 0, fmt.Errorf("cannot grant %s: %w", printable(grant.path), err)
		}
	}
	for _, grant := range open {
		rights := [...]uint64{unix.O_RDONLY: readRights, unix.O_WRONLY: fillRights, unix.O_RDWR: readRights | fillRights, unix.O_ACCMODE: 0}
		_ = r.add(rules, grant.fd, rights[grant.mode]) // the descriptor itself works without
	}
	return rules, nil
}

func (r *ruleset) add(rules, fd int, rights uint64) error {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &^= listRight | makeRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled.Handled_access_fs, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(rules), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
