//go:build unix && !linux

package shell

import "os"

// Bash 3.2 can't source a pipe: it reads only what fstat says is there.
const loadFormat = `eval "$(</dev/fd/%d)"`

// offer returns a pipe. The write ends when bash has read it all, or has gone.
func offer(script []byte) (*os.File, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	theirs.Fd() // makes it block, as bash expects
	go func() {
		defer ours.Close()
		_, _ = ours.Write(script) // the missing report tells of a failure
	}()
	return theirs, nil
}

func (*carrier) orReopen(string) string { return "" }
