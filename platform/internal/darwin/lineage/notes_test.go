package lineage

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func records(notes ...Note) *bytes.Buffer {
	var stream bytes.Buffer
	for _, note := range notes {
		stream.Write(note.Record())
	}
	return &stream
}

func TestGuardKeepsTheLastJobsNotes(t *testing.T) {
	last := []Note{{PID: 99_998, ID: 1 << 40, Command: true}, {PID: 257, ID: 1<<40 + 1}}
	stream := records(append([]Note{{PID: 1, ID: 1, Command: true}, {PID: 2, ID: 2}}, last...)...)
	stream.Write(Note{PID: 3}.Record()[:5])
	notes, released := ReadNotes(stream)
	require.Equal(t, last, notes)
	require.False(t, released)
}

func TestGuardSeesARelease(t *testing.T) {
	stream := records(Note{PID: 1, ID: 1, Command: true})
	stream.WriteByte(1)
	_, released := ReadNotes(stream)
	require.True(t, released)
}

func TestNotesAreBoundedAndKeepTheCommand(t *testing.T) {
	command := Note{PID: 1, ID: 1, Command: true}
	stream := records(command)
	const last = 2 * maxNotes
	for id := uint64(2); id <= last; id++ {
		stream.Write(Note{ID: id}.Record())
	}
	notes, _ := ReadNotes(stream)
	require.LessOrEqual(t, len(notes), maxNotes)
	require.Equal(t, command, notes[0])
	require.EqualValues(t, last, notes[len(notes)-1].ID)
}
