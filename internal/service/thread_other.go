//go:build !linux || !cgo

package service

// inheritThread needs no thread of its own here. Only Linux gives threads their
// own privileges, and a build without cgo is a server, which is told the thread.
func inheritThread(work func()) error {
	go work()
	return nil
}
