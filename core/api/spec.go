// Package api has the values that go into a job and come out of it. Package core
// has an alias for each, so a program imports only that.
package api

import (
	"os"
	"time"
)

// Spec says what to run and how. A nil or empty field takes the Runner's value,
// and then the default in its tag. Options for which zero has a meaning are
// pointers: Grace: new(time.Duration(0)).
//
// The tags are the one table of options. The protocol, the CLI's flags, the
// defaults and the checks come from them.
type Spec struct {
	// Command is a string for Shell to run. Give this or Argv.
	Command string `option:"command,job"`
	// Argv is a program and its arguments, which no shell sees. A name without
	// a slash is looked up in the command's own PATH.
	Argv []string `option:"argv,job"`
	// Program is the file to run for Argv, in place of looking up Argv[0].
	Program string
	// Shell runs Command. The default is bash where there is one, or else
	// /bin/sh, and %COMSPEC% on Windows.
	Shell string `option:"shell" help:"the <program> that runs the string (default bash, /bin/sh or %COMSPEC%)"`

	// Cwd is the working directory, and by default the host's at the call.
	Cwd string `option:"cwd" help:"the working <directory>"`
	// OpenCwd is a directory that is used as opened, so that no rename can
	// change it. Cwd then only names it, and must with a Sandbox. It may be
	// closed once the job is launched.
	OpenCwd *os.File
	// Env is laid over the host's environment. A nil value unsets.
	Env map[string]*string `option:"env" help:"set a variable, as <NAME=value> (repeatable)"`
	// InheritEnv false leaves only Env.
	InheritEnv *bool `option:"inherit_env" default:"true" help:"with =false, pass only what --env sets"`
	// Unattended corrects the inherited environment for a command that no person
	// watches, so that editors, pagers and prompts return at once. Env still wins.
	Unattended *bool `option:"unattended" default:"true" help:"with =false, leave editors, pagers and prompts as they are inherited"`

	// Input is fed to stdin, which is then closed, unless Stdin is Pipe.
	// A command need not read it all.
	Input []byte `option:"input" help:"<text> to feed, in place of pinfold's own stdin"`
	// InputIsText says that Input is UTF-8, which is converted to Encoding.
	InputIsText bool
	// Stdin as Pipe lets Job.Write feed it. That is the default with Pty.
	Stdin Stdio `option:"stdin" default:"null" choices:"null pipe inherit" help:"<mode> of stdin: inherit (default) or null"`
	// Stdout and Stderr are captured if they are Pipe.
	Stdout Stdio `option:"stdout" default:"pipe" choices:"pipe null inherit" help:"<mode> of stdout: pipe, null or inherit"`
	Stderr Stdio `option:"stderr" default:"pipe" choices:"pipe null inherit" help:"<mode> of stderr: pipe, null or inherit"`
	// ExtraPipes gives the command pipes on descriptors 3 to 63 (Unix).
	ExtraPipes map[int]Direction `option:"extra_pipes"`
	// Files gives the command open files as they are, by descriptor, in place of
	// the four options above. A job's may be closed once it is launched.
	Files map[int]*os.File
	// Merge makes stderr share stdout's pipe, so that their order is exact.
	Merge *bool `option:"merge" default:"false" help:"send stderr to stdout, in exact order"`
	// Pty gives the command a terminal of its own as all three streams.
	Pty *Terminal `option:"pty" help:"run on a terminal; =COLSxROWS gives its size"`

	// Timeout counts from the call. When it passes, the job is stopped with
	// outcome TimedOut. The default is 120 s for Run and NoTimeout for Start.
	// It must be above zero, and is rounded up to a millisecond.
	Timeout *time.Duration `option:"timeout" default:"none" help:"stop the job after this <duration>, such as 30s, or none (default 120s)"`
	// IdleTimeout stops the job, with outcome IdleTimedOut, after this long
	// without output on any pipe. It is paused while output waits for a reader.
	IdleTimeout *time.Duration `option:"idle_timeout" default:"none" help:"stop the job after this <duration> without output"`
	// Grace is the time from the polite request to the kill. It ends as soon as
	// the job is empty. Zero kills at once.
	Grace *time.Duration `option:"grace,zero" default:"2s" help:"the <duration> from SIGTERM to SIGKILL (default 2s)"`
	// Until says what ends the job.
	Until Until `option:"until" default:"exit" choices:"exit eof" help:"the <event> that ends the job: exit (default) or eof"`
	// OnLeftovers decides about what still runs 250 ms after the command has
	// ended by itself. A timeout or cancel always kills.
	OnLeftovers LeftoverPolicy `option:"on_leftovers" default:"kill" choices:"kill keep release" help:"the <fate> of what outlives the command: kill (default) or release"`

	// MaxOutputBytes bounds the returned text of each stream, with the marker
	// for the cut. Zero captures nothing.
	MaxOutputBytes *int64 `option:"max_output_bytes,zero" default:"1048576" help:"keep this <many> bytes of each stream, or none (default 1048576, unless output streams through)"`
	// MaxOutputLines does the same for lines.
	MaxOutputLines *int64 `option:"max_output_lines,zero" default:"none" help:"keep this <many> lines of each stream"`
	// Truncate says what a cut keeps.
	Truncate Truncation `option:"truncate" default:"head_tail" choices:"head_tail head tail" help:"the <part> to keep: head_tail (default), head or tail"`
	// OnOverflow as OverflowStop ends the job, with outcome OutputLimit even if
	// the command has exited.
	OnOverflow Overflow `option:"on_overflow" default:"truncate" choices:"truncate stop" help:"the <action> past a limit: truncate (default) or stop"`
	// Spill names a file, made with mode 0600, for all of stdout and stderr. A
	// failure to write it is told in Result.Spill and costs nothing else. The
	// empty string is none.
	Spill *string `option:"spill" default:"" help:"also save the whole output in this <file>"`
	// MaxSpillBytes caps that file.
	MaxSpillBytes *int64 `option:"max_spill_bytes,zero" default:"268435456" help:"save at most this <many> bytes (default 268435456)"`
	// Encoding names what the command writes and reads. Invalid bytes become
	// U+FFFD. "bytes" doesn't decode.
	Encoding string `option:"encoding" default:"utf-8" help:"the <encoding> of input and output, such as gbk, or bytes (default utf-8)"`
	// Clean drops ANSI escapes and overwritten progress lines.
	Clean *bool `option:"clean" default:"false" help:"drop ANSI escapes and overwritten progress lines"`

	// Live lists the output descriptors whose every byte Job.Next delivers.
	// The job waits for a slow reader. Run refuses it.
	Live []int `option:"live,job"`
	// LiveAll makes every output pipe live.
	LiveAll bool
	// LiveFormat is LiveText by default, and LiveBytes if nothing is decoded.
	LiveFormat LiveFormat `option:"live_format" default:"text" choices:"text lines bytes"`

	// Sandbox confines what the job may touch. A job can only tighten its Runner's.
	Sandbox *Sandbox `option:"sandbox" help:"let the command write only in its directory, with no network"`
	// MaxMemoryBytes bounds what the whole job really uses. Past it, or the next
	// two, the job is killed at once, kept processes too.
	MaxMemoryBytes *int64 `option:"max_memory_bytes" default:"none" help:"kill the job when it uses this <many> bytes of memory"`
	// MaxCPUTime bounds the whole job's, ended processes included.
	MaxCPUTime *time.Duration `option:"max_cpu_time" default:"none" help:"kill the job after this <duration> of CPU time"`
	// MaxProcesses bounds those that are alive at once.
	MaxProcesses *int64 `option:"max_processes" default:"none" help:"kill the job when it has more than this <many> processes"`
	// MaxFileBytes bounds any one file that the job writes (Unix).
	MaxFileBytes *int64 `option:"max_file_bytes" default:"none" help:"let no file grow past this <many> bytes"`

	// Require is "tree" to refuse a start where only best effort is to be
	// had. The empty string is none.
	Require *string `option:"require" default:"" choices:"tree best_effort" help:"with tree, refuse a system whose <containment> is weaker"`
	// KeeperPath is the pinfold executable to use as keeper. The default is
	// $PINFOLD_KEEPER, and then the running program.
	KeeperPath string `option:"keeper_path" help:"the pinfold <executable> to use as keeper"`
}

// Terminal is the size of a job's terminal, up to 1,000 each way. Zero takes the
// default of 120 by 40.
type Terminal struct {
	Cols, Rows int
	// Off says that there is none, whatever the Runner's default.
	Off bool
}

// Sandbox says what a job may touch. Relative paths start at the Cwd that is
// given with it. A nil field takes the value in the Runner's sandbox, and then its default.
type Sandbox struct {
	// Write lists the trees that can be changed. The default is that Cwd, and an
	// empty list is read-only.
	Write []string `option:"write" help:"a <tree> that the sandbox may change (repeatable; default the working directory)"`
	// Read, if given, leaves only these, Write, and what the system's programs need.
	Read []string `option:"read" help:"let the sandbox read only this <tree> and the system's (repeatable)"`
	// Hide lists what can't be read, beside the home folder's stores of keys and tokens.
	Hide []string `option:"hide" help:"a <path> that the sandbox can't read (repeatable)"`
	// Protect lists what stays read-only inside a writable tree.
	Protect []string `option:"protect" help:"a <path> that stays read-only in a writable tree (repeatable)"`
	// Network allows all of it. The default is false.
	Network *bool `option:"network" help:"let the sandbox use the network"`
	// UnixSockets allows those that lie outside, which are ways out. The default is false.
	UnixSockets *bool `option:"unix_sockets" help:"let the sandbox reach Unix sockets outside it"`
	// Require is "namespaces" to refuse the weaker mechanism.
	Require string `option:"require" choices:"namespaces" help:"with namespaces, refuse the weaker <mechanism>"`
	// Off says that there is none. It is an error under a Runner that has one.
	Off bool
}
