package launcher

import (
	"bytes"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/version"
)

var full = Request{
	Program: "/bin/é", Argv: []string{"", "2", "a b\n"}, Env: []string{"A=\xff"}, Files: []int{0, 1, 2, -1, 4},
	Terminal: true, FileBytes: 1 << 40, Seatbelt: []string{"(version 1)", "P0", ""},
}

func TestARequestArrivesAsGiven(t *testing.T) {
	for _, sent := range []Request{full, {Program: "true"}} {
		got, err := Decode(sent.Encode())
		require.NoError(t, err)
		require.Equal(t, sent, *got)
	}
}

func TestTheKeepersDescriptorsBecomeTheLaunchers(t *testing.T) {
	got, err := Decode((&Request{Files: []int{9, 7, 7, -1, 0}}).Encode())
	require.NoError(t, err)
	require.Equal(t, []int{0, 1, 2, -1, 4}, got.Files)
}

func TestNoPartOfARequestRuns(t *testing.T) {
	encoded := full.Encode()
	for size := range encoded {
		_, err := Decode(encoded[:size])
		require.Error(t, err, size)
	}
	_, err := Decode(bytes.Replace(encoded, []byte(version.Number), []byte("another"), 1))
	require.Error(t, err)
}

func TestOnlyReadyAloneMeansThatItRan(t *testing.T) {
	_, _, ran := ReadAnswer([]byte(Ready))
	require.True(t, ran)
	for answer, wanted := range map[string]string{
		"":        StepStart,
		"no idea": StepStart,
		string(Failure("take the terminal", syscall.EIO)):       "take the terminal",
		Ready + string(Failure("run the program", syscall.EIO)): "run the program",
	} {
		step, errno, ran := ReadAnswer([]byte(answer))
		require.Equal(t, []any{wanted, syscall.EIO, false}, []any{step, errno, ran})
	}
}
