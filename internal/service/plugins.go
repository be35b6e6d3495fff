package service

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

func pluginOps() map[string]protocol.Handler {
	return map[string]protocol.Handler{
		"plugin.load": loadPlugin, "plugin.call": callPlugin, "plugin.audit": auditPlugin, "plugin.close": closePlugin,
	}
}

// heldPlugin is a plugin behind a handle.
type heldPlugin struct {
	*wasmhost.Plugin
	events  eventQueue
	calls   line
	closing atomic.Bool
}

type loadFields struct {
	protocol.Envelope
	Path       protocol.Path  `json:"path"`
	PolicyPath protocol.Path  `json:"policy_path"`
	Policy     jsontext.Value `json:"policy"`
	Audit      bool           `json:"audit"`
}

type handleFields struct {
	protocol.Envelope
	Plugin uint64 `json:"plugin"`
}

func loadPlugin(ctx context.Context, s *protocol.Session, r *protocol.Request) (protocol.Answer, error) {
	var fields loadFields
	if err := r.Decode(&fields); err != nil {
		return protocol.Answer{}, err
	}
	if fields.Path == "" {
		return protocol.Answer{}, &protocol.Error{Kind: protocol.KindInvalid, Option: "path", Message: "path is missing"}
	}
	return fromCallingThread(r, func() (protocol.Answer, error) {
		policy, err := fields.policy(r.Caller.Dir)
		if err != nil {
			return protocol.Answer{}, err
		}
		held, options := &heldPlugin{}, wasmhost.Options{Host: r.Caller}
		if fields.Audit {
			options.Audit = held.events.add
		}
		if held.Plugin, err = wasmhost.LoadFile(ctx, hostpath.Resolve(r.Caller.Dir, string(fields.Path)), policy, options); err != nil {
			return protocol.Answer{}, err
		}
		if err := s.Hold(r, held); err != nil {
			held.Close()
			return protocol.Answer{}, err
		}
		return protocol.Answer{OK: map[string]any{"tools": held.Tools()}}, nil
	})
}

func (f *loadFields) policy(dir string) (*wasmhost.Policy, error) {
	hasObject := len(f.Policy) > 0 && f.Policy.Kind() != 'n'
	switch {
	case hasObject && f.PolicyPath != "":
		return nil, protocol.Errorf(protocol.KindInvalid, "give policy or policy_path, and not both")
	case hasObject:
		return wasmhost.ParsePolicy(f.Policy)
	case f.PolicyPath != "":
		return wasmhost.ReadPolicy(hostpath.Resolve(dir, string(f.PolicyPath)))
	}
	return nil, nil
}

func callPlugin(ctx context.Context, s *protocol.Session, r *protocol.Request) (protocol.Answer, error) {
	var fields struct {
		handleFields
		Tool string `json:"tool"`
	}
	if err := r.Decode(&fields); err != nil {
		return protocol.Answer{}, err
	}
	plugin, err := protocol.Lookup[*heldPlugin](s, "plugin", fields.Plugin)
	if err != nil {
		return protocol.Answer{}, err
	}
	if plugin.closing.Load() {
		return protocol.Answer{}, protocol.Errorf(protocol.KindClosed, "the plugin is closed")
	}
	call := func() (protocol.Answer, error) {
		result, err := plugin.CallFrom(ctx, r.Caller, fields.Tool, r.Body)
		return protocol.Answer{Body: [][]byte{result}}, err
	}
	if plugin.Concurrent() {
		return fromCallingThread(r, call)
	}
	turn, leave := plugin.calls.join()
	answer, err := fromCallingThread(r, func() (protocol.Answer, error) {
		defer leave()
		select {
		case <-turn:
		case <-ctx.Done(): // which the call then reports
		}
		return call()
	})
	if err != nil {
		leave()
	}
	return answer, err
}

func auditPlugin(_ context.Context, s *protocol.Session, r *protocol.Request) (protocol.Answer, error) {
	plugin, _, err := pluginOf(s, r)
	if err != nil {
		return protocol.Answer{}, err
	}
	events, dropped := plugin.events.take()
	return protocol.Answer{OK: map[string]any{"events": events, "dropped": dropped}}, nil
}

func closePlugin(_ context.Context, s *protocol.Session, r *protocol.Request) (protocol.Answer, error) {
	plugin, handle, err := pluginOf(s, r)
	if err != nil {
		return protocol.Answer{}, err
	}
	plugin.closing.Store(true) // at once, so that a call that follows is refused
	return protocol.Answer{Later: func() (protocol.Answer, error) {
		defer s.Drop(handle) // last, so that another close waits too
		return protocol.Answer{}, plugin.Close()
	}}, nil
}

func pluginOf(s *protocol.Session, r *protocol.Request) (plugin *heldPlugin, handle uint64, err error) {
	var fields handleFields
	if err = r.Decode(&fields); err == nil {
		plugin, err = protocol.Lookup[*heldPlugin](s, "plugin", fields.Plugin)
	}
	return plugin, fields.Plugin, err
}

// fromCallingThread runs work later, with the directory and the privileges that
// the client's thread has now.
func fromCallingThread(r *protocol.Request, work func() (protocol.Answer, error)) (protocol.Answer, error) {
	if r.Caller.Dir == "" {
		r.Caller.Dir, _ = os.Getwd() // without one, using a relative path gives the error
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
