package hostcheck

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// State is what a child inherits from the host and can't be given with a
// request. A keeper serves only calls from the state that it was started in.
type State struct {
	rights      xnu.Rights
	credentials string
	privileges  string
	placement   string
	// comparable is false if a change could have gone unseen.
	comparable bool
	// umask is negative if it can't be read.
	umask int
}

// Look reads all of this process's state. What can't be read counts as a value of
// its own.
func Look() (Glance, error) {
	if err := xnu.Load(); err != nil {
		return Glance{}, fmt.Errorf("%w: %w", contract.ErrUnsupported, err)
	}
	rights, readable := xnu.RightsOf(os.Getpid())
	groups, _ := unix.Getgroups()
	var root unix.Stat_t
	_ = unix.Stat("/", &root)
	var limits [xnu.Resources]unix.Rlimit
	for resource := range limits {
		_ = unix.Getrlimit(resource, &limits[resource])
	}
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	umask := readUmask()
	// A keeper that isn't reused inherits everything, the umask included. No
	// pooled keeper has this placement, since none such is ever pooled.
	reusable := readable && rights.Sandbox >= 0 && umask >= 0
	return Glance{State{
		rights:      rights,
		credentials: fmt.Sprint(rights, groups),
		privileges:  fmt.Sprint(root.Dev, root.Ino, limits),
		placement:   fmt.Sprint(nice, reusable),
		comparable:  reusable,
		umask:       umask,
	}}, nil
}

// Complete has nothing left to read.
func (g Glance) Complete() (State, error) { return g.seen, nil }

// readUmask shows the umask by its effect on a new file, or returns -1. The
// system tells it only in exchange for another, which the host's other threads
// would then have for a moment.
func readUmask() int {
	const everything = 0o777
	path := filepath.Join(os.TempDir(), ".pinfold-"+rand.Text())
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, everything)
	if err != nil {
		return -1
	}
	defer unix.Close(fd)
	_ = unix.Unlink(path) // at worst, an empty file stays
	var file unix.Stat_t
	var volume unix.Statfs_t
	if unix.Fstat(fd, &file) != nil || unix.Fstatfs(fd, &volume) != nil {
		return -1
	}
	// Other file systems may make up the mode.
	if kind := unix.ByteSliceToString(volume.Fstypename[:]); kind != "apfs" && kind != "hfs" {
		return -1
	}
	return everything &^ int(file.Mode)
}

// Forget has nothing to forget: no file stays open between launches.
func Forget() {}
