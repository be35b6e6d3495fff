//go:build !wasip1

package pinfold

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

type place struct {
	Line int `json:"line"`
}

type node struct {
	place
	Name   string           `json:"name" description:"What it is called."`
	When   time.Time        `json:"when,omitzero"`
	Next   *node            `json:"next"`
	Places []place          `json:"places,omitempty"`
	Named  map[string]place `json:"named,omitzero"`
	Hidden bool             `json:"-"`
}

func TestAToolIsOneTypedFunction(t *testing.T) {
	plugin.Tools = nil
	Tool("name", "Its name.", func(n node) (string, error) { return n.Name + "\xff", nil })
	described, err := describe()
	require.NoError(t, err)
	const placeSchema = `{"type":"object","properties":{"line":{"type":"integer"}},"required":["line"],"additionalProperties":false}`
	require.JSONEq(t, `{"concurrent":false,"tools":[{"name":"name","description":"Its name.","input_schema":{
		"type":"object","required":["line","name"],"additionalProperties":false,"properties":{
			"line":{"type":"integer"},"name":{"type":"string","description":"What it is called."},"when":{"type":"string"},"next":{},
			"places":{"type":"array","items":`+placeSchema+`},"named":{"type":"object","additionalProperties":`+placeSchema+`}}}}]}`,
		string(described))

	answer, err := call("name", []byte(`{"line":0,"name":""}`))
	require.NoError(t, err)
	require.Equal(t, "\"\uFFFD\"", string(answer))
	for arguments, problem := range map[string]string{
		`{"name":"a"}`:                           "line is required",
		`{"line":1,"name":null}`:                 "name is required",
		`{"line":1,"name":"a","places":[{}]}`:    "places/0/line is required",
		`{"line":1,"name":"a","named":{"b":{}}}`: "named/b/line is required",
		`{"line":1.5}`:                           "line must be a valid integer",
		`{"Hidden":true}`:                        "there is no Hidden",
	} {
		_, err := call("name", []byte(arguments))
		require.EqualError(t, err, "arguments: "+problem)
		require.EqualValues(t, 2, statusOf(err))
	}
	require.EqualValues(t, 1, statusOf(errors.New("denied")))
	require.EqualValues(t, 3, statusOf(fmt.Errorf("running: %w", &Error{Kind: "denied"})))
}

func TestEveryOptionReachesTheDispatcher(t *testing.T) {
	spec := Spec{
		Command: "c", Argv: []string{"a", "\xff"}, Cwd: "d", Env: map[string]*string{"A": new("1"), "B": nil}, InheritEnv: new(false),
		Input: []byte("in"), Stdin: "pipe", Stdout: "null", Stderr: "inherit", Merge: true,
		TimeoutMs: new(math.Inf(1)), IdleTimeoutMs: new(1.5), GraceMs: new(0.0), Until: "eof", OnLeftovers: "keep",
		MaxOutputBytes: new(int64(0)), MaxOutputLines: new(int64(7)), Truncate: "tail", OnOverflow: "stop",
		Encoding: "bytes", Clean: true, Require: "tree", Live: []int{1, 2}, LiveFormat: "lines",
		ExtraPipes: map[int]string{3: "output"}, Unattended: new(false), Pty: &Terminal{Cols: 80, Rows: 24},
		MaxMemoryBytes: new(int64(1 << 30)), MaxCPUTimeMs: new(2.0), MaxProcesses: new(int64(3)), MaxFileBytes: new(int64(4)),
		Sandbox: &Sandbox{
			Write: []string{}, Read: []string{"\xfe"}, Hide: []string{"h"}, Protect: []string{"p"},
			Network: new(false), UnixSockets: new(true), Require: "namespaces",
		},
	}
	message, err := newLaunch("run", &spec).encode()
	require.NoError(t, err)
	var request struct {
		Spec jsontext.Value `json:"spec"`
	}
	require.NoError(t, json.Unmarshal(message, &request))
	decoded, err := protocol.DecodeSpec(request.Spec, spec.Input)
	require.NoError(t, err)

	requireSameFields(t, reflect.ValueOf(spec), reflect.ValueOf(decoded))
	require.Equal(t, []time.Duration{math.MaxInt64, 1500 * time.Microsecond, 0, 2 * time.Millisecond},
		[]time.Duration{*decoded.Timeout, *decoded.IdleTimeout, *decoded.Grace, *decoded.MaxCPUTime})
}

func requireSameFields(t *testing.T, sent, decoded reflect.Value) {
	for field, value := range sent.Fields() {
		require.False(t, value.IsZero(), "set %s above", field.Name)
		got := decoded.FieldByName(strings.TrimSuffix(field.Name, "Ms"))
		require.False(t, got.IsZero(), field.Name)
		if value, got = reflect.Indirect(value), reflect.Indirect(got); value.Kind() == reflect.Struct {
			requireSameFields(t, value, got)
		} else if !strings.HasSuffix(field.Name, "Ms") {
			require.JSONEq(t, encoded(t, value), encoded(t, got), field.Name)
		}
	}
}

func encoded(t *testing.T, value reflect.Value) string {
	text, err := json.Marshal(value.Interface(), beyondJSON)
	require.NoError(t, err)
	return string(text)
}

func TestAResultTakesItsOutputFromTheBody(t *testing.T) {
	ok := `{"outcome":"exited","sandbox":"landlock","stdout_size":3,"stderr_size":1,"extra_outputs":[{"fd":4,"size":2}]}`
	result, err := decodeResult(reply{[]byte(ok), []byte("out!é")})
	require.NoError(t, err)
	require.Equal(t, &Result{Outcome: "exited", Sandbox: new("landlock"), Stdout: "out", Stderr: "!", Extra: map[int]string{4: "é"}}, result)
}
