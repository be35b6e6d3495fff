// Package seatbelt writes the profiles of macOS's sandbox, and tries them out. It
// calls nothing that only macOS has, so its tests run on Linux too.
package seatbelt

import (
	"cmp"
	_ "embed" // for the fixed rules
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Mark is a parameter that the launcher adds: the allowed name that lineage.Mark gives.
const Mark = "MARK"

var (
	//go:embed base.sb
	baseRules string
	//go:embed devices.sb
	deviceRules string
	//go:embed network.sb
	networkRules string
)

// Access is what a command may do in a zone.
type Access int

// The accesses, each with all before it.
const (
	Unreadable Access = iota
	Readable
	Writable
)

// Zone is a tree with one access, but for the zones in it.
type Zone struct {
	Path   string
	Access Access
	// Shared says that programs outside keep their sockets there.
	Shared bool
}

// Rules are what a profile allows. Paths are spelled as the kernel does, with no link in them.
type Rules struct {
	// Zones has the root among them.
	Zones []Zone
	// Fixed can't be renamed or removed, nor can a folder above. Seatbelt goes by
	// paths, so a tree that moved would leave its rule behind.
	Fixed []string
	// Terminals are those that the command is given.
	Terminals            []string
	Network, UnixSockets bool
}

// Profile gives the text, and the names and values of its parameters in turn.
// A path is only ever such a value, so that no name of a file can become a rule.
//
// Of the rules for one operation the last that matches wins. A rule for a
// narrower operation wins over all of those.
func (r *Rules) Profile() (text string, parameters []string) {
	var p profile
	p.WriteString(baseRules)
	// Each after those around it. Two spellings may have come to one path, and then the least wins.
	zones := slices.SortedFunc(slices.Values(r.Zones), func(a, b Zone) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(b.Access, a.Access))
	})
	for _, z := range zones {
		tree := "(subpath " + p.parameter(z.Path) + ")"
		p.rule(z.Access >= Readable, "file-read*", tree)
		p.rule(z.Access == Writable, "file-write*", tree)
		p.rule(z.Access == Writable, "network-bind network-inbound", "(local unix-socket "+tree+")")
		p.rule(z.Access == Writable && !z.Shared, "network-outbound", "(remote unix-socket "+tree+")")
		if z.Path == "/" {
			// Among the devices are the user's other terminals.
			p.rule(false, "file-read* file-write*", `(subpath "/dev")`)
		}
	}
	for _, terminal := range r.Terminals {
		p.rule(true, "file-read* file-write* file-ioctl", "(literal "+p.parameter(terminal)+")")
	}
	p.WriteString(deviceRules)
	for _, fixed := range withAncestors(r.Fixed) {
		p.rule(false, "file-write-unlink", "(literal "+p.parameter(fixed)+")")
	}
	if r.UnixSockets {
		p.rule(true, "network-outbound", "(remote unix-socket)")
	}
	if r.Network {
		p.WriteString(networkRules)
	}
	return p.String(), p.parameters
}

func withAncestors(paths []string) []string {
	all := map[string]bool{}
	for _, p := range paths {
		for ; len(p) > 1; p = path.Dir(p) {
			all[p] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

type profile struct {
	strings.Builder
	parameters []string
}

// parameter gives the expression that stands for value.
func (p *profile) parameter(value string) string {
	name := "PATH_" + strconv.Itoa(len(p.parameters)/2)
	p.parameters = append(p.parameters, name, value)
	return `(param "` + name + `")`
}

func (p *profile) rule(allow bool, operations, filter string) {
	verdict := "deny"
	if allow {
		verdict = "allow"
	}
	fmt.Fprintf(p, "(%s %s %s)\n", verdict, operations, filter)
}
