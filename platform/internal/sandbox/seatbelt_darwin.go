package sandbox

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/seatbelt"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

const bySeatbelt = "seatbelt"

// confinement is macOS's part of a Sandbox. A profile is written for each command.
type confinement struct{ closed atomic.Bool }

// Probe is quick.
func Probe() Support {
	if err := xnu.Load(); err != nil {
		return Support{Mechanism: byNothing, Reason: err.Error()}
	}
	if !xnu.HasSeatbelt() {
		return Support{Mechanism: byNothing, Reason: "this macOS has no sandbox_init_with_parameters"}
	}
	if rights, _ := xnu.RightsOf(os.Getpid()); rights.Sandbox == 1 {
		return Support{Mechanism: byNothing, Reason: "this process is in a Seatbelt sandbox already, and macOS allows no second one"}
	}
	return Support{Mechanism: bySeatbelt, Reason: "it has no loopback of its own, and tests itself before each command"}
}

// choose picks the mechanism, once the policy is known and before anything is made.
func (s *Sandbox) choose(*Sandbox) error {
	if support := Probe(); support.Mechanism == byNothing {
		return unsupported("%s", support.Reason)
	}
	if s.policy.require == byNamespaces {
		return unsupported("require is %q, which macOS lacks", byNamespaces)
	}
	s.policy.git = true
	return nil
}

// prepare finishes Open, once the private folders are there.
func (s *Sandbox) prepare() error {
	_, _, err := s.Entry()
	return err
}

// release undoes as much of choose and prepare as was done.
func (s *Sandbox) release() { s.closed.Store(true) }

// alsoWritable names the host's trees that the mechanism has to leave open.
func (*Sandbox) alsoWritable() []string { return nil }

// alsoProtected names what the mechanism protects by itself in these writable trees.
func (*Sandbox) alsoProtected(write []string) []string {
	if !slices.ContainsFunc(write, func(tree string) bool { return unix.Access(tree+"/.git", unix.F_OK) == nil }) {
		return nil
	}
	return []string{".git/hooks", ".git/config"}
}

// Mechanism names what enforces it.
func (*Sandbox) Mechanism() string { return bySeatbelt }

// Outside gives the host's path for one that a command sees. They are the same here.
func (*Sandbox) Outside(path string) (string, error) { return path, nil }

// Entry gives what a keeper needs to start a command that has the given descriptors.
func (s *Sandbox) Entry(given ...int) (encoded string, files []int, err error) {
	if s.closed.Load() {
		return "", nil, errClosed
	}
	// The self-test needs a folder that stays closed, whatever is granted above it.
	closed := fence{path: s.private.base, most: readable, key: systemKey}
	seen := new(survey)
	l, err := s.policy.layOut(seen, additions{fences: []fence{closed}})
	if err != nil {
		return "", nil, err
	}
	rules := seatbelt.Rules{Network: s.policy.network, UnixSockets: s.policy.unixSockets, Zones: s.missingFences(seen), Fixed: l.pins()}
	accesses := map[access]seatbelt.Access{unreadable: seatbelt.Unreadable, readable: seatbelt.Readable, writable: seatbelt.Writable}
	for _, z := range l.zones {
		if spelled := spelling(z.path); spelled != z.path {
			// The layout has compared it with the others under the wrong name.
			return "", nil, &RuleError{printable(z.path), "is spelled " + printable(spelled) + " on the disk"}
		}
		rules.Zones = append(rules.Zones, seatbelt.Zone{Path: z.path, Access: accesses[z.access], Shared: !s.policy.ownsSockets(z.path)})
	}
	for _, fd := range given {
		if path := xnu.PathOf(fd); strings.HasPrefix(path, "/dev/ttys") && !slices.Contains(rules.Terminals, path) {
			rules.Terminals = append(rules.Terminals, path)
		}
	}
	plan := seatbelt.Plan{Closed: s.private.base, Open: s.private.tmp(), Network: s.policy.network}
	plan.Profile, plan.Parameters = rules.Profile()
	return strings.Join(plan.Texts(), "\x00"), nil, nil
}

// missingFences are for what may appear while a job runs. A layout has only what
// exists, but Seatbelt goes by names. No grant lies in them, since a grant must exist.
func (s *Sandbox) missingFences(seen *survey) (zones []seatbelt.Zone) {
	add := func(path string, access seatbelt.Access) {
		if target, _, err := seen.resolve(path); err != nil {
			zones = append(zones, seatbelt.Zone{Path: target, Access: access})
		}
	}
	for _, store := range s.policy.outermost().stores {
		add(store, seatbelt.Unreadable)
	}
	for p := s.policy; p != nil; p = p.outer {
		for _, path := range p.hide {
			add(path, seatbelt.Unreadable)
		}
		for _, tree := range p.write {
			// It would send git to other hooks and another configuration.
			if seen.look(tree + "/.git").isDir() {
				add(tree+"/.git/commondir", seatbelt.Unreadable)
			}
		}
	}
	return zones
}

// spelling gives a path as Seatbelt will see it. The file system takes other
// cases and other forms of an accent for the same name.
func spelling(path string) string {
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_SYMLINK|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(fd)
	// Race: a folder on the way may have become a link since the survey, and a
	// file may have another name. Either would move the rule.
	if spelled := xnu.PathOf(fd); seatbelt.SameName(spelled, path) {
		return spelled
	}
	return path
}

// Inside is a keeper's way into a sandbox, for one command.
type Inside struct{ plan []string }

// Enter takes an Entry. The caller has made dir its working directory, and closes all descriptors.
func Enter(encoded string, _ []int, _ int) (*Inside, error) {
	return &Inside{plan: strings.Split(encoded, "\x00")}, nil
}

// Stat says whether a command would find anything at path, and whether that is a folder.
func (*Inside) Stat(path string) (isDir bool, err error) {
	seen, err := os.Stat(path)
	return err == nil && seen.IsDir(), err
}

// Start is launch.Start, in the sandbox.
func (in *Inside) Start(outside *launch.Command) (int, error) {
	cmd := *outside
	cmd.Seatbelt = in.plan
	return launch.Start(&cmd)
}

// Close has nothing to free.
func (*Inside) Close() {}
