//go:build !unix

package main

// onResize does nothing. A console tells of its size only among its key events.
func onResize(func()) {}
