package lineage

import "math"

// Observe lists the living members of the job that the keeper with that pid
// holds, for another process to read. It knows less than the keeper, which
// remembers parents that have gone.
func Observe(kernel Kernel, keeperPID int) []Process {
	keeper, ok := kernel.Identity(keeperPID)
	if !ok {
		return nil
	}
	f := Inherit(kernel, keeper.ID, nil)
	young, _ := f.readYoung()
	for _, command := range young {
		if command.ParentID != keeper.ID {
			continue
		}
		f.floor, f.command, f.session, f.sessionUntil = command.ID, command.ID, command.PID, math.MaxUint64
		members, _ := f.Scan()
		// Race: the session's number is the job's only until the keeper reaps the command.
		if command.Still(kernel) {
			return members
		}
	}
	return nil
}
