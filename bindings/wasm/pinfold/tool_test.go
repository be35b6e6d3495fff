//go:build !wasip1

package pinfold

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

func randomText(random *rand.Rand, more ...string) string {
	pieces := append([]string{"a", `"`, `\`, `":`, ",", "}", "/", "'", "\n", "\t", "\b", "\x00", "\x7f", "é", "\u2028", "😀"}, more...)
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestTheShortcutReadsAsTheLibraryDoes(t *testing.T) {
	type flat struct {
		S string   `json:"s"`
		P *string  `json:"p"`
		B bool     `json:"b"`
		I int      `json:"i"`
		F *float64 `json:"f"`
		L []int    `json:"l"`
	}
	fields := schemaOf(reflect.TypeFor[flat](), nil).flatFields
	random := rand.New(rand.NewPCG(1, 2))
	literals := strings.Fields(`true false null 0 -0 12 1.0 1e2 -2.5 1e999 99999999999999999999 [1,2] {"s":"a"} "1" "true"`)
	taken := 0
	for range 20_000 {
		members := map[string]any{}
		for range random.IntN(3) {
			name := []string{"s", "p", "b", "i", "f", "l", "S", `s":`}[random.IntN(8)]
			if members[name] = randomText(random); random.IntN(2) == 0 {
				members[name] = jsontext.Value(literals[random.IntN(len(literals))])
			}
		}
		arguments, err := json.Marshal(members, json.Deterministic(true))
		require.NoError(t, err)
		var got, want flat
		if decodeFlat(string(arguments), fields, reflect.ValueOf(&got).Elem()) {
			require.NoError(t, json.Unmarshal(arguments, &want, strict), "%s", arguments)
			require.Equal(t, want, got, "%s", arguments)
			taken += min(len(members), 1)
		}
	}
	require.Greater(t, taken, 1000)
}

func TestQuoting(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := randomText(random, "\xff")
		quoted := appendQuoted(nil, []byte(text))
		var back string
		require.NoError(t, json.Unmarshal(quoted, &back))
		require.Equal(t, strings.ToValidUTF8(text, "\uFFFD"), back)
		if back == text {
			require.Len(t, quoted, quotedSize([]byte(text)))
		}
	}
}

func TestEveryOptionReachesTheDispatcher(t *testing.T) {
	spec := Spec{
		Command: "c", Argv: []string{"a", "\xff"}, Cwd: "d", Env: map[string]*string{"A": new("1"), "B": nil}, InheritEnv: new(false),
		Input: []byte("in"), Stdin: "pipe", Stdout: "null", Stderr: "inherit", Merge: true,
		TimeoutMs: new(math.Inf(1)), IdleTimeoutMs: new(1.5), GraceMs: new(0.0), Until: "eof", OnLeftovers: "keep",
		MaxOutputBytes: new(int64(0)), MaxOutputLines: new(int64(7)), Truncate: "tail", OnOverflow: "stop",
		Encoding: "bytes", Clean: true, Require: "tree", Live: []int{1, 2}, LiveFormat: "lines",
	}
	message, body := launch("run", &spec)
	_, options, _ := strings.Cut(string(message), `"spec":`)
	decoded, err := protocol.DecodeSpec([]byte(options), body)
	require.NoError(t, err)

	for field, value := range reflect.ValueOf(spec).Fields() {
		require.False(t, value.IsZero(), "set %s above", field.Name)
		got := reflect.ValueOf(decoded).FieldByName(strings.TrimSuffix(field.Name, "Ms"))
		require.False(t, got.IsZero(), field.Name)
		if !strings.HasSuffix(field.Name, "Ms") {
			require.EqualValues(t, reflect.Indirect(value).Interface(), reflect.Indirect(got).Interface(), field.Name)
		}
	}
	require.Equal(t, []time.Duration{math.MaxInt64, 1500 * time.Microsecond, 0}, []time.Duration{*decoded.Timeout, *decoded.IdleTimeout, *decoded.Grace})
}
