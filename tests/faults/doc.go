// Package faults breaks what pinfold stands on, and checks that its promises
// hold. Each test runs on Linux, in a PID namespace of its own.
package faults
