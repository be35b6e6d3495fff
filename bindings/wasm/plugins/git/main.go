// The git plugin gives status, diff and log as JSON. It uses no shell, and no
// argument of a tool can make git run a program or write a file.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
)

func init() {
	pinfold.Concurrent()
	pinfold.Tool("status", "Show the branch, and the files that are changed, staged or untracked.", status)
	pinfold.Tool("diff", "Show the changed files and the patch. By default, the changes that are not staged.", diff)
	pinfold.Tool("log", "List commits, newest first.", log)
}

func main() {}

// scope is the arguments that every tool has.
type scope struct {
	Cwd   string   `json:"cwd,omitzero" description:"A directory in the repository. By default, the current one."`
	Paths []string `json:"paths,omitzero" description:"Look only at these files and folders."`
}

// inert keeps git from writing the index, and from running what a repository's
// configuration names. policy.json repeats each command line, and ends it where
// git stops reading options.
var inert = []string{
	"git", "--no-optional-locks", "--literal-pathspecs",
	"-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "safe.bareRepository=explicit",
}

func (s scope) run(arguments ...string) (*pinfold.Result, error) {
	return pinfold.Run(pinfold.Spec{
		Argv: slices.Concat(inert, arguments), Cwd: s.Cwd, Encoding: "bytes", Truncate: "head",
		Env: map[string]*string{"GIT_NO_LAZY_FETCH": new("1")},
	})
}

// git runs a command that must succeed, and returns its output.
func (s scope) git(arguments ...string) (output string, truncated bool, err error) {
	result, err := s.run(arguments...)
	if err != nil {
		return "", false, err
	}
	if !result.OK {
		if message := strings.TrimSpace(result.Stderr); message != "" {
			return "", false, fmt.Errorf("git %s: %s", arguments[0], message)
		}
		return "", false, fmt.Errorf("git %s failed: %s", arguments[0], result.Outcome)
	}
	return result.Stdout, result.Truncated, nil
}

// operands ends a command line, so that nothing in it can be read as an option.
func (s scope) operands(revisions ...string) ([]string, error) {
	revisions = slices.DeleteFunc(revisions, func(revision string) bool { return revision == "" })
	for _, revision := range revisions {
		if strings.HasPrefix(revision, "-") {
			return nil, pinfold.BadArguments(fmt.Sprintf("%q is not a revision", revision))
		}
	}
	return slices.Concat([]string{"--end-of-options"}, revisions, []string{"--"}, s.Paths), nil
}

// checkWorkTree refuses a work tree that exec.cwd doesn't cover, as one that
// core.worktree has moved. Only the host knows the grant, so it is asked to
// start a command there.
func (s scope) checkWorkTree() error {
	locate := []string{"rev-parse", "--is-inside-work-tree", "--show-toplevel"}
	output, _, err := s.git(locate...)
	if err != nil {
		return err
	}
	inside, top, _ := strings.Cut(strings.TrimSuffix(output, "\n"), "\n")
	if inside != "true" || top == "" {
		return fmt.Errorf("the repository's work tree is elsewhere, in %s", top)
	}
	if _, err := (scope{Cwd: top}).run(locate...); err != nil {
		return fmt.Errorf("%w; that is the repository's work tree", err)
	}
	return nil
}

// refuseFilters comes before git reads the work tree. No option turns filters
// off, and an unpacked repository may bring its own.
func (s scope) refuseFilters() error {
	output, truncated, err := s.git("config", "--list", "--name-only", "--show-scope", "-z")
	if err != nil {
		return err
	}
	for r := (records{output}); r.more(); {
		origin, name := r.next(), r.next()
		if (origin == "local" || origin == "worktree") && strings.HasPrefix(name, "filter.") {
			return fmt.Errorf("the repository sets %s, which would run a program", name)
		}
	}
	if truncated {
		return errors.New("the repository's configuration is too long to check")
	}
	return nil
}

// records reads fields that end with NUL. One that a cut left open is not read.
type records struct{ rest string }

func (r *records) more() bool { return r.has(1) }

func (r *records) has(fields int) bool {
	rest := r.rest
	for range fields {
		var found bool
		if _, rest, found = strings.Cut(rest, "\x00"); !found {
			return false
		}
	}
	return true
}

func (r *records) next() (field string) {
	if r.more() {
		field, r.rest, _ = strings.Cut(r.rest, "\x00")
	}
	return field
}

// changeName spells out one of git's status letters.
func changeName(letter byte) string {
	return map[byte]string{
		'M': "modified", 'T': "type_changed", 'A': "added", 'D': "deleted",
		'R': "renamed", 'C': "copied", 'U': "unmerged",
	}[letter]
}
