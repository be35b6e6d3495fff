package buffers

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
)

func TestGetGivesRoomAndNeverTheSameMemoryTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	held := map[*byte]bool{}
	for range 2000 {
		size := 1 + random.IntN(1<<(10+random.IntN(8)))
		b := Get(size)
		require.Empty(t, b)
		require.True(t, size <= cap(b) && cap(b) <= size+size/4, "%d for %d", cap(b), size)
		require.False(t, held[&b[:1][0]])
		if random.IntN(10) == 0 {
			held[&b[:1][0]] = true
		} else {
			Put(b)
		}
	}
}

func TestSpareMemoryIsReusedAndThenFreed(t *testing.T) {
	b := Get(3 << 20)[:1]
	memory := weak.Make(&b[0])
	Put(b)
	b = Get(3 << 20)[:1]
	require.Same(t, memory.Value(), &b[0])
	Put(b)
	require.Eventually(t, func() bool {
		runtime.GC()
		return memory.Value() == nil
	}, 10*time.Second, time.Millisecond)
}
