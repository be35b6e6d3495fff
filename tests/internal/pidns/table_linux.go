package pidns

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// Process is a line of the process table.
type Process struct {
	PID, Parent int
	Name        string
	// State is the letter that ps shows, such as T for stopped and Z for a zombie.
	State string
}

// Look describes the process that has pid, if there is one.
func Look(pid int) (Process, bool) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	open, shut := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 0 || shut < open {
		return Process{}, false
	}
	p := Process{PID: pid, Name: string(line[open+1 : shut])}
	_, err := fmt.Sscan(string(line[shut+1:]), &p.State, &p.Parent)
	return p, err == nil
}

// Table lists the namespace's processes, zombies too, except init and the test.
func Table() []Process {
	entries, err := os.ReadDir("/proc")
	if err != nil || !Inside() {
		panic(fmt.Sprint("no process table of the test's own: ", err))
	}
	var table []Process
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 && pid != os.Getpid() {
			if p, ok := Look(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}
