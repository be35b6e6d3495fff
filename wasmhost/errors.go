package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

// Kind sorts errors, under the names that the protocol uses.
type Kind string

const (
	// Invalid is a bad policy, an unknown tool, or arguments that it can't take.
	Invalid Kind = protocol.KindInvalid
	// Denied is the policy's refusal of something that the tool needed.
	Denied Kind = protocol.KindDenied
	// Unsupported is a policy whose sandbox this system can't give.
	Unsupported Kind = protocol.KindUnsupported
	// Failed is a module that is no plugin, a trap, an exit, a limit passed,
	// or the tool's own error.
	Failed Kind = protocol.KindPlugin
	// TimedOut is the end of Limits.CallTimeoutMs, or of the context's deadline.
	TimedOut Kind = protocol.KindTimeout
	// Canceled is the cancellation of the context.
	Canceled Kind = protocol.KindCanceled
	// Closed is a call to a closed plugin, or one that Close cut short.
	Closed Kind = protocol.KindClosed
)

// Error is any error of this package, except that a file which can't be read
// gives a *fs.PathError.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is matches the context's errors.
func (e *Error) Is(target error) bool {
	return e.Kind == Canceled && target == context.Canceled || e.Kind == TimedOut && target == context.DeadlineExceeded
}

func failure(kind Kind, format string, args ...any) *Error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

func denial(format string, args ...any) *Error { return failure(Denied, "denied: "+format, args...) }

var errClosed = &Error{Closed, "the plugin is closed"}

// interruption says why ctx is done.
func interruption(ctx context.Context) *Error {
	if own, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return own
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return failure(TimedOut, "the caller's deadline passed")
	}
	return failure(Canceled, "the call was cancelled")
}

// notValidJSON words jsontext's complaint, of which a guest chooses the length.
func notValidJSON(cause error) string {
	return fmt.Sprintf("not valid JSON: %.200s", strings.TrimPrefix(fmt.Sprint(cause), "jsontext: "))
}
