package procfs

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANameCannotForgeTheParent(t *testing.T) {
	stat, ok := parseStat([]byte("42 (x) S 1 1\n) S 7 8 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 0"))
	require.True(t, ok)
	require.Equal(t, Stat{Name: "x) S 1 1\n", Parent: 7, Group: 8, Threads: 3, Foreground: -1}, stat)
}

func TestAZombieLeaderWithThreadsStillLives(t *testing.T) {
	stat, _ := parseStat([]byte("42 (x) Z 7 8 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 0"))
	require.False(t, stat.Zombie)
}

func TestReadStatAgreesWithTheKernel(t *testing.T) {
	require.NoError(t, CheckOurs())
	stat, ok := ReadStat(os.Getpid())
	require.True(t, ok)
	require.Equal(t, os.Getppid(), stat.Parent)
}
