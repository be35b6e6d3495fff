package conformance

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// A driver is one way into pinfold.
type driver struct {
	name string
	// prepare builds what open needs, into the build folder's tests/.
	prepare func() error
	open    func(*launch) (host, error)
	env     []string
	// lacks lists the features that the interface has no way to express, as
	// patterns. See testCase.features.
	lacks []string
	// cancelRaises says that a cancelled run gives an error and no result.
	cancelRaises bool
	// hasPolicy says that an invalid value may be denied instead, as any is that
	// an allow-list doesn't have.
	hasPolicy bool
	// speaksOnStderr says that the host may write there.
	speaksOnStderr bool
	// setting, if set, changes each run and start. Only the containment cases run then.
	setting func(s *session, request object)
	// startUp is added to every upper bound on time.
	startUp time.Duration
}

var (
	inProcess     = []string{"PINFOLD_TRANSPORT=library"}
	throughServer = []string{"PINFOLD_TRANSPORT=stdio"}
	serveLacks    = []string{"host.*", "check", "stdin=inherit", "stdout=inherit", "descriptors"}
	// Node raises its own limit on descriptors as it starts.
	runSyncLacks = []string{"start", "cancel", "concurrency", "own-limits", "shell.call"}
)

var drivers = []*driver{
	{
		name: "go",
		prepare: func() error {
			_, err := programs.Build("go-driver", "./tests/conformance/drivers/go")
			return err
		},
		open:  func(l *launch) (host, error) { return overSocket(l, l.built("tests/go-driver")) },
		lacks: []string{"host.umask", "check", "unread"},
	},
	{name: "serve", open: overServe, lacks: serveLacks},
	{name: "on-a-terminal", open: overServe, setting: onATerminal, lacks: append([]string{"no-hangup"}, serveLacks...)},
	{name: "in-a-shell", open: overServe, setting: inAShell, lacks: serveLacks},
	{
		name:    "c",
		prepare: programs.BuildCDriver,
		open:    func(l *launch) (host, error) { return overSocket(l, l.built("tests/c-driver")) },
		lacks:   []string{"host.*", "check"},
	},
	{name: "python", open: overPython("blocking.py"), env: inProcess, cancelRaises: true, lacks: []string{"cancel-of-any-call"}},
	{name: "python-stdio", open: overPython("blocking.py"), env: throughServer, cancelRaises: true, lacks: []string{"cancel-of-any-call"}},
	{name: "asyncio", open: overPython("awaiting.py"), env: inProcess, cancelRaises: true},
	{name: "asyncio-stdio", open: overPython("awaiting.py"), env: throughServer, cancelRaises: true},
	{name: "node", open: overNode("run"), env: inProcess, lacks: []string{"own-limits"}},
	{name: "node-stdio", open: overNode("run"), env: throughServer, lacks: []string{"own-limits"}},
	{name: "node-sync", open: overNode("runSync"), env: inProcess, lacks: runSyncLacks},
	{name: "node-sync-stdio", open: overNode("runSync"), env: throughServer, lacks: runSyncLacks},
	{
		name: "cli",
		open: overCLI,
		lacks: slices.Concat([]string{
			"start", "runner.*", "shell.*", "descriptors", "render", "host.*", "holdings", "ping", "close_host", "signal_host", "check", "cancel-of-any-call", "extra_pipes", "live",
			"on_leftovers=keep", "nul", "huge-argument", "typed-values", "*=Infinity", "stdout=inherit",
		}, onWindows("cancel")),
		speaksOnStderr: true,
		startUp:        200 * time.Millisecond,
	},
	{
		name:    "wasm",
		prepare: buildGuest,
		open:    overPlugin,
		lacks: []string{
			// No policy grants these.
			"runner.*", "shell.*", "descriptors", "*=inherit", "spill", "on_leftovers=release", "keeper_path", "choice-of-shell", "any-program",
			// An instance makes one request at a time.
			"concurrency", "host.*", "check",
		},
		cancelRaises: true,
		hasPolicy:    true,
	},
}

func (d *driver) canRun(c *testCase, user string) bool {
	if slices.Equal(d.env, throughServer) && slices.Contains(c.Needs, "descriptors") {
		return false
	}
	chosen, _ := path.Match(cmp.Or(c.Through, "*/*"), d.name+"/"+user)
	if d.setting != nil && (user != "user" || !strings.HasPrefix(c.Name, "containment/")) {
		return false
	}
	return chosen && !slices.ContainsFunc(c.features(), func(feature string) bool {
		return slices.ContainsFunc(d.lacks, func(pattern string) bool {
			lacked, _ := path.Match(pattern, feature)
			return lacked
		})
	})
}

func onWindows(features ...string) []string {
	if runtime.GOOS == "windows" {
		return features
	}
	return nil
}

// prepareOtherKeeper links a pinfold that claims another version.
func prepareOtherKeeper() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	_, err := programs.Build("other-version", "-ldflags=-s -w -X github.com/pinfold-dev/pinfold/internal/version.Number=99.0.0", "./cmd/pinfold")
	return err
}
