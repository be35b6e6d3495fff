package main

import (
	"fmt"
	"strings"
)

type statusResult struct {
	// Branch is empty if HEAD is detached, and Commit before the first one.
	Branch    string       `json:"branch"`
	Commit    string       `json:"commit"`
	Upstream  string       `json:"upstream,omitzero"`
	Ahead     int          `json:"ahead"`
	Behind    int          `json:"behind"`
	Files     []statusFile `json:"files"`
	Truncated bool         `json:"truncated"`
}

type statusFile struct {
	Path       string `json:"path"`
	OldPath    string `json:"old_path,omitzero"`
	Staged     string `json:"staged,omitzero"`
	Unstaged   string `json:"unstaged,omitzero"`
	Untracked  bool   `json:"untracked,omitzero"`
	Conflicted bool   `json:"conflicted,omitzero"`
}

func status(in scope) (result statusResult, err error) {
	if err := in.checkWorkTree(); err != nil {
		return result, err
	}
	if err := in.refuseFilters(); err != nil {
		return result, err
	}
	command := []string{"status", "--porcelain=v2", "--branch", "-z", "--untracked-files=normal", "--ignore-submodules=dirty", "--"}
	output, truncated, err := in.git(append(command, in.Paths...)...)
	if err != nil {
		return result, err
	}
	result.Truncated = truncated
	for r := (records{output}); r.more(); {
		kind, entry, _ := strings.Cut(r.next(), " ")
		// The path may hold spaces, so it is whatever follows the other fields.
		tracked := func(fieldsBefore int) statusFile {
			path := strings.SplitN(entry, " ", fieldsBefore+1)[fieldsBefore]
			return statusFile{Path: path, Staged: changeName(entry[0]), Unstaged: changeName(entry[1])}
		}
		switch kind {
		case "#":
			result.readHeader(entry)
		case "1":
			result.Files = append(result.Files, tracked(7))
		case "2":
			file := tracked(8)
			file.OldPath = r.next()
			result.Files = append(result.Files, file)
		case "u":
			result.Files = append(result.Files, statusFile{Path: tracked(9).Path, Conflicted: true})
		case "?":
			result.Files = append(result.Files, statusFile{Path: entry, Untracked: true})
		}
	}
	return result, nil
}

func (s *statusResult) readHeader(header string) {
	switch name, value, _ := strings.Cut(header, " "); {
	case name == "branch.oid" && value != "(initial)":
		s.Commit = value
	case name == "branch.head" && value != "(detached)":
		s.Branch = value
	case name == "branch.upstream":
		s.Upstream = value
	case name == "branch.ab":
		_, _ = fmt.Sscanf(value, "+%d -%d", &s.Ahead, &s.Behind) // "+? -?" leaves zeros
	}
}
