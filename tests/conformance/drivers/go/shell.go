package main

import (
	"context"
	"sync"

	"github.com/pinfold-dev/pinfold/core"
)

var shells sync.Map

func answerForShell(ctx context.Context, spec core.Spec, r *request) (fields, []byte, error) {
	shell := held[*core.Shell](&shells, r.Runner)
	switch r.Op {
	case "shell.open":
		shell, err := core.NewShell(spec)
		if err == nil {
			shells.Store(r.ID, shell)
			runners.Store(r.ID, shell.Runner)
		}
		return nil, nil, err
	case "shell.cwd":
		return nil, []byte(shell.Cwd()), nil
	case "shell.tools":
		return fields{"tools": shell.Tools()}, nil, nil
	}
	reply, err := shell.Call(ctx, r.Tool, r.body)
	return nil, []byte(reply.Text), err
}
