package host

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// The test plays a conhost that asks, which Wine's doesn't.
func TestTheConsolesQuestionIsAnsweredOnceAndTheRestIsKept(t *testing.T) {
	open := func(direction winpipe.Direction) (*winpipe.Pipe, *os.File) {
		ours, theirs, err := winpipe.New(direction)
		require.NoError(t, err)
		t.Cleanup(func() { ours.Close() })
		return ours, os.NewFile(uintptr(theirs), "conhost")
	}
	keys, typed := open(winpipe.Write)
	defer typed.Close()
	pipe, shows := open(winpipe.Read)
	shown := &Output{pipe: pipe, ended: func() {}}
	stop := (&terminal{keys: keys}).answerGreeting(shown)
	_, _ = shows.WriteString("before\x1b[cafter")
	answer := make([]byte, 32)
	n, err := typed.Read(answer)
	require.NoError(t, err)
	require.Regexp(t, `^\x1b\[\?[0-9;]+c$`, string(answer[:n]))
	stop()

	_, _ = shows.WriteString(", and later")
	shows.Close()
	var all []byte
	shown.Copy(func(chunk []byte) { all = append(all, chunk...) })
	require.Equal(t, "beforeafter, and later", string(all))
}
