package protocol

import (
	"os"

	"golang.org/x/sys/windows"
)

// duplicate gives a file of our own, so that the host may close its handle.
func duplicate(handle int) (*os.File, error) {
	var own windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(handle), self, &own, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(own), "host"), nil
}
