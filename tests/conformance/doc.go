// Package conformance runs one table of cases, in cases/, through every
// interface of pinfold.
//
// # Add a case
//
// A case is one request, or a list of steps:
//
//	---
//	- name: timeout-skips-the-rest
//	  systems: [unix]
//	  run: {command: "sleep 2; touch marker", timeout_ms: 1000}
//	  expect: {outcome: timed_out}
//	  took: [1000, 1500]
//	  never: [marker]
//
//	- name: stop
//	  steps:
//	    - {start: {fixture: "session [ deaf mark=ready hang ] hang"}, await: {ready: x}}
//	    - {call: job.stop, fields: {grace_ms: 100}, expect: {outcome: canceled}}
//
// Requests and replies are those of docs/protocol.md. A job runs in an empty folder.
// "fixture:" is short for an argv that runs the fixture. When a result arrives, the
// harness checks that the job's processes are gone, that the call was back by
// timeout + grace + 1 s, and that the fields agree.
//
//	run, start, call     A request. call takes fields and body
//	do                   An action of the harness, such as cancel, read_live or kill_host. See actions_test.go
//	repeat, each         Steps to run many times: all rounds through one driver, and a sample through the rest
//	as, job, runner      Name a job or Runner, or use one
//	background           Go on without the reply
//	expect, error        Fields of the reply or the error: values, or operators such as {contains: x}. See match_test.go
//	took                 The least and the most milliseconds
//	provided             Result fields or files which show that the command got ready before its timeout
//	gone, alive          Jobs whose processes are so
//	files, await, never  Files that match now, come to match, or never exist
//	systems, through     Where the case applies, and for which DRIVER/USER pattern
//	needs                Features that its steps don't show
//	host                 A new host: own, with-input, or a state in state_linux_test.go such as pid-1
//	heavy                The case uses much CPU, so it runs after the others
//
// Strings are Go templates, with {{dir}}, {{repeat "x" 1000}} and the other functions in spec_test.go.
//
// A step that is over 2 s late fails at once. A case that is less late, or misses its
// "provided", runs again, and the run prints why. It fails the fourth time, when it runs
// alone. Lateness within the time of 20 plain starts of the fixture doesn't count. So make
// the wrong behaviour slow (sleep 30), and wait for a file rather than for a time.
//
// # Add a driver
//
// Add an entry to drivers_test.go. It starts a host that takes the frames of pinfold serve,
// and answers each through the interface under test. It lists what that interface lacks:
// requests, options and needs. Cases that use those are left out.
//
// On Windows the harness looks in build/windows-amd64. Choose -drivers that exist there.
package conformance
