package main

import (
	"context"
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

// follow answers for a job's terminal and progress.
func follow(ctx context.Context, job *core.Job, r *request) (fields, error) {
	switch r.Op {
	case "job.press":
		return nil, job.Press(r.Keys...)
	case "job.resize":
		return nil, job.Resize(r.Cols, r.Rows)
	case "job.screen":
		screen, err := job.Screen()
		return fields{"text": screen.Text, "cursor": fields{"row": screen.Cursor.Row, "col": screen.Cursor.Col}, "alternate": screen.Alternate}, err
	case "job.processes":
		processes, err := job.Processes()
		var listed []fields
		for _, p := range processes {
			listed = append(listed, fields{"pid": p.PID, "command": p.Command, "cpu_ms": p.CPU.Seconds() * 1000, "memory_bytes": p.MemoryBytes})
		}
		return fields{"processes": listed}, err
	}
	options := core.ProgressOptions{MaxBytes: r.MaxBytes.Value}
	if r.Wait != nil {
		options.Wait = new(core.DurationOf(*r.Wait, time.Millisecond))
	}
	progress, err := job.Progress(ctx, options)
	if err != nil {
		return nil, err
	}
	ok := fields{"text": progress.Text, "state": progress.State, "ports": progress.Ports, "rendered": progress.Render(), "result": nil}
	if progress.Result != nil {
		ok["result"], _, _ = describe(progress.Result, nil)
	}
	return ok, nil
}
