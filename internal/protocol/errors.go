package protocol

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/platform"
)

// The kinds of error, which docs/protocol.md explains.
const (
	KindInvalid     = "invalid"
	KindType        = "type"
	KindStart       = "start"
	KindSystem      = "system"
	KindKeeper      = "keeper"
	KindUnsupported = "unsupported"
	KindClosed      = "closed"
	KindTimeout     = "timeout"
	KindEnded       = "ended"
	KindOverflow    = "overflow"
	KindCanceled    = "canceled"
	KindHostChanged = "host_changed"
	KindDenied      = "denied"
	KindPlugin      = "plugin"
	KindInternal    = "internal"
)

// Error is an error as the client gets it.
type Error struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Option  string `json:"option,omitzero"`
	Code    string `json:"code,omitzero"`
	Errno   int    `json:"errno,omitzero"`
	Path    string `json:"path,omitzero"`
	// RawPath is there if Path isn't UTF-8.
	RawPath []byte `json:"path_base64,omitzero"`
	Subject string `json:"subject,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error of one of the kinds.
func Errorf(kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func optionError(kind, option, problem string) error {
	return &Error{Kind: kind, Option: option, Message: option + " " + problem}
}

var sentinelKinds = []struct {
	sentinel error
	kind     string
}{
	{api.ErrUnsupported, KindUnsupported},
	{api.ErrKeeper, KindKeeper},
	{api.ErrClosed, KindClosed},
	{api.ErrEnded, KindEnded},
	{api.ErrOverflow, KindOverflow},
	{platform.ErrHostChanged, KindHostChanged},
	{context.Canceled, KindCanceled},
	{context.DeadlineExceeded, KindTimeout},
}

// Describe classifies any error for a client.
func Describe(err error) *Error {
	if described, ok := errors.AsType[*Error](err); ok {
		return described
	}
	described := &Error{Kind: KindInternal, Message: err.Error()}
	if option, ok := errors.AsType[*api.OptionError](err); ok {
		described.Kind, described.Option = KindInvalid, option.Option
		return described
	}
	for _, known := range sentinelKinds {
		if errors.Is(err, known.sentinel) {
			described.Kind = known.kind
			return described
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		described.Kind, described.Code, described.Errno = KindSystem, platform.ErrnoName(err), int(errno)
	}
	if start, ok := errors.AsType[*api.StartError](err); ok {
		described.Kind, described.Path, described.Subject = KindStart, start.Path, start.Subject
		described.RawPath = ifNotText(start.Path)
	}
	return described
}
