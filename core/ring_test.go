package core

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestRingAgreesWithTheWholeOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var r ring
	var whole []byte
	for range 40 {
		piece := strings.Repeat([]string{"a", "é", "€", "😀"}[random.IntN(4)], random.IntN(1<<random.IntN(20)))
		r.append(1, []byte(piece))
		whole = append(whole, piece...)

		cursor := random.Int64N(int64(len(whole)) + 1)
		got := r.read(cursor)
		require.EqualValues(t, len(whole), got.Cursor)
		require.True(t, string(whole[cursor+got.Gap:]) == string(got.Data) && utf8.Valid(got.Data))
		require.Less(t, got.Gap, max(0, int64(len(whole))-ringSize-cursor)+utf8.UTFMax)
	}
	err := r.checkCursor(r.total + 1)
	require.ErrorContains(t, err, "cursor")
}

func TestAWaitFindsItsMatchHoweverTheOutputIsChunked(t *testing.T) {
	output := strings.Repeat("not on port 1\n", 1000) + "on port 8080\n" + "more\n"
	end := int64(strings.Index(output, "more"))
	pattern := regexp.MustCompile(`(?m)^on (port|(x)) (\d+)\n`)
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		j := &Job{ring: &ring{}, done: make(chan struct{})}
		before := random.IntN(len(output))
		j.ring.append(1, []byte(output[:before]))
		go func(rest string, random *rand.Rand) {
			for rest != "" {
				n := min(len(rest), 1+random.IntN(1<<random.IntN(10)))
				j.ring.append(1, []byte(rest[:n]))
				rest = rest[n:]
			}
			close(j.done)
		}(output[before:], rand.New(rand.NewPCG(random.Uint64(), 0)))

		match, err := j.WaitForPattern(context.Background(), pattern, 0)
		require.NoError(t, err)
		require.Equal(t, Match{Text: "on port 8080\n", Groups: []*string{new("port"), nil, new("8080")}, Cursor: end}, match)
		_, err = j.WaitFor(context.Background(), "port", match.Cursor)
		require.ErrorIs(t, err, ErrEnded)
	}
}

func TestAWaitTakesEachStreamOnItsOwn(t *testing.T) {
	j := &Job{ring: &ring{}, done: make(chan struct{})}
	for i, piece := range []string{"rea", "d", "dy", "one"} {
		j.ring.append(1+i%2, []byte(piece))
	}
	close(j.done)
	for text, cursor := range map[string]int64{"ready": 6, "done": 9, "d": 4} {
		match, err := j.WaitFor(context.Background(), text, 0)
		require.NoError(t, err)
		require.Equal(t, Match{Text: text, Cursor: cursor}, match)
	}
	_, err := j.WaitFor(context.Background(), "dyone", 0)
	require.ErrorIs(t, err, ErrEnded)
}
