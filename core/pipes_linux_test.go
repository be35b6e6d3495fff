package core

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// Wide pipes use up an allowance that the user's other programs need too.
func TestFewInputPipesAreWideAtOnce(t *testing.T) {
	data := bytes.Repeat([]byte("x"), 512<<10)
	for range 2 {
		var jobs []*Job
		wide := 0
		for range 20 {
			job := start(t, Spec{Argv: []string{"sleep", "30"}, Stdin: Pipe})
			if jobs = append(jobs, job); job.Offer(0, data) == len(data) {
				wide++
			}
		}
		require.Equal(t, 16, wide)
		for _, job := range jobs {
			_, err := job.Stop(t.Context(), StopOptions{})
			require.NoError(t, err)
		}
	}
}
