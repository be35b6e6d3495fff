package lineage

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// Note is a keeper's word to its guard that a process is a member.
type Note struct {
	PID int
	ID  uint64
	// Command says that this is the command, and so that a new job has begun.
	Command bool
}

// A record begins with one of these. The first is contract.ReleaseMark, and the whole record.
const (
	ReleaseTag = 1 + iota
	commandTag
	memberTag
)

// maxNotes bounds what a guard remembers. It is above any Mac's process limit.
const maxNotes = 1 << 16

// Record is the note as it is written. A pipe takes that much whole or not at all.
func (n Note) Record() []byte {
	record := []byte{memberTag}
	if n.Command {
		record[0] = commandTag
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(record, uint32(n.PID)), n.ID)
}

// ReadNotes reads records until the keeper has gone. It returns those of its
// last job, and whether it released that job.
func ReadNotes(keeper io.Reader) (notes []Note, released bool) {
	records := bufio.NewReader(keeper)
	for {
		tag, err := records.ReadByte()
		if err != nil || tag == ReleaseTag {
			return notes, err == nil
		}
		var body [12]byte
		if _, err := io.ReadFull(records, body[:]); err != nil {
			return notes, false
		}
		if tag == commandTag {
			notes = notes[:0]
		} else if len(notes) == maxNotes {
			notes = slices.Delete(notes, 1, maxNotes/2) // the oldest, after the command
		}
		notes = append(notes, Note{
			PID: int(binary.LittleEndian.Uint32(body[:])), ID: binary.LittleEndian.Uint64(body[4:]), Command: tag == commandTag,
		})
	}
}
