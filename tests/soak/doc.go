// Package soak runs many random jobs through every interface at once, in a PID
// namespace whose numbers are reused many times a second.
//
// Each job is a random process tree, with random output and a random end: an exit, a
// timeout, idleness, overflow, a limit, a cancel, a stop, or its Runner's close. It goes
// through Go, C, pinfold serve, Python, Node, the CLI, MCP, a plugin, or a host that forks
// and is interrupted. Each time that the pids start again from the bottom, a new bystander
// takes the lowest. The soak fails if:
//
//   - a process of a job lives when its call returns, which a lock that all of them inherit shows;
//   - a bystander gets a signal;
//   - a call returns more than a second after its grace (make test-faults allows two more);
//   - an outcome, an exit code or the output is not the job's;
//   - a terminal, a mount or a folder is left;
//   - the descriptors, threads or memory of a host, server, guard or keeper grow.
//
// A failure prints the seed and the job. A seed repeats the jobs, but not their timing.
package soak
