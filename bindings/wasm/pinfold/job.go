package pinfold

import (
	"io"
	"time"

	"github.com/go-json-experiment/json"
)

// Job is a running command. It outlives the call that started it, and ends
// with its instance. Drop it when you are done with it.
type Job struct {
	PID int `json:"pid"`
	id  uint64
}

type fields = map[string]any

// Start starts a command, and doesn't wait for it.
func Start(spec Spec) (*Job, error) {
	reply, err := exchange(launch("start", &spec))
	if err != nil {
		return nil, err
	}
	job := &Job{id: lastID}
	return job, json.Unmarshal(reply.ok, job)
}

// within adds a timeout to a request, unless it is zero.
func within(timeout time.Duration, request fields) fields {
	if timeout != 0 {
		request["timeout_ms"] = float64(timeout) / float64(time.Millisecond)
	}
	return request
}

// Wait returns the job's result. After timeout, unless that is zero, it gives
// an *Error of kind "timeout", and the job goes on.
func (j *Job) Wait(timeout time.Duration) (*Result, error) {
	return requestResult("job.wait", within(timeout, fields{"job": j.id}))
}

// Stop ends the job and all that it started.
func (j *Job) Stop() (*Result, error) { return requestResult("job.stop", fields{"job": j.id}) }

// Signal sends a signal, such as "SIGINT", to the whole job.
func (j *Job) Signal(name string) error {
	_, err := Request("job.signal", fields{"job": j.id, "signal": name}, nil, nil)
	return err
}

// SetTimeout moves the deadline to timeout from now.
func (j *Job) SetTimeout(timeout time.Duration) error {
	_, err := Request("job.set_timeout", fields{"job": j.id, "timeout_ms": float64(timeout) / float64(time.Millisecond)}, nil, nil)
	return err
}

// Write feeds a job whose Stdin is "pipe".
func (j *Job) Write(data []byte) (int, error) {
	if _, err := Request("job.write", fields{"job": j.id}, data, nil); err != nil {
		return 0, err
	}
	return len(data), nil
}

// CloseStdin ends the job's input.
func (j *Job) CloseStdin() error {
	_, err := Request("job.close_input", fields{"job": j.id}, nil, nil)
	return err
}

// Next waits for the next piece of live output. It gives io.EOF after the last.
func (j *Job) Next() (fd int, data []byte, err error) {
	var reply struct {
		FD   int  `json:"fd"`
		Done bool `json:"done"`
	}
	if data, err = Request("job.next", fields{"job": j.id}, nil, &reply); reply.Done {
		return 0, nil, io.EOF
	}
	return reply.FD, data, err
}

// Output is what a job has written since a cursor.
type Output struct {
	Text string `json:"text"`
	// Cursor is for the next Read, and Gap counts the bytes that this one missed.
	Cursor int64 `json:"cursor"`
	Gap    int64 `json:"gap"`
	Done   bool  `json:"done"`
}

// Read returns the recent output from cursor on, without waiting. Begin at zero.
func (j *Job) Read(cursor int64) (Output, error) {
	var output Output
	text, err := Request("job.read", fields{"job": j.id, "cursor": cursor}, nil, &output)
	output.Text = string(text)
	return output, err
}

// Match is what WaitFor found.
type Match struct {
	Text   string   `json:"match"`
	Groups []string `json:"groups"`
	// Cursor is just after it.
	Cursor int64 `json:"cursor"`
}

// WaitFor waits until the output from cursor on matches pattern, in RE2 syntax.
// Its *Error has the kind "timeout" or "ended". A timeout of zero is none.
func (j *Job) WaitFor(pattern string, cursor int64, timeout time.Duration) (Match, error) {
	var match Match
	_, err := Request("job.wait_for", within(timeout, fields{"job": j.id, "pattern": pattern, "cursor": cursor}), nil, &match)
	return match, err
}

// Drop frees the handle. It doesn't stop the job.
func (j *Job) Drop() error {
	_, err := Request("job.drop", fields{"job": j.id}, nil, nil)
	return err
}
