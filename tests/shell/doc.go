// Package shell tests the Shell and its tools with real versions of bash.
package shell
