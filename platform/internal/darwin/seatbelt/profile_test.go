package seatbelt

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var pathRule = regexp.MustCompile(`(?m)^\((allow|deny) ([a-z* -]+) .*\((subpath|literal) (?:\(param "(PATH_\d+)"\)|"(/dev)")\)+$`)

// allows reads the generated rules as Seatbelt is known to: the last that matches wins.
func allows(r Rules, operation, path string) (allowed, ruled bool) {
	text, parameters := r.Profile()
	for _, rule := range pathRule.FindAllStringSubmatch(text, -1) {
		named := rule[5]
		if named == "" {
			named = parameters[slices.Index(parameters, rule[4])+1]
		}
		inside := rule[3] == "subpath" && strings.HasPrefix(path, strings.TrimSuffix(named, "/")+"/")
		if slices.Contains(strings.Fields(rule[2]), operation) && (path == named || inside) {
			allowed, ruled = rule[1] == "allow", true
		}
	}
	return allowed, ruled
}

var project = Rules{
	Zones: []Zone{
		{Path: "/u/app/.git/hooks", Access: Readable}, {Path: "/u/app", Access: Writable}, {Path: "/u/app-old", Access: Unreadable}, {Path: "/", Access: Readable},
		{Path: "/u/.ssh", Access: Unreadable}, {Path: "/u/.ssh/known_hosts", Access: Readable}, {Path: "/u/twice", Access: Unreadable}, {Path: "/u/twice", Access: Writable},
	},
	Fixed:     []string{"/u/app/.git/hooks"},
	Terminals: []string{"/dev/ttys003"},
}

func TestTheDeepestZoneDecides(t *testing.T) {
	for path, access := range map[string]Access{
		"/etc/hosts": Readable, "/u/app/main.go": Writable, "/u/app/.git/index": Writable, "/u/app/.git/hooks/pre-commit": Readable,
		"/u/apple": Readable, "/u/app-old/x": Unreadable, "/u/.ssh/id": Unreadable, "/u/.ssh/known_hosts": Readable,
		"/u/twice/x": Unreadable, "/dev/ttys003": Writable, "/dev/ttys004": Unreadable,
	} {
		reads, _ := allows(project, "file-read*", path)
		writes, _ := allows(project, "file-write*", path)
		require.Equal(t, []bool{access >= Readable, access == Writable}, []bool{reads, writes}, path)
	}
}

func TestNoFolderAboveAFenceCanBeMoved(t *testing.T) {
	for path, fixed := range map[string]bool{"/u/app": true, "/u/app/.git": true, "/u/app/.git/hooks": true, "/u/app/.git/index": false} {
		allowed, ruled := allows(project, "file-write-unlink", path)
		require.Equal(t, fixed, ruled && !allowed, path)
	}
}

func TestSocketsAndTheNetworkAreClosedUnlessAsked(t *testing.T) {
	inside, _ := allows(project, "network-outbound", "/u/app/test.sock")
	outside, _ := allows(project, "network-outbound", "/private/var/run/docker.sock")
	require.True(t, inside)
	require.False(t, outside)
	shared, _ := allows(Rules{Zones: []Zone{{Path: "/private/tmp", Access: Writable, Shared: true}}}, "network-outbound", "/private/tmp/agent")
	require.False(t, shared)
	for _, r := range []Rules{{}, {Network: true}, {UnixSockets: true}} {
		text, _ := r.Profile()
		require.Equal(t, r.Network, strings.Contains(text, "(remote ip"))
		require.Equal(t, r.UnixSockets, strings.Contains(text, "(remote unix-socket)"))
	}
}

func TestAPathNeverGetsIntoTheText(t *testing.T) {
	const hostile = "/a\"))\n(allow default) ; \\ \xff"
	r := Rules{Zones: []Zone{{Path: "/", Access: Readable}, {Path: hostile, Access: Writable}}, Fixed: []string{hostile}, Terminals: []string{hostile}, Network: true}
	text, parameters := r.Profile()
	require.NotContains(t, text, "allow default")
	require.Contains(t, parameters, hostile)
	require.Equal(t, strings.Count(text, "("), strings.Count(text, ")"))
	for _, used := range regexp.MustCompile(`\(param "(\w+)"\)`).FindAllStringSubmatch(text, -1) {
		require.Contains(t, append(parameters, Mark), used[1])
	}
}

func TestAPlanArrivesAsGiven(t *testing.T) {
	sent := Plan{Closed: "/box", Open: "/box/tmp", Network: true}
	sent.Profile, sent.Parameters = project.Profile()
	got, err := ReadPlan(sent.Texts())
	require.NoError(t, err)
	require.Equal(t, sent, *got)
	_, err = ReadPlan([]string{"(version 1)(allow default)", "", "", "true"})
	require.Error(t, err)
}

func TestOnlyAnotherSpellingIsTheSameName(t *testing.T) {
	require.True(t, SameName("/Users/Zo\u00eb/App", "/users/zoe\u0308/app"))
	require.True(t, SameName("/Users/me", "/System/Volumes/Data/Users/me"))
	require.False(t, SameName("/Users/me/.ssh", "/Users/me/app/out"))
}
