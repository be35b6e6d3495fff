package service

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/dispatch"
	"github.com/pinfold-dev/pinfold/internal/hostpath"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

func pluginOps() map[string]dispatch.Handler {
	return map[string]dispatch.Handler{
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
	dispatch.Envelope
	Path       dispatch.Path  `json:"path"`
	PolicyPath dispatch.Path  `json:"policy_path"`
	Policy     jsontext.Value `json:"policy"`
	Audit      bool           `json:"audit"`
}

type handleFields struct {
	dispatch.Envelope
	Plugin uint64 `json:"plugin"`
}

func loadPlugin(ctx context.Context, s *dispatch.Session, r *dispatch.Request) (dispatch.Answer, error) {
	var fields loadFields
	if err := r.Decode(&fields); err != nil {
		return dispatch.Answer{}, err
	}
	if fields.Path == "" {
		return dispatch.Answer{}, &dispatch.Error{Kind: dispatch.KindInvalid, Option: "path", Message: "path is missing"}
	}
	return fromCallingThread(r, func() (dispatch.Answer, error) {
		policy, err := fields.policy(r.Caller.Dir)
		if err != nil {
			return dispatch.Answer{}, err
		}
		held, options := &heldPlugin{}, wasmhost.Options{Host: r.Caller}
		if fields.Audit {
			options.Audit = held.events.add
		}
		if held.Plugin, err = wasmhost.LoadFile(ctx, hostpath.Resolve(r.Caller.Dir, string(fields.Path)), policy, options); err != nil {
			return dispatch.Answer{}, err
		}
		if err := s.Hold(r, held); err != nil {
			held.Close()
			return dispatch.Answer{}, err
		}
		return dispatch.Answer{OK: map[string]any{"tools": held.Tools()}}, nil
	})
}

func (f *loadFields) policy(dir string) (*wasmhost.Policy, error) {
	hasObject := len(f.Policy) > 0 && f.Policy.Kind() != 'n'
	switch {
	case hasObject && f.PolicyPath != "":
		return nil, dispatch.Errorf(dispatch.KindInvalid, "give policy or policy_path, and not both")
	case hasObject:
		return wasmhost.ParsePolicy(f.Policy)
	case f.PolicyPath != "":
		return wasmhost.ReadPolicy(hostpath.Resolve(dir, string(f.PolicyPath)))
	}
	return nil, nil
}

func callPlugin(ctx context.Context, s *dispatch.Session, r *dispatch.Request) (dispatch.Answer, error) {
	var fields struct {
		handleFields
		Tool string `json:"tool"`
	}
	if err := r.Decode(&fields); err != nil {
		return dispatch.Answer{}, err
	}
	plugin, err := dispatch.Lookup[*heldPlugin](s, "plugin", fields.Plugin)
	if err != nil {
		return dispatch.Answer{}, err
	}
	if plugin.closing.Load() {
		return dispatch.Answer{}, dispatch.Errorf(dispatch.KindClosed, "the plugin is closed")
	}
	call := func() (dispatch.Answer, error) {
		result, err := plugin.CallFrom(ctx, r.Caller, fields.Tool, r.Body)
		return dispatch.Answer{Body: [][]byte{result}}, err
	}
	if plugin.Concurrent() {
		return fromCallingThread(r, call)
	}
	turn, leave := plugin.calls.join()
	answer, err := fromCallingThread(r, func() (dispatch.Answer, error) {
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

func auditPlugin(_ context.Context, s *dispatch.Session, r *dispatch.Request) (dispatch.Answer, error) {
	plugin, _, err := pluginOf(s, r)
	if err != nil {
		return dispatch.Answer{}, err
	}
	events, dropped := plugin.events.take()
	return dispatch.Answer{OK: map[string]any{"events": events, "dropped": dropped}}, nil
}

func closePlugin(_ context.Context, s *dispatch.Session, r *dispatch.Request) (dispatch.Answer, error) {
	plugin, handle, err := pluginOf(s, r)
	if err != nil {
		return dispatch.Answer{}, err
	}
	plugin.closing.Store(true) // at once, so that a call that follows is refused
	return dispatch.Answer{Later: func() (dispatch.Answer, error) {
		defer s.Drop(handle) // last, so that another close waits too
		return dispatch.Answer{}, plugin.Close()
	}}, nil
}

func pluginOf(s *dispatch.Session, r *dispatch.Request) (plugin *heldPlugin, handle uint64, err error) {
	var fields handleFields
	if err = r.Decode(&fields); err == nil {
		plugin, err = dispatch.Lookup[*heldPlugin](s, "plugin", fields.Plugin)
	}
	return plugin, fields.Plugin, err
}

// fromCallingThread runs work later, with the directory and the privileges that
// the client's thread has now.
func fromCallingThread(r *dispatch.Request, work func() (dispatch.Answer, error)) (dispatch.Answer, error) {
	if r.Caller.Dir == "" {
		r.Caller.Dir, _ = os.Getwd() // without one, using a relative path gives the error
	}
	var answer dispatch.Answer
	var err error
	done := make(chan struct{})
	if err := inheritThread(func() {
		defer close(done)
		answer, err = dispatch.Protect(work)
	}); err != nil {
		return dispatch.Answer{}, err
	}
	return dispatch.Answer{Later: func() (dispatch.Answer, error) {
		<-done
		if own, ok := errors.AsType[*wasmhost.Error](err); ok {
			err = &dispatch.Error{Kind: string(own.Kind), Message: own.Message}
		}
		return answer, err
	}}, nil
}
