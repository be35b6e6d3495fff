package api

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/internal/output"
)

// State is what a job is doing.
type State string

// The states. A job that keeps processes is Running.
const (
	Running         State = "running"
	WaitingForInput State = "waiting_for_input"
	Ended           State = "ended"
)

// ProgressOptions bound a call of Progress.
type ProgressOptions struct {
	// Wait is the longest that it takes, 10 s by default. Zero only looks.
	Wait *time.Duration
	// MaxBytes bounds the text, and Render's. The default is RenderBytes.
	MaxBytes *int64
	// Cursor, that of an earlier Progress, asks again for what came after that one.
	Cursor *int64
}

// Progress is what a job has done since the last one.
type Progress struct {
	// Text is the new output, cleaned and cut as in Render, with an unfinished
	// prompt. If OnScreen, it is the screen of a full-screen program.
	Text     string
	OnScreen bool
	// Omitted counts the bytes that were cut from Text, which has at most MaxBytes.
	Omitted, MaxBytes int64
	Cursor            int64

	State State
	// Result is nil until the command has ended.
	Result *Result
	// Ports are the TCP ports that the job listens on.
	Ports []int
}

// Render writes all that for a model, as Result.Render does.
func (p *Progress) Render() string {
	text := part{Excerpt: output.PlainExcerpt(p.Text, p.Omitted), wasCut: p.Omitted > 0, cutNote: "the new output was cut"}
	if p.OnScreen {
		text.heading = "screen"
	}
	page := page{parts: []part{text}, ifEmpty: "no new output", ifCut: cutAdvice, status: "the command is still running"}
	if p.Result != nil {
		page.describe(p.Result)
	} else if p.State == WaitingForInput {
		page.status = "the command is waiting for input"
	}
	if len(p.Ports) > 0 {
		ports := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Ports), "[]"), " ", ", ")
		page.notes = append(page.notes, "listening on port "+ports)
	}
	return page.within(p.MaxBytes)
}

// Screen is what a person would see on a job's terminal.
type Screen struct {
	Text   string
	Cursor Position
	// Alternate says that a full-screen program has the terminal.
	Alternate bool
}

// Position counts from zero.
type Position struct{ Row, Col int }

// StopOptions override a job's own way of stopping.
type StopOptions struct {
	// Signal is the polite request, SIGTERM by default.
	Signal syscall.Signal
	// Grace replaces Spec.Grace. It can shorten a stop that is under way.
	Grace *time.Duration
}

// Capabilities says how jobs are held here.
type Capabilities struct {
	// Mechanism is "subreaper", "job_object", "process_tracking" or "none".
	Mechanism string
	// Containment is "tree", "best_effort" or "unsupported".
	Containment string
	// Reason says why containment is unsupported.
	Reason string
	// Sandbox is "namespaces", "landlock", "seatbelt" or "none".
	Sandbox string
	// SandboxReason says why it is no stronger, and what it lacks here.
	SandboxReason string
}
