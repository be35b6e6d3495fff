package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func newLanes() (*Log, [3]*Lane) {
	l := NewLog(false, true)
	return l, [3]*Lane{1: l.NewLane(1, true), 2: l.NewLane(2, true)}
}

func randomText(random *rand.Rand) string {
	return strings.Repeat([]string{"a", "é", "€", "😀", "line\n"}[random.IntN(5)], random.IntN(1<<random.IntN(18)))
}

func TestReadAgreesWithTheWholeOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l, lanes := newLanes()
	var whole []byte
	for range 400 {
		piece := randomText(random)
		if random.IntN(4) > 0 {
			piece = strings.Repeat("s", random.IntN(9)) // which may join a segment
		}
		fd := 1 + random.IntN(2)
		if random.IntN(2) == 0 {
			l.NewLane(fd, false).Append([]byte("only in another form"))
		}
		lanes[fd].Append([]byte(piece))
		whole = append(whole, piece...)

		cursor := random.Int64N(int64(len(whole)) + 1)
		got, err := l.Read(cursor)
		require.NoError(t, err)
		require.EqualValues(t, len(whole), got.Cursor)
		require.True(t, string(whole[cursor+got.Gap:]) == string(got.Data) && utf8.Valid(got.Data))
		require.Less(t, got.Gap, max(0, int64(len(whole))-Window-cursor)+utf8.UTFMax)
	}
	_, err := l.Read(int64(len(whole)) + 1)
	require.ErrorContains(t, err, "cursor")
}

func TestAReaderGetsEveryByteInWholeCharactersOrLines(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, lanes := newLanes()
		r := l.NewReader(lanes[1], lanes[2])
		r.Lines = seed%2 == 0
		var written, got [3]strings.Builder
		go func() {
			defer r.Seal()
			for range 100 {
				fd, piece := 1+random.IntN(2), randomText(random)
				written[fd].WriteString(piece)
				lanes[fd].Append([]byte(piece))
				lanes[fd].AwaitReaders()
			}
		}()
		var open [3]int
		for number := uint64(1); ; number++ {
			chunk, err := r.Next(t.Context(), nil, number*(seed/2%2))
			if errors.Is(err, io.EOF) {
				break
			}
			require.True(t, err == nil && len(chunk.Data) > 0 && utf8.Valid(chunk.Data))
			if seed/2%2 == 1 {
				again, _ := r.Next(t.Context(), nil, number)
				require.True(t, string(again.Data) == string(chunk.Data))
			}
			got[chunk.FD].Write(chunk.Data)
			if open[chunk.FD] += len(chunk.Data); chunk.Data[len(chunk.Data)-1] == '\n' {
				open[chunk.FD] = 0
			}
			if r.Lines && open[chunk.FD] > 0 && open[chunk.FD] <= longestLine {
				rest, err := r.Next(t.Context(), []int{chunk.FD}, 0)
				require.ErrorIs(t, err, io.EOF, "half a line is for the end only, but %d bytes followed", len(rest.Data))
			}
			chunk.Recycle()
		}
		require.True(t, written[1].String() == got[1].String() && written[2].String() == got[2].String(), seed)
	}
}

// flood appends size bytes as a pipe's pump does, and tells how far it is.
func flood(lane *Lane, size int64) (sofar func() int64) {
	go func() {
		defer lane.End()
		for piece := make([]byte, 256<<10); size > 0; size -= int64(len(piece)) {
			lane.Append(piece)
			lane.AwaitReaders()
		}
	}()
	return func() int64 {
		synctest.Wait()
		return lane.log.Total()
	}
}

func drain(r *Reader) (size int64, _ error) {
	for {
		chunk, err := r.Next(context.Background(), nil, 0)
		if err != nil {
			return size, err
		}
		size += int64(len(chunk.Data))
		chunk.Recycle()
	}
}

func TestTheRuleForABacklog(t *testing.T) {
	const all = wideBacklog + 8<<20
	for name, c := range map[string]struct {
		meanwhile    func(*Reader)
		ahead, total int64
		end          error
	}{
		"a slow reader holds the job":    {func(*Reader) {}, usualBacklog, all, io.EOF},
		"a wait beside a reader too":     {func(r *Reader) { r.Waiting(true) }, usualBacklog, all, io.EOF},
		"a timed wait never drops":       {func(r *Reader) { r.Leave([]int{1}); r.Waiting(false); time.Sleep(2 * patience) }, wideBacklog, all, io.EOF},
		"an endless wait drops the rest": {func(r *Reader) { r.Waiting(true); r.Leave(nil); time.Sleep(2 * patience) }, all, wideBacklog, ErrOverflow},
		"nor do short ones that are cancelled": {func(r *Reader) {
			r.Leave(nil)
			for range 10 {
				release := r.Waiting(true)
				time.Sleep(patience / 2)
				release()
			}
		}, wideBacklog, all, io.EOF},
		"a stop outlasts a stalled reader": {func(r *Reader) { r.Stopping(time.Second); time.Sleep(time.Second) }, wideBacklog, all, io.EOF},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, lanes := newLanes()
			r := l.NewReader(lanes[1])
			sofar := flood(lanes[1], all)
			c.meanwhile(r)
			require.Equal(t, c.ahead, sofar(), name)
			size, err := drain(r)
			require.ErrorIs(t, err, c.end, name)
			require.Equal(t, c.total, size, name)
		})
	}
}

func TestAWriteIsStuckOnlyAtAFullBacklogThatNobodyReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, lanes := newLanes()
		r := l.NewReader(lanes[1])
		stuck := make(chan struct{}, 1)
		release := r.Writing(0, func() { stuck <- struct{}{} })
		require.EqualValues(t, wideBacklog, flood(lanes[1], 2*wideBacklog)())
		size := int64(0)
		for range 5 {
			time.Sleep(patience - time.Second)
			chunk, _ := r.Next(t.Context(), nil, 0)
			size += int64(len(chunk.Data))
		}
		require.Empty(t, stuck)
		<-stuck
		release()
		rest, _ := drain(r)
		require.EqualValues(t, 2*wideBacklog, size+rest)
	})
}

func TestNewsOfAFloodHasBothEnds(t *testing.T) {
	l, lanes := newLanes()
	for round := range 2 {
		for i := range 80_000 {
			lanes[1+i/1000%2].Append(fmt.Appendf(nil, "round %d line %d\n", round, i))
		}
		news, err := l.News(nil)
		require.NoError(t, err)
		text, cut := news.Excerpt(1000).Within(1000)
		require.True(t, cut && len(text) <= 1000)
		require.Regexp(t, fmt.Sprintf(`(?s)^round %d line 0\n.*bytes omitted.*line 79999\n$`, round), text)
	}
}

func TestNewsKeepsAPromptAndHoldsBackHalfAnEscape(t *testing.T) {
	l, lanes := newLanes()
	for _, step := range [][2]string{{"a\r\n\x1b[3", "a\n"}, {"1mred\x1b[0m", "red"}, {"\x1b[1G\x1b[0J> \x1b[3G", "> "}, {"", ""}} {
		lanes[1].Append([]byte(step[0]))
		news, _ := l.News(nil)
		text, _ := news.Excerpt(math.MaxInt64).Within(math.MaxInt64)
		require.Equal(t, step[1], text)
	}
}

func TestADiscardEndsANumberedReader(t *testing.T) {
	l, lanes := newLanes()
	r := l.NewReader(lanes[1])
	lanes[1].Append([]byte("one"))
	_, err := r.Next(t.Context(), nil, 1)
	require.NoError(t, err)
	r.Discard()
	for _, number := range []uint64{1, 2, 2} {
		_, err = r.Next(t.Context(), nil, number)
		require.ErrorIs(t, err, io.EOF)
	}
}

func TestALogThatNobodyWantsTellsItsGap(t *testing.T) {
	l := NewLog(false, false)
	lane := l.NewLane(1, true)
	require.False(t, l.Skip(5))
	lane.Append([]byte("start"))
	require.True(t, l.Skip(Window/2))
	l.Want()
	require.False(t, l.Skip(3))
	lane.Append([]byte("end"))
	got, _ := l.Read(0)
	require.Equal(t, Reading{Data: []byte("end"), Cursor: Window/2 + 8, Gap: Window/2 + 5}, got)
}
