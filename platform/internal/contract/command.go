package contract

import (
	"os"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
)

// Mode says what stands behind one of a command's descriptors.
type Mode int

// The modes of a descriptor.
const (
	Closed     Mode = iota // a gap between extra pipes
	Null                   // the null device
	Inherit                // the host's descriptor of the same number
	InputPipe              // a pipe that the command reads
	OutputPipe             // a pipe that the command writes
	AsStdout               // whatever descriptor 1 is
	File                   // an open file of the host's, as it is
)

// QuietStart is how long a brief job runs before the host is told. One that ends
// within it costs only one message.
const QuietStart = 1500 * time.Microsecond

// Command is a job to start. Package core has filled in and checked every field.
type Command struct {
	// Argv is the program and its arguments. It is nil if Script is set.
	Argv []string
	// Program, if set, is the file to run, and Argv[0] is not looked up.
	Program string
	// Script is a string for Shell to run. An empty Shell is the system's.
	Script, Shell string
	// Env is the whole environment, as NAME=value.
	Env []string
	// Dir is the working directory. Empty is the host's.
	Dir string
	// OpenDir, if set, is used as opened, and Dir only names it in errors.
	// It may be closed once Launch returns.
	OpenDir *os.File
	// Descriptors has an entry for 0, 1, 2 and each one above, by number.
	Descriptors []Mode
	// Deadline is when the job times out. Zero is never.
	Deadline time.Time
	// Grace is the time from the polite request to the kill.
	Grace time.Duration
	// UntilEOF lets the job go on after the command's exit until every
	// OutputPipe has lost its last writer, or the job is empty.
	UntilEOF bool
	// Spare is Kept or Released to spare what outlives a normal exit.
	// Empty ends it.
	Spare Cleanup
	// Brief says that AwaitStart may wait QuietStart for the job's end, since
	// the caller has no use for its pid before that.
	Brief bool
	// KeeperPath is the pinfold executable. Empty is the running program.
	KeeperPath string
	// HostThread is the id of a remote host's calling thread, or zero for its first.
	HostThread int

	// Files has the open file for each descriptor of mode File. They may be
	// closed once Launch returns.
	Files map[int]*os.File
	// Terminal, if set, is the size of a new terminal that is the command's
	// controlling one, and its descriptors 0, 1 and 2. Their modes are then
	// InputPipe, OutputPipe and AsStdout, and Input(0) and Output(1) are its other side.
	Terminal *Size
	Limits   Limits
	// Sandbox, if set, confines the job. It stays open until the job is gone.
	Sandbox *sandbox.Sandbox
}

// Size is a terminal's.
type Size struct{ Cols, Rows int }

// Limits bound what a whole job uses. Zero is none.
type Limits struct {
	MemoryBytes int64
	CPUTime     time.Duration
	Processes   int64
	FileBytes   int64
}
