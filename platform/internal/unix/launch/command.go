//go:build linux || darwin

package launch

// Command is a process to start.
type Command struct {
	// Program is the file to run, which is not looked up. A relative one starts at Dir.
	Program   string
	Argv, Env []string
	// Files has our descriptor, or Closed, for each of the process's, by number.
	Files []int
	// Dir is an open directory to start in. Nil is ours.
	Dir *int
	// Session makes it the leader of a new session.
	Session bool
	// Terminal makes its descriptor 0 the controlling terminal of that session.
	Terminal bool
	// FileBytes bounds any file that it writes, for good. Zero leaves the limit as it is.
	FileBytes int64
	// System is what only this system can do.
	System
}
