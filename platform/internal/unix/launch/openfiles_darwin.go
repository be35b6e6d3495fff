package launch

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch/filelimit"
)

// posix_spawn can't give a child another limit on open files, and a host's own
// must stay as it is. So the helpers are told the limit, and take it themselves
// for their children to inherit.
const openFilesVariable = "PINFOLD_OPEN_FILES"

// raised is the limit as package syscall left it.
var raised unix.Rlimit

func init() {
	raised = openFiles()
	if soft, err := strconv.ParseUint(os.Getenv(openFilesVariable), 10, 64); err == nil {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: soft, Max: raised.Max}) // the host had it, so it is allowed
	}
	launchIfAsked()
}

func openFiles() (limit unix.Rlimit) {
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // can't fail with these arguments
	return limit
}

// OpenFilesEntry is the variable that tells a helper the limit for commands: this
// program's, or the one that it started with if only Go has changed that.
func OpenFilesEntry() string {
	limit := openFiles()
	if soft, _ := filelimit.AtStart(); soft != 0 && limit == raised {
		limit.Cur = soft
	}
	return openFilesVariable + "=" + strconv.FormatUint(limit.Cur, 10)
}
