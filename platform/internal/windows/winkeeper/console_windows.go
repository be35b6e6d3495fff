package winkeeper

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// All of this runs in the keeper, on its own console.

var (
	kernel32              = windows.NewLazySystemDLL("kernel32.dll")
	getConsoleProcessList = kernel32.NewProc("GetConsoleProcessList")
	setConsoleCtrlHandler = kernel32.NewProc("SetConsoleCtrlHandler")
)

func stopIgnoringCtrlC() { _, _, _ = setConsoleCtrlHandler.Call(0, 0) }

// resetConsole also undoes an earlier job's chcp. Asking is cheaper than
// setting, for which conhost looks for a font. The input keeps the page that it
// began with: with UTF-8, .NET Framework puts a BOM before what it pipes to a child.
func resetConsole(inputPage uint32) {
	const utf8 = 65001
	if page, _ := windows.GetConsoleOutputCP(); page != utf8 {
		_ = windows.SetConsoleOutputCP(utf8)
	}
	if page, _ := windows.GetConsoleCP(); page != inputPage {
		_ = windows.SetConsoleCP(inputPage)
	}
}

// openConsole gives the console's handles, in the order of a command's three.
func openConsole(stdio *[3]windows.Handle) (err error) {
	for fd, device := range []string{"CONIN$", "CONOUT$", "CONOUT$"} {
		if stdio[fd], err = winpipe.OpenDevice(device); err != nil {
			break
		}
	}
	return err
}

func inputMode() (mode uint32, err error) {
	input, err := winpipe.OpenDevice("CONIN$")
	if err == nil {
		defer windows.Close(input)
		err = windows.GetConsoleMode(input, &mode)
	}
	return mode, err
}

// interruptJob says whom the event could reach. The numbers only decide how
// long the host waits, so a reused one can hurt nobody.
func interruptJob(withBreak bool) ([]uint32, error) {
	self := windows.GetCurrentProcessId()
	listeners := slices.DeleteFunc(attached(), func(pid uint32) bool {
		return pid == self || !withBreak && winjob.IgnoresCtrlC(pid)
	})
	if len(listeners) == 0 {
		return nil, nil
	}
	if withBreak {
		return listeners, winjob.InterruptOwnConsole(windows.CTRL_BREAK_EVENT)
	}
	return listeners, winjob.InterruptOwnConsole(windows.CTRL_C_EVENT)
}

func attached() []uint32 {
	for pids := make([]uint32, 64); ; {
		count, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&pids[0])), uintptr(len(pids)))
		if int(count) <= len(pids) {
			return pids[:count]
		}
		pids = make([]uint32, 2*count)
	}
}
