//go:build linux || darwin

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// policy is Rules, checked, with absolute paths.
type policy struct {
	// outer is the policy that this one tightens.
	outer *policy
	// These grant, so their links were followed once and for all. A nil write is
	// outer's, and a nil read is everything.
	write, read, show []string
	// namedWrite is false for the default.
	namedWrite bool
	// private are the sandbox's own writable folders, which are made in temporary.
	private   []string
	temporary string
	// shared are the folders where the user's other programs keep their sockets.
	shared []string
	// These forbid, so their links are followed anew for each layout.
	hide, protect, stores []string

	network, unixSockets bool
	require              string
	// git says that the mechanism protects the hooks and the configuration of each writable tree's repository.
	git bool
}

// stores are the usual places of keys and tokens, in the home folder.
var stores = [...]string{
	".ssh", ".gnupg", ".netrc", ".pgpass", ".password-store", ".local/share/keyrings", "Library/Keychains",
	".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
	".aws", ".azure", ".config/gcloud", ".kube", ".docker/config.json", ".vault-token", ".terraform.d/credentials.tfrc.json",
	".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".cache/huggingface/token", ".claude/.credentials.json", ".codex/auth.json",
}

func newPolicy(rules Rules, outer *policy) (*policy, error) {
	if rules.Require != "" && rules.Require != byNamespaces {
		return nil, &RuleError{"require", fmt.Sprintf("must be %q, not %q", byNamespaces, rules.Require)}
	}
	account := homeInPasswd()
	rules.Home = cmp.Or(rules.Home, account)
	p := &policy{outer: outer, namedWrite: rules.Write != nil, require: rules.Require}
	if outer == nil && rules.Write == nil {
		rules.Write = []string{rules.Dir}
	}
	paths := pathReader{Rules: rules, survey: new(survey)}
	p.write, p.read = paths.granted("write", rules.Write), paths.granted("read", rules.Read)
	p.hide, p.protect = paths.forbidden("hide", rules.Hide), paths.forbidden("protect", rules.Protect)
	if paths.err != nil {
		return nil, paths.err
	}
	if outer != nil {
		p.network, p.unixSockets, p.private = outer.network, outer.unixSockets, outer.private
		if p.require == "" {
			p.require = outer.require
		}
	}
	if rules.Network != nil {
		p.network = *rules.Network
	}
	if rules.UnixSockets != nil {
		p.unixSockets = *rules.UnixSockets
	}
	if outer != nil {
		return p, cmp.Or(paths.checkLinks(p), p.checkTighter(paths.survey))
	}

	for _, dir := range slices.Concat([]string{rules.Dir}, rules.Show, toolsInTmp(rules.Path)) {
		path, by, err := paths.survey.resolve(dir)
		if err == nil && !slices.ContainsFunc(by.links, func(link step) bool { return paths.couldAim(p, link.path) }) {
			p.show = append(p.show, path)
		}
	}
	// A host that has pointed HOME elsewhere still has its keys in the account's.
	homes := slices.DeleteFunc(slices.Compact([]string{rules.Home, account}), func(home string) bool { return !strings.HasPrefix(home, "/") })
	for _, home := range homes {
		for _, store := range stores {
			p.stores = append(p.stores, home+"/"+store)
		}
	}
	temporary, _ := filepath.Abs(privateParent()) // a failure shows as an empty path
	p.temporary = paths.granted("TMPDIR", []string{temporary})[0]
	for _, folder := range append(homes, p.temporary, "/tmp", "/var/tmp", "/dev/shm", "/run/user/"+strconv.Itoa(os.Geteuid())) {
		target, _, _ := paths.survey.resolve(folder) // or where it would be
		p.shared = append(p.shared, target)
	}
	return p, cmp.Or(paths.err, paths.checkLinks(p))
}

// ownsSockets says whether the sockets at path count as inside. Writing to /tmp must not open the way to tmux.
func (p *policy) ownsSockets(path string) bool {
	p = p.outermost()
	return slices.ContainsFunc(slices.Concat(p.write, p.private), func(tree string) bool {
		return beneath(path, tree) && !p.isShared(tree)
	})
}

func (p *policy) isShared(tree string) bool {
	return slices.ContainsFunc(p.outermost().shared, func(folder string) bool { return beneath(folder, tree) })
}

// toolsInTmp finds virtual environments and the like. If they were hidden, a
// name in PATH would mean another program inside than outside.
func toolsInTmp(path string) (trees []string) {
	for _, dir := range filepath.SplitList(path) {
		if dir = filepath.Clean(dir); filepath.Base(dir) == "bin" && dir != "/tmp/bin" {
			dir = filepath.Dir(dir) // its libraries lie beside it
		}
		if strings.HasPrefix(dir, "/tmp/") {
			trees = append(trees, dir)
		}
	}
	return trees
}

func (p *policy) checkTighter(s *survey) error {
	const loosens = "can't loosen the sandbox that it is in, which doesn't allow "
	switch {
	case p.network && !p.outer.network:
		return &RuleError{"network", loosens + "it"}
	case p.unixSockets && !p.outer.unixSockets:
		return &RuleError{"unix_sockets", loosens + "them"}
	}
	outer, err := p.outer.layOut(s, additions{})
	if err != nil {
		return err
	}
	for _, path := range p.write {
		if outer.at(path).access < writable {
			return &RuleError{"write", loosens + "writing to " + printable(path)}
		}
	}
	for _, path := range p.read {
		if outer.at(path).access < readable {
			return &RuleError{"read", loosens + "reading " + printable(path)}
		}
	}
	return nil
}

// writeTrees are its own, or those that it takes from the policy that it tightens.
func (p *policy) writeTrees() []string {
	if p.write == nil && p.outer != nil {
		return p.outer.writeTrees()
	}
	return p.write
}

func (p *policy) outermost() *policy {
	for p.outer != nil {
		p = p.outer
	}
	return p
}

// homeInPasswd gives the account's home folder. Package os/user would bring cgo into every program.
func homeInPasswd() string {
	const uid, home = 2, 5
	passwd, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) > home && fields[uid] == strconv.Itoa(os.Geteuid()) {
			return fields[home]
		}
	}
	return ""
}
