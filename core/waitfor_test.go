package core

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASlowPatternHoldsNeitherItsWaitNorTheRing(t *testing.T) {
	slow := regexp.MustCompile(strings.Repeat("[^z]{1000}", 8) + "z")
	output := []byte(strings.Repeat("a", ringSize))
	for _, inBacklog := range []bool{true, false} {
		j := &Job{ring: &ring{}, done: make(chan struct{})}
		if inBacklog {
			j.ring.append(1, output)
		}
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			_, err := j.WaitForPattern(ctx, slow, 0)
			ended <- err
		}()
		for waiting := false; !waiting; runtime.Gosched() {
			j.ring.mu.Lock()
			waiting = len(j.ring.searches) > 0
			j.ring.mu.Unlock()
		}
		start := time.Now()
		j.ring.append(1, output)
		_, err := j.WaitFor(t.Context(), "a", 0)
		require.NoError(t, err)
		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
		require.Less(t, time.Since(start), 8*time.Second)
	}
}

func TestAWaitWithNoTimeSearchesTheWholeBacklog(t *testing.T) {
	j := &Job{ring: &ring{}, done: make(chan struct{})}
	j.ring.append(1, []byte(strings.Repeat("nothing\n", ringSize/8)+"port 8080\n"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	want := Match{Text: "port 8080", Groups: []*string{new("8080")}, Cursor: ringSize + 9}
	match, err := j.WaitForPattern(ctx, regexp.MustCompile(`port (\d+)`), 0)
	require.NoError(t, err)
	require.Equal(t, want, match)

	// This one is too large for the quick way.
	match, err = j.WaitForPattern(t.Context(), regexp.MustCompile(`(?m)^port (\d{1,100})$`), 0)
	require.NoError(t, err)
	require.Equal(t, want, match)
}
