//go:build unix

package protocol

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

type reply struct {
	ID    uint64         `json:"id"`
	OK    map[string]any `json:"ok"`
	Error *Error         `json:"error"`
	body  string
}

func parse(t testing.TB, raw Reply) (r reply) {
	require.NoError(t, json.Unmarshal(raw.JSON, &r))
	r.body = string(bytes.Join(raw.Body, nil))
	return r
}

func open(t *testing.T) (*Session, func(message, body string) reply) {
	s := NewSession(Config{})
	t.Cleanup(s.Close)
	return s, func(message, body string) reply { return parse(t, s.Call(t.Context(), []byte(message), []byte(body))) }
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	_, call := open(t)
	for spec, want := range map[string]Error{
		`"timeout": 5`:                  {Kind: KindType, Option: "timeout", Message: "timeout is not a known option"},
		`"Cwd": "/"`:                    {Kind: KindType, Option: "Cwd", Message: "Cwd is not a known option"},
		`"timeout_ms": "5"`:             {Kind: KindType, Option: "timeout", Message: "timeout must be a number"},
		`"timeout_ms": "NaN"`:           {Kind: KindInvalid, Option: "timeout", Message: "timeout is NaN, not a number"},
		`"max_output_bytes": 1.5`:       {Kind: KindInvalid, Option: "max_output_bytes", Message: "max_output_bytes must be a whole number"},
		`"env": {"A": 1}`:               {Kind: KindType, Option: "env", Message: "env takes only strings"},
		`"merge": 1`:                    {Kind: KindType, Option: "merge", Message: "merge has a value of the wrong type, where it takes true or false"},
		`"cwd": ""`:                     {Kind: KindInvalid, Option: "cwd", Message: "cwd is empty"},
		`"command": "ls"`:               {Kind: KindInvalid, Option: "command", Message: "command is not valid JSON: duplicate object member name"},
		`"extra_pipes": {"2": "input"}`: {Kind: KindInvalid, Option: "extra_pipes", Message: "extra_pipes takes descriptors 3 to 63, not 2"},
	} {
		got := call(`{"op": "run", "id": 9, "spec": {"command": "true", `+spec+`}}`, "")
		require.Equal(t, reply{ID: 9, Error: &want}, got, spec)
	}
	require.EqualValues(t, 4, call(`{"spec": {"nope": 1}, "op": "run", "id": 4}`, "").ID, "the id comes after the fault")
	require.Equal(t, KindInvalid, call(`{"id": 5, "op": "fly"}`, "").Error.Kind)
	require.Contains(t, call(`{"id": 5, "op": "run", "timeout_ms": 1, "spec": {"command": "true"}}`, "").Error.Message, "where timeout_ms")
	require.Equal(t, KindInvalid, call(`[`, "").Error.Kind)
	require.Equal(t, KindInvalid, call(`{"id": 6, "op": "run", "host": {"env_size": 9}}`, "").Error.Kind)

	require.Contains(t, call(`{"id": 6, "op": "job.next", "job": 1, "fds": [1`+strings.Repeat(",1", 64)+`]}`, "").Error.Message, "more than 64")

	huge := call(`{"id": 7, "op": "run", "spec": {"command": "`+strings.Repeat("x", MaxJSON)+`"}}`, "")
	require.EqualValues(t, 7, huge.ID)
	require.Contains(t, huge.Error.Message, "size limit")
	deep := call(`{"id": 8, "op": "render", "result": `+strings.Repeat("[", 1<<20), "")
	require.Contains(t, deep.Error.Message, "depth")
}

func TestTheBodyCarriesTheEnvironmentAndThenTheInput(t *testing.T) {
	_, call := open(t)
	got := call(`{"id": 1, "op": "run", "host": {"env_size": 4}, "spec": {"input": true, "encoding": "bytes",
		"argv": ["/bin/sh", "-c", "printf %s%s $A $1; /bin/cat", "sh", {"base64": "/w=="}]}}`, "A=b\x00in\x00")
	require.Equal(t, "b\xffin\x00", got.body)
}

func TestAHandleBelongsToOneSessionAndOneKind(t *testing.T) {
	_, call := open(t)
	_, callOther := open(t)
	require.Nil(t, call(`{"id": 1, "op": "start", "spec": {"argv": ["sleep", "30"]}}`, "").Error)
	require.Equal(t, KindClosed, callOther(`{"id": 2, "op": "job.stop", "job": 1}`, "").Error.Kind)
	require.Equal(t, KindClosed, call(`{"id": 2, "op": "run", "runner": 1}`, "").Error.Kind)
	require.Equal(t, KindInvalid, call(`{"id": 1, "op": "runner.open"}`, "").Error.Kind)
	require.Equal(t, KindTimeout, call(`{"id": 3, "op": "job.wait", "job": 1, "timeout_ms": 0}`, "").Error.Kind)
	require.Nil(t, call(`{"id": 4, "op": "job.drop", "job": 1}`, "").Error)
	require.Equal(t, KindClosed, call(`{"id": 5, "op": "job.wait", "job": 1}`, "").Error.Kind)
}

func TestRequestsNeedNoWaitBetweenThem(t *testing.T) {
	s, _ := open(t)
	result := make(chan Reply, 1)
	submit := func(message, body string) { s.Submit(t.Context(), []byte(message), []byte(body), 0, func(Reply) {}) }
	submit(`{"id": 1, "op": "start", "spec": {"argv": ["cat"], "stdin": "pipe"}}`, "")
	s.Submit(t.Context(), []byte(`{"id": 2, "op": "job.wait", "job": 1}`), nil, 0, func(r Reply) { result <- r })
	var want string
	for i := range 500 {
		want += fmt.Sprintln(i)
		submit(`{"op": "job.write", "job": 1}`, fmt.Sprintln(i))
	}
	submit(`{"op": "job.drop", "job": 1}`, "")
	require.Equal(t, want, parse(t, <-result).body)
}

func TestACanceledStartLeavesNoJob(t *testing.T) {
	s, call := open(t)
	marker := filepath.Join(t.TempDir(), "marker")
	got := call(`{"id": 1, "op": "start", "canceled": true, "spec": {"argv": ["touch", "`+marker+`"]}}`, "")
	require.Equal(t, KindCanceled, got.Error.Kind)
	require.NoFileExists(t, marker)

	require.Nil(t, call(`{"id": 2, "op": "start", "spec": {"argv": ["sleep", "30"]}}`, "").Error)
	result := make(chan Reply, 1)
	s.Submit(t.Context(), []byte(`{"id": 3, "op": "job.wait", "job": 2}`), nil, 0, func(r Reply) { result <- r })
	call(`{"id": 4, "op": "cancel", "target": 2}`, "")
	require.Equal(t, "canceled", parse(t, <-result).OK["outcome"])
}

func TestCloseAnswersEveryOpenRequest(t *testing.T) {
	s, call := open(t)
	result := make(chan Reply, 2)
	s.Submit(t.Context(), []byte(`{"id": 1, "op": "run", "spec": {"argv": ["sleep", "30"]}}`), nil, 0, func(r Reply) { result <- r })
	call(`{"id": 3, "op": "start", "spec": {"argv": ["sleep", "30"]}}`, "")
	s.Submit(t.Context(), []byte(`{"id": 4, "op": "job.wait", "job": 3}`), nil, 0, func(r Reply) { result <- r })
	s.Close()
	require.Len(t, result, 2)
	require.Equal(t, "canceled", parse(t, <-result).OK["outcome"])
	require.Equal(t, "canceled", parse(t, <-result).OK["outcome"])
	require.Equal(t, KindClosed, call(`{"id": 2, "op": "hello"}`, "").Error.Kind)
}

type boom struct{ Envelope }

func (*boom) Serve(*Exchange) (Answer, error) { panic("boom") }

func TestAPanicBecomesAnError(t *testing.T) {
	s := NewSession(Config{Extensions: func(string) Request { return new(boom) }})
	defer s.Close()
	require.Equal(t, KindInternal, parse(t, s.Call(t.Context(), []byte(`{"id": 1, "op": "boom"}`), nil)).Error.Kind)
}

func TestARunCanAnswerWithADocument(t *testing.T) {
	_, call := open(t)
	var document map[string]any
	got := call(`{"id": 1, "op": "run", "document": true, "spec": {"command": "echo a; exit 3"}}`, "")
	require.NoError(t, json.Unmarshal([]byte(got.body), &document))
	require.Subset(t, document, map[string]any{"stdout": "a\n", "stderr": "", "exit_code": 3.0})
	refused := call(`{"id": 2, "op": "run", "document": true, "spec": {"command": "true", "extra_pipes": {"3": "output"}}}`, "")
	require.Equal(t, "document", refused.Error.Option)
}

func TestAResultCanBeRenderedLater(t *testing.T) {
	s, call := open(t)
	raw := s.Call(t.Context(), []byte(`{"id": 1, "op": "run", "spec": {"command": "echo a; echo b >&2; exit 3"}}`), nil)
	var ran struct {
		OK jsontext.Value `json:"ok"`
	}
	require.NoError(t, json.Unmarshal(raw.JSON, &ran))
	request := `{"id": 2, "op": "render", "result": ` + string(ran.OK) + `}`
	require.Equal(t, "a\n[stderr]\nb\n[the command exited with code 3]\n", call(request, "a\nb\n").body)
	require.Equal(t, KindInvalid, call(request, "a").Error.Kind)
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"id":1,"op":"run","host":{"env_size":2},"spec":{"argv":["a",{"base64":"/w=="}],"timeout_ms":1.5,"env":{"A":null}}}`, "A\x00b")
	f.Add(`{"id":1,"op":"runner.open","spec":{"extra_pipes":{"3":"input"},"max_output_bytes":"Infinity","live":[1]}}`, "")
	f.Add(`{"id":1,"op":"render","result":{"stdout_size":1,"extra_outputs":[{"fd":3,"size":1}],"spill":{"error":"x"}}}`, "ab")
	f.Add(`{"id":1,"op":"job.stop","job":1,"signal":"INT","grace_ms":null}`, "")
	f.Add(`{"id":1,"op":"start","spec":{"command":"x","pty":{"cols":80},"sandbox":{"write":[],"network":true},"stdin":{"fd":0},"input":"text"}}`, "é")
	f.Fuzz(func(t *testing.T, message, body string) {
		// Marked as cancelled, a request is checked in full but starts nothing.
		s := NewSession(Config{Admit: func(_ *Exchange, r Request) error {
			switch r := r.(type) {
			case *Run:
				r.Canceled = true
			case *Start:
				r.Canceled = true
			case *Capabilities:
				return Errorf(KindDenied, "it would run a probe")
			}
			return nil
		}})
		defer s.Close()
		if raw := s.Call(t.Context(), []byte(message), []byte(body)); raw.JSON != nil {
			got := parse(t, raw)
			require.True(t, got.OK != nil || got.Error.Kind != KindInternal, "%+v", got.Error)
		}
	})
}

func TestLiveRepliesKeepTheirOrder(t *testing.T) {
	s, call := open(t)
	require.Nil(t, call(`{"id": 1, "op": "start", "spec": {"command": "read x; for i in $(seq 50); do echo $i; done", "stdin": "pipe", "live": true}}`, "").Error)
	replies := make(chan Reply, 60)
	for id := range cap(replies) {
		s.Submit(t.Context(), fmt.Appendf(nil, `{"id": %d, "op": "job.next", "job": 1}`, 10+id), nil, 0, func(r Reply) { replies <- r })
	}
	call(`{"id": 2, "op": "job.close_input", "job": 1}`, "")
	for id := range cap(replies) {
		require.EqualValues(t, 10+id, parse(t, <-replies).ID)
	}
}
