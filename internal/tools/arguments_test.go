package tools

import (
	"math"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzArguments checks that what is accepted is in range, and that a refusal is short.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"job":1,"keys":["up"],"wait_ms":"0.5"}`, `{"job":"NaN","wait_ms":"Inf"}`, `{"job":2,"wait_ms":1e300,"keys":null}`,
		`{"job":3,"wait_ms":-1}`, `{"job":-1}`, `{"job":1,"job":2}`, "{\"\xff\":[]}", "[]", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		a := readArguments(data)
		job, wait := a.job(), a.wait()
		a.get("keys", "a list of strings", new([]string))
		if err := a.err(); err != nil {
			require.Less(t, utf8.RuneCountInString(err.Error()), 1000)
			return
		}
		require.True(t, a.has("job") && job >= 0 && job <= math.MaxInt32, "job %d", job)
		require.True(t, wait >= 0 && wait <= longestWait, "wait %v", wait)
	})
}
