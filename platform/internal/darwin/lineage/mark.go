package lineage

import "strconv"

// Mark gives the names of two Mach services that don't exist. The sandbox of the
// command with that ID allows the first and denies the second. No descendant can
// shed that, and any other sandbox, or none, treats the two alike.
func Mark(command uint64) (allowed, denied string) {
	job := "dev.pinfold.job." + strconv.FormatUint(command, 10)
	return job + ".allowed", job + ".denied"
}

// marked says whether p is in the sandbox of the job's command.
func (f *Family) marked(p Process) bool {
	if f.command == 0 {
		return false
	}
	allowed, denied := Mark(f.command)
	answers := func(service string, wanted bool) bool {
		got, known := f.kernel.MayLookUp(p.PID, service)
		return known && got == wanted
	}
	// Race: a stranger may enter a sandbox or exit between two questions, and so
	// seem to tell the names apart. Neither can be undone before a third.
	return answers(denied, false) && answers(allowed, true) && answers(denied, false) && p.Still(f.kernel)
}
