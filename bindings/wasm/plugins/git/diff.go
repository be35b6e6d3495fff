package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
)

type diffArguments struct {
	scope
	Staged bool   `json:"staged,omitzero" description:"Show what is staged, in place of the work tree."`
	From   string `json:"from,omitzero" description:"The revision to compare with."`
	To     string `json:"to,omitzero" description:"A second revision, in place of the work tree. It needs from."`
}

type diffResult struct {
	Files     []diffFile `json:"files"`
	Patch     string     `json:"patch"`
	Truncated bool       `json:"truncated"`
}

type diffFile struct {
	Path      string `json:"path"`
	OldPath   string `json:"old_path,omitzero"`
	Status    string `json:"status"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	Binary    bool   `json:"binary,omitzero"`
}

var (
	diffOptions = []string{"-z", "-M", "--ita-invisible-in-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"}
	// Git calls a file modified for a new timestamp too, and such files could fill
	// the output. So it is asked only for the other changes, and the counts tell the rest.
	statusFormat = []string{"--name-status", "--diff-filter=m"}
	patchFormat  = []string{"--numstat", "-p"}
)

// diff uses the plumbing, because git diff itself, given two paths outside the
// repository, shows any two files.
func diff(in diffArguments) (result diffResult, err error) {
	if err := in.checkWorkTree(); err != nil {
		return result, err
	}
	for _, revision := range []string{in.From, in.To} {
		if isRange(revision) {
			return result, pinfold.BadArguments(strconv.Quote(revision) + " is a range: give its two ends as from and to")
		}
	}
	var command []string
	switch {
	case in.To != "" && (in.From == "" || in.Staged):
		return result, pinfold.BadArguments("to needs from, and doesn't go with staged")
	case in.To != "":
		command = []string{"diff-tree", "-r"}
	case in.Staged:
		command = []string{"diff-index", "--cached"}
		if in.From == "" {
			in.From, err = in.headOrEmptyTree()
		}
	case in.From != "":
		command, err = []string{"diff-index"}, in.refuseFilters()
	default:
		command, err = []string{"diff-files", "--ours"}, in.refuseFilters() // one side of a conflict
	}
	if err != nil {
		return result, err
	}
	operands, err := in.operands(in.From, in.To)
	if err != nil {
		return result, err
	}
	// A cut here loses nothing, since the counts of the same files are longer.
	statuses, _, err := in.git(slices.Concat(command, diffOptions, statusFormat, operands)...)
	if err != nil {
		return result, err
	}
	output, truncated, err := in.git(slices.Concat(command, diffOptions, patchFormat, operands)...)
	if err != nil {
		return result, err
	}
	result = parseDiff(output, parseStatuses(statuses))
	result.Truncated = truncated
	return result, nil
}

// isRange knows the forms in gitrevisions(7), which the plumbing would misread.
func isRange(revision string) bool {
	return strings.HasPrefix(revision, "^") ||
		slices.ContainsFunc([]string{"..", "^!", "^@", "^-"}, func(mark string) bool { return strings.Contains(revision, mark) })
}

// isUnborn reports a repository that has no commit yet.
func (s scope) isUnborn() (bool, error) {
	result, err := s.run("rev-parse", "--verify", "--quiet", "HEAD")
	return err == nil && result.ExitCode != nil && *result.ExitCode == 1, err
}

func (s scope) headOrEmptyTree() (string, error) {
	if unborn, err := s.isUnborn(); !unborn {
		return "HEAD", err
	}
	tree, _, err := s.git("hash-object", "-t", "tree", "--stdin")
	return strings.TrimSpace(tree), err
}

// parseStatuses gives each path's kind of change.
func parseStatuses(output string) map[string]string {
	statuses := map[string]string{}
	for r := (records{output}); r.has(2); {
		letter := r.next()[0]
		if letter == 'R' || letter == 'C' {
			r.next()
		}
		if path := r.next(); statuses[path] == "" { // an unmerged file comes twice
			statuses[path] = changeName(letter)
		}
	}
	return statuses
}

// parseDiff reads the counts, an empty field and the patch.
func parseDiff(output string, statuses map[string]string) (result diffResult) {
	r := records{output}
	for r.more() {
		counts := strings.SplitN(r.next(), "\t", 3)
		if len(counts) < 3 {
			result.Patch = r.rest
			break
		}
		file := diffFile{Path: counts[2], Binary: counts[0] == "-"}
		if file.Path == "" {
			if !r.has(2) {
				break
			}
			file.OldPath, file.Path = r.next(), r.next()
		}
		file.Status = cmp.Or(statuses[file.Path], changeName('M'))
		file.Additions, _ = strconv.Atoi(counts[0]) // "-" is zero
		file.Deletions, _ = strconv.Atoi(counts[1])
		if last := len(result.Files) - 1; last >= 0 && result.Files[last].Path == file.Path {
			result.Files = result.Files[:last]
		}
		result.Files = append(result.Files, file)
	}
	return result
}
