package procfs

import (
	"bytes"
	"os"
	"strconv"
	"time"
)

// tick is USER_HZ, the unit of times in /proc.
const tick = 10 * time.Millisecond

// Stat is what pinfold needs of /proc/PID/stat.
type Stat struct {
	Name    string
	Parent  int
	Group   int
	Threads int
	// Zombie says that every thread has exited.
	Zombie bool
	// Busy says that its first thread runs, or waits for a processor or the disk.
	Busy bool
	// Stopped says that a signal or a debugger holds it.
	Stopped bool
	// Forked says that it has not called exec since its birth.
	Forked bool
	// Terminal is the device number of its controlling terminal, and Foreground
	// the group that has that terminal.
	Terminal   uint64
	Foreground int
	// Born tells it from a later process with the same number.
	Born int64
	// CPU is its own time, and ChildCPU that of the children that it has waited for.
	CPU, ChildCPU time.Duration
	// Faults counts its page faults, and Resident the bytes that it has in memory.
	Faults, Resident int64
}

// ReadStat describes whichever process has pid at this moment.
func ReadStat(pid int) (Stat, bool) {
	var space [1024]byte
	line, _ := ReadStart(space[:], Dir(pid)+"/stat", 0)
	return parseStat(line)
}

func parseStat(line []byte) (Stat, bool) {
	// The name is the process's own choice, and may hold spaces and brackets.
	open, shut := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 0 || shut < open {
		return Stat{}, false
	}
	// The fields' numbers in proc_pid_stat(5).
	const (
		state, parent, group, terminal, foreground, flags = 3, 4, 5, 7, 8, 9
		minorFaults, majorFaults                          = 10, 12
		user, system, childUser, childSystem              = 14, 15, 16, 17
		threads, born, resident                           = 20, 22, 24
		forkedFlag                                        = 0x40 // PF_FORKNOEXEC
	)
	var field [resident + 1]int64
	var letter byte
	next := state
	for text := range bytes.FieldsSeq(line[shut+1:]) {
		if next == state {
			letter = text[0]
		} else {
			field[next], _ = strconv.ParseInt(string(text), 10, 64)
		}
		if next++; next > resident {
			break
		}
	}
	return Stat{
		Name:       string(line[open+1 : shut]),
		Parent:     int(field[parent]),
		Group:      int(field[group]),
		Threads:    int(field[threads]),
		Zombie:     letter == 'Z' && field[threads] <= 1,
		Busy:       letter == 'R' || letter == 'D',
		Stopped:    letter == 'T' || letter == 't',
		Forked:     field[flags]&forkedFlag != 0,
		Terminal:   uint64(uint32(field[terminal])),
		Foreground: int(field[foreground]),
		Born:       field[born],
		CPU:        time.Duration(field[user]+field[system]) * tick,
		ChildCPU:   time.Duration(field[childUser]+field[childSystem]) * tick,
		Faults:     field[minorFaults] + field[majorFaults],
		Resident:   field[resident] * int64(os.Getpagesize()),
	}, next > threads
}
