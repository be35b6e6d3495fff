package service

import (
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/tools"
)

// shellRequest returns nil for an op that is none of a Shell's.
func shellRequest(op string) protocol.Request {
	switch op {
	case "shell.open":
		return new(shellOpen)
	case "shell.cwd":
		return new(shellCwd)
	case "shell.tools":
		return new(shellTools)
	case "shell.call":
		return new(shellCall)
	}
	return nil
}

// heldShell is a Shell behind a handle, which serves as a Runner's too.
type heldShell struct {
	*tools.Set
	// release closes the files among its defaults.
	release func()
}

func (h heldShell) Close() error {
	defer h.release()
	return h.Set.Close()
}

type shellOpen struct {
	protocol.Envelope
	Spec *protocol.Spec `json:"spec"`
}

func (r *shellOpen) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	defaults, release, err := r.Spec.Open(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	held := heldShell{release: release}
	if held.Set, err = tools.Open(defaults, x.Caller); err != nil {
		release()
	} else if err = x.Hand(held); err != nil {
		held.Close()
	}
	return protocol.Answer{}, err
}

type onShell struct{ protocol.OnRunner }

func (r *onShell) find(x *protocol.Exchange) (heldShell, error) {
	return protocol.Lookup[heldShell](x.Session, "Shell", r.Runner)
}

type shellCwd struct{ onShell }

func (r *shellCwd) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	shell, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	return protocol.Answer{Body: [][]byte{[]byte(shell.Cwd())}}, nil
}

type shellTools struct{ onShell }

func (r *shellTools) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	shell, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	return protocol.Answer{OK: map[string]any{"tools": shell.Tools()}}, nil
}

type shellCall struct {
	onShell
	Tool string `json:"tool"`
}

func (r *shellCall) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	shell, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	rest, err := shell.Begin(x.Context, x.Caller, r.Tool, x.Body())
	if err != nil {
		return protocol.Answer{}, err
	}
	return protocol.Answer{Later: func() (protocol.Answer, error) {
		reply, err := rest()
		return protocol.Answer{OK: map[string]bool{"is_error": reply.IsError}, Body: [][]byte{[]byte(reply.Text)}}, err
	}}, nil
}
