package keeper

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// Until its exec, a command's /proc/self/exe is its keeper's file, on the host's writable mount, and
// a script can name that as its interpreter. Its children could then change the file's mode through
// their parent's link. No rule can close that path, but it leads to this code, which refuses.
// Only in a dynamically linked Go host can LD_PRELOAD come first.
func init() {
	if isCommandFromKeepersFile() {
		os.Stderr.WriteString("pinfold: a sandboxed command can't be /proc/self/exe. Name the program by its path\n")
		unix.Exit(126)
	}
}

func isCommandFromKeepersFile() bool {
	if confined, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); confined != 1 {
		return false
	}
	const self = "/proc/self/exe"
	var running, named unix.Statx_t
	path, err := os.Readlink(self)
	if err != nil || unix.Statx(unix.AT_FDCWD, self, 0, unix.STATX_MNT_ID, &running) != nil || running.Mask&unix.STATX_MNT_ID == 0 {
		return false // there is no such path, or the kernel is too old for a sandbox
	}
	// Not through a link: one that a command has planted at that path could lead back to self.
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &named) == nil && named.Mnt_id == running.Mnt_id {
		return false
	}
	// Other programs also start files from outside their mounts. A keeper outlives its command, and hidepid may hide it.
	parent, err := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/cmdline")
	return string(parent) == link.KeeperName+"\x00" || err != nil && os.Getppid() != 0
}
