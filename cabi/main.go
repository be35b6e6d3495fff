// Command cabi is libpinfold: the entry points that pinfold.h declares. They
// only carry messages between C memory and a protocol.Session.
package main

/*
#cgo linux LDFLAGS: -ldl
#cgo windows LDFLAGS: -lws2_32
#include <stdlib.h>
#include "glue.h"
*/
import "C"

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/service"
	"github.com/pinfold-dev/pinfold/platform"
)

func main() {}

// keeperPath is found at load, before the host can change its directory.
var keeperPath = func() string {
	path := C.pinfold_glue_library_path()
	defer C.free(unsafe.Pointer(path))
	name := "pinfold"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	beside := filepath.Join(filepath.Dir(C.GoString(path)), name)
	// An installed library is in lib, and its executable in bin.
	installed := filepath.Join(filepath.Dir(beside), "..", "bin", name)
	if _, err := os.Stat(beside); err != nil {
		if _, err := os.Stat(installed); err == nil {
			return installed
		}
	}
	return beside
}()

// guarded keeps a panic from unwinding into C.
func guarded(call func() C.pinfold_status) (status C.pinfold_status) {
	defer func() {
		if recover() != nil {
			status = C.PINFOLD_INTERNAL
		}
	}()
	return call()
}

func withInbox(handle C.pinfold_inbox, call func(*inbox) C.pinfold_status) C.pinfold_status {
	return guarded(func() C.pinfold_status {
		if in := inboxes.get(uint64(handle)); in != nil {
			return call(in)
		}
		return C.PINFOLD_STALE_HANDLE
	})
}

//export pinfold_go_ready
func pinfold_go_ready() {}

//export pinfold_go_session_open
func pinfold_go_session_open(out *C.pinfold_session) C.pinfold_status {
	return guarded(func() C.pinfold_status {
		*out = C.pinfold_session(sessions.add(service.NewSession(protocol.Config{Host: engine.Host{Keeper: keeperPath}, BorrowsBodies: true, SharesDescriptors: true})))
		return C.PINFOLD_OK
	})
}

//export pinfold_go_session_close
func pinfold_go_session_close(handle C.pinfold_session) C.pinfold_status {
	return guarded(func() C.pinfold_status {
		session := sessions.remove(uint64(handle))
		if session == nil {
			return C.PINFOLD_STALE_HANDLE
		}
		// The inboxes go last, so that a thread that waits in one gets its result.
		session.Close()
		for _, in := range inboxes.removeAll(func(in *inbox) bool { return in.session == session }) {
			in.close()
		}
		if sessions.empty() {
			platform.CloseIdleKeepers()
		}
		return C.PINFOLD_OK
	})
}

//export pinfold_go_inbox_open
func pinfold_go_inbox_open(handle C.pinfold_session, out *C.pinfold_inbox) C.pinfold_status {
	return guarded(func() C.pinfold_status {
		session := sessions.get(uint64(handle))
		if session == nil {
			return C.PINFOLD_STALE_HANDLE
		}
		opened := inboxes.add(newInbox(session))
		// Race: a close that began since may have missed the new inbox.
		if sessions.get(uint64(handle)) == nil {
			inboxes.remove(opened)
			return C.PINFOLD_STALE_HANDLE
		}
		*out = C.pinfold_inbox(opened)
		return C.PINFOLD_OK
	})
}

//export pinfold_go_inbox_close
func pinfold_go_inbox_close(handle C.pinfold_inbox) C.pinfold_status {
	return withInbox(handle, func(in *inbox) C.pinfold_status {
		// Out of the table last, so that a session's close that overlaps this one
		// also waits for the notifications to end.
		in.close()
		inboxes.remove(uint64(handle))
		return C.PINFOLD_OK
	})
}

// The callback's data may be any number, so Go never holds it as a pointer.
//
//export pinfold_go_watch
func pinfold_go_watch(handle C.pinfold_inbox, notify C.pinfold_notify, data C.uintptr_t) C.pinfold_status {
	return withInbox(handle, func(in *inbox) C.pinfold_status {
		if notify == nil {
			in.watch(nil)
		} else {
			in.watch(func() { C.pinfold_glue_notify(notify, data) })
		}
		return C.PINFOLD_OK
	})
}

// pinfold_go_exchange sends a request if there is one, and receives a reply if
// there is a place for it. It first takes back a freed body, if there is one.
//
//export pinfold_go_exchange
func pinfold_go_exchange(handle C.pinfold_inbox, json *C.char, jsonLen C.size_t, body *C.uint8_t, bodyLen C.size_t,
	timeoutMS C.int32_t, out *C.pinfold_reply, freed C.pinfold_glue_loan,
) C.pinfold_status {
	if freed != 0 {
		pinfold_go_return_body(freed)
	}
	return withInbox(handle, func(in *inbox) C.pinfold_status {
		called, wait := time.Now(), time.Duration(timeoutMS)*time.Millisecond
		if timeoutMS < 0 {
			wait = math.MaxInt64
		}
		if json != nil {
			message := unsafe.Slice((*byte)(unsafe.Pointer(json)), jsonLen)
			if err := protocol.CheckSize(int64(jsonLen), int64(bodyLen)); err != nil {
				in.put(protocol.Refusal(message, err))
			} else {
				in.session.Submit(in.open, message, unsafe.Slice((*byte)(body), bodyLen), min(wait, longestHold), in.put)
			}
		}
		if out == nil {
			return C.PINFOLD_OK
		}
		reply, err := in.take(wait - time.Since(called))
		switch {
		case err == nil:
			handOut(reply, out)
			return C.PINFOLD_OK
		case errors.Is(err, errEmpty):
			return C.PINFOLD_EMPTY
		}
		return C.PINFOLD_STALE_HANDLE
	})
}

// longestHold bounds how long a job is served on the calling thread.
const longestHold = 50 * time.Millisecond
