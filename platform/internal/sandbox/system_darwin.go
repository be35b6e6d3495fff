package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// systemFiles are what the system's programs need to run, and systemSecrets what is hidden among them.
var (
	// Not all of /System, beneath which the user's files show too.
	systemFiles = []string{
		"/usr", "/bin", "/sbin", "/Library", "/System/Library", "/System/iOSSupport", "/System/Volumes/Preboot/Cryptexes",
		"/private/etc", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
		"/Applications/Xcode.app", "/opt/homebrew", "/opt/local", "/nix/store",
	}
	systemSecrets = []string{"/Library/Keychains", "/private/etc/master.passwd"}
)

// privateParent is not TMPDIR, whose length here would leave no room for the name of a socket.
func privateParent() string { return "/private/tmp" }

// openFolder follows no link.
func openFolder(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW_ANY|unix.O_CLOEXEC, 0)
}

// startPinfold goes by path, since macOS can't run a file by its descriptor.
func startPinfold(executable string, cmd launch.Command) (int, error) {
	if cmd.Program = executable; executable == "" {
		cmd.Program, _ = os.Executable() // an empty one fails the start with ENOENT
	}
	return launch.Start(&cmd)
}

func socketPair() ([2]int, error) { return xnu.SocketPair() }

// awaitParent returns true when our parent has died, and false if it can't tell.
func awaitParent() bool {
	awaitExit, err := xnu.WatchExit(os.Getppid())
	if err == nil {
		awaitExit()
	}
	return err == nil
}
