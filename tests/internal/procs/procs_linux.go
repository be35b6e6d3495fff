package procs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func list() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		panic(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		panic(err)
	}
	return numbers(names)
}

func describe(pid int) (arguments, environment []byte) {
	dir := fmt.Sprint("/proc/", pid)
	for giveUp := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		arguments, _ = os.ReadFile(dir + "/cmdline")
		environment, _ = os.ReadFile(dir + "/environ")
		if len(arguments) > 0 && len(environment) > 0 {
			return arguments, environment
		}
		// Both are empty for a moment in exec, and for good in a process that has no program.
		again, _ := os.ReadFile(dir + "/cmdline")
		if _, err := os.Readlink(dir + "/exe"); err != nil || len(again) > 0 && bytes.Equal(again, arguments) || time.Now().After(giveUp) {
			return arguments, environment
		}
	}
}

func numbers(words []string) []int {
	var found []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

// Holdings is what a process and its descendants hold between them.
type Holdings struct {
	Processes, Zombies, Descriptors, Threads int
	// Memory is resident and anonymous, and PeakMemory the sum of each
	// process's resident peak. Both are in KiB.
	Memory, PeakMemory int
}

// MeasureOne leaves out the descendants. A process that is gone holds nothing.
func MeasureOne(pid int) (sum Holdings) {
	sum.add(pid)
	return sum
}

// Measure adds up the tree under pid, which includes pid.
func Measure(pid int) (sum Holdings) {
	for pending := []int{pid}; len(pending) > 0; pending = pending[1:] {
		sum.add(pending[0])
		lists, _ := filepath.Glob(fmt.Sprint("/proc/", pending[0], "/task/*/children"))
		for _, path := range lists {
			children, _ := os.ReadFile(path)
			pending = append(pending, numbers(strings.Fields(string(children)))...)
		}
	}
	return sum
}

func (sum *Holdings) add(pid int) {
	dir := fmt.Sprint("/proc/", pid)
	status, err := os.ReadFile(dir + "/status")
	if err != nil {
		return
	}
	field := func(name string) (value int) {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":")
		_, _ = fmt.Sscan(rest, &value)
		return value
	}
	sum.Processes++
	if strings.Contains(string(status), "\nState:\tZ") {
		sum.Zombies++
	}
	descriptors, _ := os.ReadDir(dir + "/fd")
	sum.Descriptors += len(descriptors)
	sum.Threads += field("Threads")
	sum.Memory += field("RssAnon")
	sum.PeakMemory += field("VmHWM")
}
