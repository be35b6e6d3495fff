package main

import (
	"strings"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
)

type logArguments struct {
	scope
	Revision string `json:"revision,omitzero" description:"Where to start, or a range such as main..HEAD. By default, HEAD."`
	Limit    *int   `json:"limit" description:"The most commits to list, from 1 to 200. By default, 20."`
}

type logResult struct {
	Commits []commit `json:"commits"`
	// Truncated says that there are more commits.
	Truncated bool `json:"truncated"`
}

type commit struct {
	Hash    string   `json:"hash"`
	Parents []string `json:"parents"`
	Author  string   `json:"author"`
	Email   string   `json:"email"`
	Date    string   `json:"date"`
	Subject string   `json:"subject"`
	Body    string   `json:"body"`
}

const fieldsOfCommit = 7

// The count is fixed, so that the policy can name every option.
var logCommand = []string{
	"log", "--max-count=201", "-z", "--no-show-signature", "--encoding=UTF-8",
	"--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%s%x00%b",
}

func log(in logArguments) (result logResult, err error) {
	limit := 20
	if in.Limit != nil {
		limit = *in.Limit
	}
	if limit < 1 || limit > 200 {
		return result, pinfold.BadArguments("limit must be from 1 to 200")
	}
	if err := in.checkWorkTree(); err != nil {
		return result, err
	}
	operands, err := in.operands(in.Revision)
	if err != nil {
		return result, err
	}
	output, truncated, err := in.git(append(logCommand, operands...)...)
	if err != nil {
		if unborn, _ := in.isUnborn(); unborn && in.Revision == "" {
			return result, nil
		}
		return result, err
	}
	r := records{output}
	for len(result.Commits) < limit && r.has(fieldsOfCommit) {
		result.Commits = append(result.Commits, commit{
			r.next(), strings.Fields(r.next()), r.next(), r.next(), r.next(), r.next(), strings.TrimRight(r.next(), "\n"),
		})
	}
	result.Truncated = truncated || r.more()
	return result, nil
}
