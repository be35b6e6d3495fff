//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// onResize calls follow after each change of this program's terminal's size.
func onResize(follow func()) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGWINCH)
	go func() {
		for range changed {
			follow()
		}
	}()
}
