//go:build unix

package protocol

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumberedPieces(t *testing.T) {
	s, call := open(t)
	require.Nil(t, call(`{"id": 1, "op": "start", "spec": {"argv": ["cat"], "stdin": "pipe", "live": true}}`, "").Error)
	write := func(text string) { require.Nil(t, call(`{"id": 2, "op": "job.write", "job": 1}`, text).Error) }
	id := 10
	ask := func(piece int) func() reply {
		id++
		replies := make(chan Reply, 1)
		s.Submit(t.Context(), fmt.Appendf(nil, `{"id": %d, "op": "job.next", "job": 1, "piece": %d}`, id, piece), nil, 0, func(r Reply) { replies <- r })
		return func() reply { return parse(t, <-replies) }
	}
	cancel := func(target int) { call(fmt.Sprintf(`{"id": 3, "op": "cancel", "target": %d}`, target), "") }

	first, second, third, fourth := ask(1), ask(1), ask(1), ask(1)
	cancel(14)
	require.Equal(t, KindCanceled, fourth().Error.Kind, "a cancel doesn't wait for the others")
	cancel(11)
	require.Equal(t, KindCanceled, first().Error.Kind)
	require.Equal(t, "piece is 2, but the output is at piece 1", ask(2)().Error.Message)
	write("one")
	require.Equal(t, "one", second().body)
	require.Equal(t, "one", third().body)
	require.Equal(t, "one", ask(1)().body)

	next := ask(2)
	require.Equal(t, "piece is 1, but the output is at piece 2", ask(1)().Error.Message, "it doesn't wait behind the next")
	write("two")
	require.Equal(t, "two", next().body)

	call(`{"id": 2, "op": "job.close_input", "job": 1}`, "")
	require.Equal(t, true, ask(3)().OK["done"])
	require.Equal(t, true, ask(3)().OK["done"])
}
