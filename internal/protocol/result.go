package protocol

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/platform"
)

// resultFields is a api.Result as JSON has it. A reply gives each output's
// size in its body, and a document gives the output itself.
type resultFields struct {
	Outcome         api.Outcome    `json:"outcome"`
	OK              bool           `json:"ok"`
	PID             *int           `json:"pid"`
	ExitCode        *int           `json:"exit_code"`
	Signal          *string        `json:"signal"`
	SignalNumber    *int           `json:"signal_number"`
	Stdout          *string        `json:"stdout,omitzero"`
	Stderr          *string        `json:"stderr,omitzero"`
	Truncated       bool           `json:"truncated"`
	Binary          bool           `json:"binary"`
	StdoutSize      *int           `json:"stdout_size,omitzero"`
	StderrSize      *int           `json:"stderr_size,omitzero"`
	StdoutBytes     int64          `json:"stdout_bytes"`
	StdoutLines     int64          `json:"stdout_lines"`
	StdoutTruncated bool           `json:"stdout_truncated"`
	StderrBytes     int64          `json:"stderr_bytes"`
	StderrLines     int64          `json:"stderr_lines"`
	StderrTruncated bool           `json:"stderr_truncated"`
	Extra           []extraFields  `json:"extra_outputs"`
	Containment     string         `json:"containment"`
	Mechanism       string         `json:"mechanism"`
	Cleanup         api.Cleanup    `json:"cleanup"`
	Leftovers       []api.Leftover `json:"leftovers"`
	Outlived        bool           `json:"outlived"`
	Sandbox         *string        `json:"sandbox"`
	Notes           []string       `json:"notes"`
	Duration        float64        `json:"duration_ms"`
	Usage           usageFields    `json:"usage"`
	Spill           *spillFields   `json:"spill"`
}

type extraFields struct {
	FD        int   `json:"fd"`
	Size      int   `json:"size"`
	Bytes     int64 `json:"bytes"`
	Lines     int64 `json:"lines"`
	Truncated bool  `json:"truncated"`
}

type usageFields struct {
	CPU        float64 `json:"cpu_ms"`
	User       float64 `json:"user_ms"`
	System     float64 `json:"system_ms"`
	PeakMemory int64   `json:"peak_memory_bytes"`
}

type spillFields struct {
	Path    string  `json:"path"`
	RawPath []byte  `json:"path_base64,omitzero"`
	Bytes   int64   `json:"bytes"`
	Capped  bool    `json:"capped"`
	Error   *string `json:"error"`
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func describeResult(r *api.Result) *resultFields {
	f := &resultFields{
		Outcome: r.Outcome, OK: r.OK(), PID: pidOrNull(r.PID), Truncated: r.Truncated(), Binary: r.Binary,
		StdoutBytes: r.Stdout.Bytes, StdoutLines: r.Stdout.Lines, StdoutTruncated: r.Stdout.Truncated,
		StderrBytes: r.Stderr.Bytes, StderrLines: r.Stderr.Lines, StderrTruncated: r.Stderr.Truncated,
		Containment: r.Containment, Mechanism: r.Mechanism, Cleanup: r.Cleanup, Leftovers: r.Leftovers,
		Outlived: r.Outlived, Notes: r.Notes, Duration: milliseconds(r.Duration),
		Usage: usageFields{
			CPU: milliseconds(r.Usage.User + r.Usage.System), User: milliseconds(r.Usage.User),
			System: milliseconds(r.Usage.System), PeakMemory: r.Usage.PeakMemory,
		},
	}
	if r.ExitCode != -1 {
		f.ExitCode = &r.ExitCode
	}
	if r.Signal != 0 {
		f.Signal, f.SignalNumber = new(platform.SignalName(r.Signal)), new(int(r.Signal))
	}
	if r.Sandbox != "" {
		f.Sandbox = &r.Sandbox
	}
	if r.Spill != nil {
		f.Spill = &spillFields{Path: r.Spill.Path, RawPath: ifNotText(r.Spill.Path), Bytes: r.Spill.Bytes, Capped: r.Spill.Capped}
		if r.Spill.Err != nil {
			f.Spill.Error = new(r.Spill.Err.Error())
		}
	}
	return f
}

func resultAnswer(r *api.Result, err error) (Answer, error) {
	if err != nil {
		return Answer{}, err
	}
	f, body := describeResult(r), [][]byte{r.Stdout.Data, r.Stderr.Data}
	f.StdoutSize, f.StderrSize = new(len(r.Stdout.Data)), new(len(r.Stderr.Data))
	for _, fd := range slices.Sorted(maps.Keys(r.Extra)) {
		out := r.Extra[fd]
		f.Extra = append(f.Extra, extraFields{FD: fd, Size: len(out.Data), Bytes: out.Bytes, Lines: out.Lines, Truncated: out.Truncated})
		body = append(body, out.Data)
	}
	return Answer{OK: f, Body: body}, nil
}

func documentAnswer(r *api.Result, err error) (Answer, error) {
	if err != nil {
		return Answer{}, err
	}
	document, err := ResultDocument(r)
	return Answer{Body: [][]byte{document}}, err
}

// ResultDocument is a result, with its stdout and stderr, as one JSON object.
// Binary output is in base64.
func ResultDocument(r *api.Result) ([]byte, error) {
	f, asText := describeResult(r), func(data []byte) string { return string(data) }
	if r.Binary {
		asText = base64.StdEncoding.EncodeToString
	}
	f.Stdout, f.Stderr = new(asText(r.Stdout.Data)), new(asText(r.Stderr.Data))
	return json.Marshal(f, lenientText)
}

// ErrorDocument is an error as one JSON object.
func ErrorDocument(err error) ([]byte, error) {
	return json.Marshal(map[string]*Error{"error": Describe(err)}, lenientText)
}

// parseResult undoes resultAnswer, as far as Render needs.
func parseResult(message, body []byte) (*api.Result, error) {
	f := resultFields{StdoutSize: new(0), StderrSize: new(0)}
	if err := json.Unmarshal(message, &f, lenientText); err != nil || f.StdoutSize == nil || f.StderrSize == nil {
		return nil, optionError(KindInvalid, "result", "is not one that pinfold made")
	}
	fits := true
	output := func(size int, bytes, lines int64, truncated bool) api.Output {
		if fits = fits && size >= 0 && size <= len(body); !fits {
			size = 0
		}
		out := api.Output{Data: body[:size], Bytes: bytes, Lines: lines, Truncated: truncated}
		body = body[size:]
		return out
	}
	r := &api.Result{
		Outcome: f.Outcome, ExitCode: -1, Cleanup: f.Cleanup, Leftovers: f.Leftovers, Outlived: f.Outlived, Notes: f.Notes, Binary: f.Binary,
		Duration: time.Duration(f.Duration * float64(time.Millisecond)),
		Stdout:   output(*f.StdoutSize, f.StdoutBytes, f.StdoutLines, f.StdoutTruncated),
		Stderr:   output(*f.StderrSize, f.StderrBytes, f.StderrLines, f.StderrTruncated),
	}
	if !fits {
		return nil, optionError(KindInvalid, "result", "has more output than the body holds")
	}
	if f.ExitCode != nil {
		r.ExitCode = *f.ExitCode
	}
	if f.SignalNumber != nil {
		r.Signal = syscall.Signal(*f.SignalNumber)
	}
	if f.Spill != nil {
		r.Spill = &api.Spill{Path: f.Spill.Path, Bytes: f.Spill.Bytes, Capped: f.Spill.Capped}
		if f.Spill.Error != nil {
			r.Spill.Err = errors.New(*f.Spill.Error)
		}
	}
	return r, nil
}

// pidOrNull never gives 0, which kill would take for the caller's own group.
func pidOrNull(pid int) *int {
	if pid == 0 {
		return nil
	}
	return &pid
}
