// Package sandbox tests the Linux sandbox through package core.
//
// Each test runs on several machines: as root and as nobody, with user namespaces
// and with them refused, and with Landlock held to older versions. An attempt that
// the sandbox must stop is made again without it, where it must work. Attempts aim
// only at files, processes and loopback servers that the test has made.
package sandbox
