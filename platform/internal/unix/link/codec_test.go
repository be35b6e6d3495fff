package link

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

func samples() []Message {
	return []Message{
		&Hello{Version: "1.2.3", PID: 7, Refusal: "no"},
		&Start{
			Program: "sh", Argv: []string{"sh", "", "\xff"}, Env: []string{"A=b"}, Umask: 0o22, Targets: []int{0, 1, 2, 9},
			Outputs: 2, Timeout: Never, Grace: time.Second, UntilEOF: true, Spare: contract.Kept,
		},
		&Started{PID: 1 << 22},
		&Failed{Step: StepExec, Errno: syscall.ENOENT},
		&Stop{Cause: contract.Canceled, Signal: syscall.SIGINT, Grace: 1},
		&Signal{Signal: syscall.SIGHUP},
		&SetTimeout{Timeout: time.Hour},
		&Confirm{},
		&Report{Reusable: true, Report: contract.Report{
			Outcome: contract.Exited, Cleanup: contract.Verified, Exited: true, ExitCode: 3,
			Leftovers: []contract.Leftover{{PID: 5, Name: "a) b"}}, Usage: contract.Usage{User: 1, System: 2, PeakMemory: 3},
		}},
	}
}

func TestEveryKindSurvivesTheWire(t *testing.T) {
	require.Len(t, samples(), len(kinds))
	for _, sent := range samples() {
		frame := Append(nil, sent)
		got, size, err := Parse(append(frame, "next"...))
		require.NoError(t, err)
		require.Equal(t, sent, got)
		require.Len(t, frame, size)
	}
}

// A request whose sending failed may go to another keeper only because of this.
func TestPartOfAFrameIsNoMessage(t *testing.T) {
	for _, sent := range samples() {
		frame := Append(nil, sent)
		for cut := range frame {
			got, _, err := Parse(frame[:cut])
			require.NoError(t, err)
			require.Nil(t, got)
		}
	}
}

func TestHelloKeepsItsLayoutForEveryVersion(t *testing.T) {
	require.Equal(t, "\x07\x00\x00\x00\x00\x060.1\x0e\x00", string(Append(nil, &Hello{Version: "0.1", PID: 7})))
}

func TestOversizedFrameIsRefusedAtItsHeader(t *testing.T) {
	_, _, err := Parse([]byte{0xff, 0xff, 0xff, 0x7f})
	require.ErrorIs(t, err, ErrMalformed)
}

func FuzzParse(f *testing.F) {
	for _, m := range samples() {
		f.Add(Append(nil, m))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, size, err := Parse(data)
		if err != nil || m == nil {
			return
		}
		require.LessOrEqual(t, size, len(data))
		again, _, err := Parse(Append(nil, m))
		require.NoError(t, err)
		require.Equal(t, m, again)
	})
}
