package pinfold

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ProgressOptions bound a call of Progress. A nil one takes the default.
type ProgressOptions struct {
	Wait     *time.Duration
	MaxBytes *int64
}

// Progress is what a job has done since it was last asked.
type Progress struct {
	Text string `json:"text"`
	// State is "running", "waiting_for_input" or "ended".
	State string `json:"state"`
	// Ports are the TCP ports that the job listens on.
	Ports []int `json:"ports"`
	// Result is nil until the command has ended.
	Result *Result `json:"result"`
	// Rendered is all that, for a model.
	Rendered string `json:"rendered"`
}

// Progress returns when the job ends or waits for input, or after options.Wait.
func (j *Job) Progress(options ProgressOptions) (*Progress, error) {
	request := j.waiting(0, fields{"job": j.handle})
	if options.Wait != nil {
		request["wait_ms"] = milliseconds(*options.Wait)
	}
	if options.MaxBytes != nil {
		request["max_bytes"] = *options.MaxBytes
	}
	answer, err := send("job.progress", request, nil)
	if err != nil {
		return nil, err
	}
	var wire struct {
		Progress
		Result jsontext.Value `json:"result"`
	}
	if err = json.Unmarshal(answer.ok, &wire); err == nil && wire.Result.Kind() == '{' {
		wire.Progress.Result, err = decodeResult(reply{wire.Result, answer.body})
	}
	return &wire.Progress, err
}

// Process is a live process of a job.
type Process struct {
	PID         int     `json:"pid"`
	Command     string  `json:"command"`
	CPUMs       float64 `json:"cpu_ms"`
	MemoryBytes int64   `json:"memory_bytes"`
}

// Processes lists the job's live processes.
func (j *Job) Processes() ([]Process, error) {
	var answer struct {
		Processes []Process `json:"processes"`
	}
	_, err := Request("job.processes", fields{"job": j.handle}, nil, &answer)
	return answer.Processes, err
}
