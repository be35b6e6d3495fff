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

	handle uint64
	live   []int
}

type fields = map[string]any

// Start starts a command, and doesn't wait for it.
func Start(spec Spec) (*Job, error) {
	request := newLaunch("start", &spec)
	reply, err := request.send()
	if err != nil {
		return nil, err
	}
	job := &Job{handle: request.ID, live: spec.Live}
	return job, json.Unmarshal(reply.ok, job)
}

// waiting makes request a wait, during which the plugin's one thread reads no
// live output. A timeout of zero is none.
func (j *Job) waiting(timeout time.Duration, request fields) fields {
	if len(j.live) > 0 {
		request["unread"] = j.live
	}
	if timeout != 0 {
		request["timeout_ms"] = milliseconds(timeout)
	}
	return request
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Wait returns the job's result. After timeout, unless that is zero, it gives
// an *Error of kind "timeout", and the job goes on.
func (j *Job) Wait(timeout time.Duration) (*Result, error) {
	return requestResult("job.wait", j.waiting(timeout, fields{"job": j.handle}))
}

// Stop ends the job and all that it started.
func (j *Job) Stop() (*Result, error) { return requestResult("job.stop", fields{"job": j.handle}) }

// Signal sends a signal, such as "SIGINT", to the whole job.
func (j *Job) Signal(name string) error {
	_, err := Request("job.signal", fields{"job": j.handle, "signal": name}, nil, nil)
	return err
}

// SetTimeout moves the deadline to timeout from now.
func (j *Job) SetTimeout(timeout time.Duration) error {
	_, err := Request("job.set_timeout", fields{"job": j.handle, "timeout_ms": milliseconds(timeout)}, nil, nil)
	return err
}

// Write feeds a job whose Stdin is "pipe", or types on its terminal.
func (j *Job) Write(data []byte) (int, error) { return j.Input(0).Write(data) }

// CloseStdin ends the job's input.
func (j *Job) CloseStdin() error { return j.Input(0).Close() }

// Input is the pipe that the command reads on descriptor fd.
func (j *Job) Input(fd int) io.WriteCloser { return input{j.handle, fd} }

type input struct {
	Job uint64 `json:"job"`
	FD  int    `json:"fd"`
}

func (in input) Write(data []byte) (int, error) {
	if _, err := Request("job.write", in, data, nil); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (in input) Close() error {
	_, err := Request("job.close_input", in, nil, nil)
	return err
}

// Next waits for the next piece of live output. It gives io.EOF after the last.
func (j *Job) Next() (fd int, data []byte, err error) {
	var reply struct {
		FD   int  `json:"fd"`
		Done bool `json:"done"`
	}
	if data, err = Request("job.next", fields{"job": j.handle}, nil, &reply); reply.Done {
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
	text, err := Request("job.read", fields{"job": j.handle, "cursor": cursor}, nil, &output)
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
	_, err := Request("job.wait_for", j.waiting(timeout, fields{"job": j.handle, "pattern": pattern, "cursor": cursor}), nil, &match)
	return match, err
}

// Drop frees the handle. It doesn't stop the job.
func (j *Job) Drop() error {
	_, err := Request("job.drop", fields{"job": j.handle}, nil, nil)
	return err
}
