package procs

import "golang.org/x/sys/unix"

func list() []int {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		panic(err)
	}
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}

// The system gives the arguments and the environment in one block. Only its
// start, the program's path, is fit to be shown.
func describe(pid int) (arguments, environment []byte) {
	const argumentCountSize = 4
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(block) < argumentCountSize {
		return nil, nil
	}
	return []byte(unix.ByteSliceToString(block[argumentCountSize:])), block
}
