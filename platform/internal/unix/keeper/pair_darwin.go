package keeper

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// getKeeper starts the keeper once prepare has made the guard ready. It returns
// the keeper's pid, and the pipe on which that tells of a release.
func getKeeper(host int, prepare func() bool) (pid, released int, ok bool) {
	if !prepare() {
		return 0, 0, false
	}
	pid, released, err := startKeeper(host)
	if err != nil {
		sendFailure(err)
	}
	return pid, released, err == nil
}

func startKeeper(host int) (pid, released int, err error) {
	hostDeath, err := watchHost(host)
	if err != nil {
		return 0, 0, err
	}
	defer unix.Close(hostDeath)
	release, err := pipe()
	if err != nil {
		return 0, 0, err
	}
	defer unix.Close(release[1])
	pid, err = launch.Start(&launch.Command{
		Program: ownExecutable(), Argv: []string{link.KeeperName}, Env: os.Environ(),
		Files: []int{0, 1, 2, link.SocketFD, hostDeath, release[1]},
	})
	return pid, release[0], err
}

// awaitGuard need not wait, since a guard is ready before it starts its keeper.
func awaitGuard() bool { return true }
