package abi

import (
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const ok, empty, stale, badArgument int32 = 0, 1, -1, -2

type reply struct {
	json    *byte
	jsonLen int
	body    *byte
	bodyLen int
}

type library struct {
	sessionOpen  func(*uint64) int32
	sessionClose func(uint64) int32
	inboxOpen    func(uint64, *uint64) int32
	inboxClose   func(uint64) int32
	watchSocket  func(uint64, int) int32
	send         func(inbox uint64, json string, jsonLen int, body *byte, bodyLen int) int32
	receive      func(inbox uint64, timeout int32, out *reply) int32
	free         func(*reply)
}

func load(t *testing.T) (l library, session, inbox uint64) {
	handle, err := purego.Dlopen(programs.Path("build/libpinfold.so"), purego.RTLD_NOW|purego.RTLD_LOCAL)
	require.NoError(t, err)
	for name, function := range map[string]any{
		"session_open": &l.sessionOpen, "session_close": &l.sessionClose, "inbox_open": &l.inboxOpen, "inbox_close": &l.inboxClose,
		"watch_socket": &l.watchSocket, "send": &l.send, "receive": &l.receive, "free": &l.free,
	} {
		purego.RegisterLibFunc(function, handle, "pinfold_"+name)
	}
	require.Equal(t, ok, l.sessionOpen(&session))
	t.Cleanup(func() { l.sessionClose(session) })
	require.Equal(t, ok, l.inboxOpen(session, &inbox))
	return l, session, inbox
}

func (l library) submit(inbox uint64, json string) int32 {
	return l.send(inbox, json, len(json), nil, 0)
}

func (l library) next(t *testing.T, inbox uint64, timeout int32) (json, body string) {
	var r reply
	require.Equal(t, ok, l.receive(inbox, timeout, &r))
	json, body = string(unsafe.Slice(r.json, r.jsonLen)), string(unsafe.Slice(r.body, r.bodyLen))
	l.free(&r)
	require.Zero(t, r)
	return json, body
}

func TestAReplyWakesItsOwnInboxOnly(t *testing.T) {
	l, session, inbox := load(t)
	var other uint64
	require.Equal(t, ok, l.inboxOpen(session, &other))
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	require.Equal(t, ok, l.watchSocket(inbox, pair[0]))
	require.Equal(t, ok, l.submit(inbox, `{"id":1,"op":"run","spec":{"argv":["printf","a\\0b"]}}`))

	_, err = unix.Read(pair[1], make([]byte, 1))
	require.NoError(t, err)
	require.Equal(t, empty, l.receive(other, 0, new(reply)))
	_, body := l.next(t, inbox, 0)
	require.Equal(t, "a\x00b", body)
}

func TestClosingASessionEndsItsJobsAndHandles(t *testing.T) {
	l, session, inbox := load(t)
	token := procs.NewToken(t)
	l.submit(inbox, `{"id":1,"op":"start","spec":{"command":"setsid sleep 30 & echo up; wait","env":{"`+procs.Variable+`":"`+token.String()+`"}}}`)
	l.next(t, inbox, -1)
	l.submit(inbox, `{"id":2,"op":"job.wait_for","job":1,"text":"up"}`)
	l.next(t, inbox, -1)
	require.NotEmpty(t, token.Find())

	woken := make(chan int32)
	go func() { woken <- l.receive(inbox, -1, new(reply)) }()
	require.Equal(t, ok, l.sessionClose(session))
	token.RequireGone(t)
	require.Equal(t, stale, <-woken)
	require.Equal(t, stale, l.sessionClose(session))
	require.Equal(t, stale, l.submit(inbox, `{}`))
	require.Equal(t, stale, l.inboxOpen(session, &inbox))
}

func TestMisuseIsAnErrorAndNoCrash(t *testing.T) {
	l, session, inbox := load(t)
	require.Equal(t, badArgument, l.sessionOpen(nil))
	require.Equal(t, badArgument, l.receive(inbox, 0, nil))
	require.Equal(t, badArgument, l.send(inbox, "{}", 2, nil, 5))
	require.Equal(t, badArgument, l.send(inbox, "{}", -1, nil, 0))
	require.Equal(t, stale, l.inboxClose(session), "a handle of the wrong kind")
	require.Equal(t, stale, l.sessionClose(0))
	l.free(nil)

	require.Equal(t, ok, l.submit(inbox, "\xff not JSON"))
	json, _ := l.next(t, inbox, 0)
	require.Contains(t, json, `"kind":"invalid"`)
}
