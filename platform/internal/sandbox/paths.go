//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// pathReader checks the paths of Rules, and keeps the first fault.
type pathReader struct {
	Rules
	survey *survey
	linked []linkedGrant
	// former are the trees that write gave before a command put a link on the way, if one did.
	// A ".." after the link can have taken the tree away from it.
	former []string
	err    error
}

type linkedGrant struct{ key, link, target string }

// granted gives where the paths lead.
func (r *pathReader) granted(key string, paths []string) []string {
	found := slices.Clone(paths)
	for i, path := range paths {
		var by way
		_, found[i], by = r.find(key, path)
		for _, link := range by.links {
			r.linked = append(r.linked, linkedGrant{key, link.path, found[i]})
			if key == "write" {
				former, _, _ := r.survey.resolve(filepath.Join(link.path, link.rest))
				r.former = append(r.former, former)
			}
		}
	}
	return found
}

// forbidden gives the paths as they are, but absolute.
func (r *pathReader) forbidden(key string, paths []string) (found []string) {
	for _, path := range paths {
		absolute, target, by := r.find(key, path)
		found = append(found, absolute)
		// Mounts keep commands from changing the way, but nobody else.
		for _, turn := range by.turns() {
			if r.err == nil && slices.ContainsFunc(r.Exposed, func(tree string) bool { return beneath(filepath.Dir(turn), tree) }) {
				r.err = &RuleError{key, fmt.Sprintf("leads through %s, which could be replaced; name %s itself", printable(turn), printable(target))}
			}
		}
	}
	return found
}

func (r *pathReader) find(key, path string) (absolute, target string, by way) {
	switch {
	case strings.HasPrefix(path, "/"):
		absolute = path
	case (path == "~" || strings.HasPrefix(path, "~/")) && r.Home != "":
		absolute = r.Home + path[1:]
	default:
		absolute = r.Dir + "/" + path
	}
	// Cleaning takes ".." where the kernel may not.
	if !slices.Contains(strings.Split(absolute, "/"), "..") {
		absolute = filepath.Clean(absolute)
	}
	target, by, err := r.survey.resolve(absolute)
	if r.err == nil && path == "" {
		r.err = &RuleError{key, "has an empty path"}
	} else if r.err == nil && err != nil {
		r.err = badPath(key, absolute, err)
	}
	return absolute, target, by
}

// couldAim says whether an earlier command under the same rules could have made a link.
func (r *pathReader) couldAim(p *policy, link string) bool {
	shared, _, _ := r.survey.resolve("/dev/shm") // which is writable without namespaces
	return slices.ContainsFunc(slices.Concat(p.writeTrees(), p.private, r.Exposed, r.former, []string{shared}), func(tree string) bool { return beneath(link, tree) })
}

// checkLinks refuses such a link wherever it leads, since inside the writable trees too a grant can open a fence.
func (r *pathReader) checkLinks(p *policy) error {
	for _, grant := range r.linked {
		if r.couldAim(p, grant.link) {
			return &RuleError{grant.key, fmt.Sprintf("follows the link %s, which a command could have aimed; name %s itself",
				printable(grant.link), printable(grant.target))}
		}
	}
	return nil
}

func badPath(key, path string, err error) error {
	if errors.Is(err, unix.ENOENT) {
		return &RuleError{key, "names " + printable(path) + ", which doesn't exist"}
	}
	return &RuleError{key, "names " + printable(path) + ", which can't be reached: " + err.Error()}
}
