package service

import (
	"errors"
	"os"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

// pluginRequest returns nil for an op that is none of a plugin's.
func pluginRequest(op string) protocol.Request {
	switch op {
	case "plugin.load":
		return new(pluginLoad)
	case "plugin.call":
		return new(pluginCall)
	case "plugin.audit":
		return new(pluginAudit)
	case "plugin.close":
		return new(pluginClose)
	}
	return nil
}

// heldPlugin is a plugin behind a handle.
type heldPlugin struct {
	*wasmhost.Plugin
	events  eventQueue
	calls   line
	closing atomic.Bool
}

type pluginLoad struct {
	protocol.Envelope
	Path       protocol.Path  `json:"path"`
	PolicyPath protocol.Path  `json:"policy_path"`
	Policy     jsontext.Value `json:"policy"`
	Audit      bool           `json:"audit"`
}

type onPlugin struct {
	protocol.Envelope
	Plugin uint64 `json:"plugin"`
}

func (r *pluginLoad) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	if r.Path == "" {
		return protocol.Answer{}, &protocol.Error{Kind: protocol.KindInvalid, Option: "path", Message: "path is missing"}
	}
	return fromCallingThread(x, func() (protocol.Answer, error) {
		policy, err := r.policy(x.Caller)
		if err != nil {
			return protocol.Answer{}, err
		}
		held, options := &heldPlugin{}, wasmhost.Options{Host: x.Caller}
		if r.Audit {
			options.Audit = held.events.add
		}
		module := string(r.Path)
		if !wasmhost.Ships(module) {
			module = x.Caller.Absolute(module)
		}
		if held.Plugin, err = wasmhost.LoadFile(x.Context, module, policy, options); err != nil {
			return protocol.Answer{}, err
		}
		if err := x.Hand(held); err != nil {
			held.Close()
			return protocol.Answer{}, err
		}
		return protocol.Answer{OK: map[string]any{"tools": held.Tools()}}, nil
	})
}

func (r *pluginLoad) policy(host wasmhost.Host) (*wasmhost.Policy, error) {
	hasObject := len(r.Policy) > 0 && r.Policy.Kind() != 'n'
	switch {
	case hasObject && r.PolicyPath != "":
		return nil, protocol.Errorf(protocol.KindInvalid, "give policy or policy_path, and not both")
	case hasObject:
		return wasmhost.ParsePolicy(r.Policy)
	}
	return wasmhost.FindPolicy(string(r.PolicyPath), host)
}

type pluginCall struct {
	onPlugin
	Tool string        `json:"tool"`
	Cwd  protocol.Path `json:"cwd"`
}

func (r *pluginCall) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	arguments := x.Body()
	plugin, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	if plugin.closing.Load() {
		return protocol.Answer{}, protocol.Errorf(protocol.KindClosed, "the plugin is closed")
	}
	if r.Cwd != "" {
		x.Caller.Dir = x.Caller.Absolute(string(r.Cwd))
	}
	call := func() (protocol.Answer, error) {
		result, err := plugin.CallFrom(x.Context, x.Caller, r.Tool, arguments)
		return protocol.Answer{Body: [][]byte{result}}, err
	}
	if plugin.Concurrent() {
		return fromCallingThread(x, call)
	}
	turn, leave := plugin.calls.join()
	answer, err := fromCallingThread(x, func() (protocol.Answer, error) {
		defer leave()
		select {
		case <-turn:
		case <-x.Context.Done(): // which the call then reports
		}
		return call()
	})
	if err != nil {
		leave()
	}
	return answer, err
}

type pluginAudit struct{ onPlugin }

func (r *pluginAudit) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	plugin, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	events, dropped := plugin.events.take()
	return protocol.Answer{OK: map[string]any{"events": events, "dropped": dropped}}, nil
}

type pluginClose struct{ onPlugin }

func (r *pluginClose) Serve(x *protocol.Exchange) (protocol.Answer, error) {
	plugin, err := r.find(x)
	if err != nil {
		return protocol.Answer{}, err
	}
	plugin.closing.Store(true) // at once, so that a call that follows is refused
	return protocol.Answer{Later: func() (protocol.Answer, error) {
		defer x.Session.Drop(r.Plugin) // last, so that another close waits too
		return protocol.Answer{}, plugin.Close()
	}}, nil
}

func (r *onPlugin) find(x *protocol.Exchange) (*heldPlugin, error) {
	return protocol.Lookup[*heldPlugin](x.Session, "plugin", r.Plugin)
}

// fromCallingThread runs work later, with the directory and the privileges that
// the client's thread has now.
func fromCallingThread(x *protocol.Exchange, work func() (protocol.Answer, error)) (protocol.Answer, error) {
	if x.Caller.Dir == "" {
		x.Caller.Dir, _ = os.Getwd() // without one, using a relative path gives the error
	}
	var answer protocol.Answer
	var err error
	done := make(chan struct{})
	if err := inheritThread(func() {
		defer close(done)
		answer, err = protocol.Protect(work)
	}); err != nil {
		return protocol.Answer{}, err
	}
	return protocol.Answer{Later: func() (protocol.Answer, error) {
		<-done
		if own, ok := errors.AsType[*wasmhost.Error](err); ok {
			err = &protocol.Error{Kind: string(own.Kind), Message: own.Message}
		}
		return answer, err
	}}, nil
}
