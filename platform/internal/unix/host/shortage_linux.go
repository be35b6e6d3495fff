package host

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// What a guard and its keeper may want at their start, with room to spare. The
// kernel counts each thread as a process.
const (
	wantedProcesses    = 64
	wantedAddressSpace = 4 << 30
	wantedData         = 1 << 30
)

// tightLimits names each limit that may be why a process could not start.
func tightLimits() (limits []string) {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // it counts all users' threads, and so at least ours
	for _, l := range []struct {
		resource int
		wanted   uint64
		text     string
	}{
		{unix.RLIMIT_NPROC, uint64(system.Procs) + wantedProcesses, "the process limit (RLIMIT_NPROC, ulimit -u) is %d"},
		{unix.RLIMIT_AS, wantedAddressSpace, "the address space limit (RLIMIT_AS, ulimit -v) is %d bytes"},
		{unix.RLIMIT_DATA, wantedData, "the data size limit (RLIMIT_DATA, ulimit -d) is %d bytes"},
	} {
		var limit unix.Rlimit
		if unix.Getrlimit(l.resource, &limit) == nil && limit.Cur < l.wanted {
			limits = append(limits, fmt.Sprintf(l.text, limit.Cur))
		}
	}
	if most, tight := cgroupProcessLimit(); tight {
		limits = append(limits, fmt.Sprintf("the cgroup's process limit (pids.max) is %d", most))
	}
	return limits
}

// cgroupProcessLimit looks at this process's group, and at each one above it.
func cgroupProcessLimit() (most int, tight bool) {
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it, there is still the root
	_, own, _ := bytes.Cut(groups, []byte("0::"))
	for group := filepath.Join("/", string(bytes.TrimSpace(own))); ; group = filepath.Dir(group) {
		number := func(name string) (int, error) {
			text, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", group, name))
			return strconv.Atoi(string(bytes.TrimSpace(text)))
		}
		most, err := number("pids.max")
		if used, _ := number("pids.current"); err == nil && most < used+wantedProcesses {
			return most, true
		}
		if group == "/" {
			return 0, false
		}
	}
}
