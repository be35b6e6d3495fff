//go:build !wasip1

package pinfold

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// The values come from the struct, so a field that the shortcuts lack fails here.
func TestResultShortcutsAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for n := range 200 {
		value, _ := quick.Value(reflect.TypeFor[Result](), random)
		r := value.Interface().(Result)
		r.Outcome, r.Stderr, r.DurationMs = "exited", r.Stderr+"\"\\\x01\n", float64(random.Intn(1e9))/1000
		for _, count := range []*int64{&r.StdoutBytes, &r.StdoutLines, &r.StderrBytes, &r.StderrLines} {
			*count = random.Int63()
		}
		if n%2 == 0 {
			r.Leftovers = []Leftover{}
		} else {
			r.Leftovers = append(r.Leftovers, Leftover{1, `a"]},\`})
		}
		want, err := json.Marshal(&r)
		require.NoError(t, err)
		got, err := r.encode()
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))

		wire, err := json.Marshal(struct {
			Unknown any `json:"unknown"`
			Result
			StdoutSize int `json:"stdout_size"`
			StderrSize int `json:"stderr_size"`
		}{map[string]any{"ok": []any{"}", 1}}, r, len(r.Stdout), len(r.Stderr)})
		require.NoError(t, err)
		decoded, err := decodeResult(reply{wire, []byte(r.Stdout + r.Stderr)})
		require.NoError(t, err)
		require.Equal(t, &r, decoded)
	}
}

func TestPlainResultsAgreeWithTheLibrary(t *testing.T) {
	type plain struct {
		Text  string `json:"text"`
		Count int64  `json:"wordCount"`
		Done  bool   `json:"is_done"`
	}
	random := rand.New(rand.NewSource(2))
	for range 100 {
		value, _ := quick.Value(reflect.TypeFor[plain](), random)
		want, err := json.Marshal(value.Interface())
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(encodePlain(value, plainNames(value.Type()))))
	}
	for _, other := range []any{1, time.Time{}, &plain{}, struct{ plain }{}, Result{}, struct {
		Count int `json:"count,omitzero"`
	}{}, struct {
		Count int `json:"-"`
	}{}, struct {
		Wait time.Duration `json:"wait"`
	}{}} {
		require.Nil(t, plainNames(reflect.TypeOf(other)), "%T", other)
	}
}
