package output

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASearchFindsItsMatchHoweverTheOutputIsChunked(t *testing.T) {
	output := strings.Repeat("not on port 1\n", 1000) + "on port 8080\n" + "more\n"
	end := int64(strings.Index(output, "more"))
	query := Pattern(t.Context(), regexp.MustCompile(`(?m)^on (port|(x)) (\d+)\n`))
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		l, lanes := newLanes()
		before := random.IntN(len(output))
		lanes[1].Append([]byte(output[:before]))
		go func(rest string, random *rand.Rand) {
			for rest != "" {
				n := min(len(rest), 1+random.IntN(1<<random.IntN(10)))
				lanes[1].Append([]byte(rest[:n]))
				rest = rest[n:]
			}
			l.End()
		}(output[before:], rand.New(rand.NewPCG(random.Uint64(), 0)))

		match, err := l.Search(t.Context(), query, 0)
		require.NoError(t, err)
		require.Equal(t, Match{Text: "on port 8080\n", Groups: []*string{new("port"), nil, new("8080")}, Cursor: end}, match)
		_, err = l.Search(t.Context(), Text("port"), match.Cursor)
		require.ErrorIs(t, err, ErrEnded)
	}
}

func TestASearchTakesEachStreamOnItsOwn(t *testing.T) {
	l, lanes := newLanes()
	for i, piece := range []string{"rea", "d", "dy", "one"} {
		lanes[1+i%2].Append([]byte(piece))
	}
	l.End()
	for text, cursor := range map[string]int64{"ready": 6, "done": 9, "d": 4} {
		match, err := l.Search(t.Context(), Text(text), 0)
		require.NoError(t, err)
		require.Equal(t, Match{Text: text, Cursor: cursor}, match)
	}
	_, err := l.Search(t.Context(), Text("dyone"), 0)
	require.ErrorIs(t, err, ErrEnded)
}

func TestNoCallWaitsForAnothersSearch(t *testing.T) {
	l, lanes := newLanes()
	lanes[1].Append([]byte("first"))
	searching, goOn, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		_, err := l.Search(t.Context(), Query{find: func([]byte) ([]int, error) {
			close(searching)
			<-goOn
			return []int{0, 1}, nil
		}}, 0)
		ended <- err
	}()
	<-searching
	lanes[1].Append([]byte(strings.Repeat("a", Window) + "z"))
	lanes[1].AwaitReaders()
	_, err := l.Search(t.Context(), Text("z"), 0)
	require.NoError(t, err)
	_, err = l.Read(0)
	require.NoError(t, err)
	close(goOn)
	require.NoError(t, <-ended)
}

func TestASearchWithNoTimeSeesTheWholeWindow(t *testing.T) {
	l, lanes := newLanes()
	lanes[1].Append([]byte(strings.Repeat("nothing\n", Window/8) + "port 8080\n"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	want := Match{Text: "port 8080", Groups: []*string{new("8080")}, Cursor: Window + 9}
	match, err := l.Search(ctx, Pattern(t.Context(), regexp.MustCompile(`port (\d+)`)), 0)
	require.NoError(t, err)
	require.Equal(t, want, match)

	// This one is too large for the quick way.
	match, err = l.Search(ctx, Pattern(t.Context(), regexp.MustCompile(`(?m)^port (\d{1,100})$`)), 0)
	require.NoError(t, err)
	require.Equal(t, want, match)
}

func TestAnUnfinishedLineEntersOnlyWhenItIsSoughtOrRead(t *testing.T) {
	l, lanes := newLanes()
	done, cancel := context.WithCancel(t.Context())
	cancel()
	lanes[1].AppendCleaned(nil, []byte("10%"))
	_, err := l.Search(done, Text("Password: "), 0)
	require.ErrorIs(t, err, context.Canceled)
	lanes[1].AppendCleaned([]byte("100%\n"), []byte("Password: "))
	match, err := l.Search(done, Text("Password: "), 0)
	require.NoError(t, err)
	lanes[1].AppendCleaned([]byte("Password: \n"), []byte("Sure? "))
	got, _ := l.Read(0)
	require.Equal(t, "100%\nPassword: \nSure? ", string(got.Data))
	require.EqualValues(t, 15, match.Cursor)
}
