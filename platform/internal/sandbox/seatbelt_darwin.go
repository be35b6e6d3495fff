package sandbox

import "github.com/pinfold-dev/pinfold/platform/internal/unix/launch"

// confinement is macOS's part of a Sandbox.
type confinement struct{}

// Probe is quick.
func Probe() Support { return Support{Mechanism: byNothing, Reason: "this system has no sandbox"} }

// choose picks the mechanism, once the policy is known and before anything is made.
func (*Sandbox) choose(_ *Sandbox) error { return unsupported("%s", Probe().Reason) }

// prepare finishes Open, once the private folders are there.
func (*Sandbox) prepare() error { return nil }

// release undoes as much of choose and prepare as was done.
func (*Sandbox) release() {}

// alsoProtected names what the mechanism protects by itself in these writable trees.
func (*Sandbox) alsoProtected([]string) []string { return nil }

// Mechanism names what enforces it.
func (*Sandbox) Mechanism() string { return "" }

// Outside gives the host's path for one that a command sees. They are the same here.
func (*Sandbox) Outside(path string) string { return path }

// Entry gives what a keeper needs to start a command inside.
func (*Sandbox) Entry(_ ...int) (plan string, files []int, err error) {
	return "", nil, ErrUnsupported
}

// Inside is a keeper's way into a sandbox, for one command.
type Inside struct{}

// Enter takes an Entry. The caller has made dir its working directory, and closes all descriptors.
func Enter(_ string, _ []int, _ int) (*Inside, error) { return nil, ErrUnsupported }

// Stat says whether a command would find anything at path, and whether that is a folder.
func (*Inside) Stat(string) (isDir bool, err error) { return false, ErrUnsupported }

// Start is launch.Start, in the sandbox.
func (*Inside) Start(*launch.Command) (int, error) { return 0, ErrUnsupported }

// Close frees what Enter opened.
func (*Inside) Close() {}
