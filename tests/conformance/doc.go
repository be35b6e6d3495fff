// Package conformance runs one table of cases, in cases/, through every
// interface of pinfold. docs/internals/testing.md says how to add a case or a driver.
package conformance
