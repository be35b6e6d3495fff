// Package core runs a command and takes back everything that it starts.
//
// When a job ends, by exit, timeout, cancellation, Runner.Close or the death of
// this program, all its processes are gone, however they detached. No other
// process is signalled, and a call is back by its timeout, its grace and one
// second, whoever holds its pipes.
//
// A timeout or a failing command is a Result. An error means that nothing ran.
//
// Each job runs under a keeper, which is this program started again
// under another name. The keeper takes over while packages are initialised, so
// main never runs in it, but the init functions of packages that don't import
// this one may. Spec.KeeperPath names a pinfold executable to use instead.
package core
