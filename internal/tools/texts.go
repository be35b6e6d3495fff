package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// adviceBytes is the part of a text that the progress leaves for what to do next.
const adviceBytes = 1500

// follow gives a job's progress, and what the model can do next.
func (s *Set) follow(ctx context.Context, job *engine.Job, wait time.Duration) (string, error) {
	progress, err := job.Progress(ctx, api.ProgressOptions{Wait: &wait, MaxBytes: new(int64(api.RenderBytes - adviceBytes))})
	if err != nil {
		return "", err
	}
	text := progress.Render()
	if sandbox := s.Runner().Sandbox(); sandbox != nil && looksRefused(progress.Text) {
		if allows := fmt.Sprintf("[the sandbox allows %.900s", sandbox.Allows()); !strings.Contains(text, allows) {
			text += allows + "]\n"
		}
		text += "[if the sandbox refused this, work within it or ask the user to widen it. Another job's process takes shell_stop, not kill]\n"
	}
	var next string
	switch {
	case progress.State == api.Ended:
		s.forget(job)
		return text, nil
	case progress.Result != nil:
		next = "keeps those processes running: shell_send reads their output"
	case progress.State == api.WaitingForInput:
		next = "waits: shell_send types to it"
	case job.HasTerminal():
		next = "goes on: shell_send types to it or waits for more"
	default:
		next = "goes on: shell_send waits for more"
	}
	return fmt.Sprintf("%s[job %d %s, and shell_stop ends it]\n", text, job.ID(), next), nil
}

// looksRefused knows the words in which programs report the errors that a sandbox gives.
func looksRefused(output string) bool {
	output = strings.ToLower(output)
	for _, words := range []string{
		"read-only file system", "permission denied", "operation not permitted", "network is unreachable",
		"config: device or resource busy", "can't write viminfo",
		"could not resolve", "failure in name resolution", "getaddrinfo", "couldn't connect to server",
	} {
		if strings.Contains(output, words) {
			return true
		}
	}
	return false
}

func describeJobs(jobs []*engine.Job, cwd string) string {
	var text strings.Builder
	for _, job := range jobs {
		state := "running"
		if hasEnded(job) {
			state = "ended; shell_send gives its last output"
		} else if engine.Happened(job.Done()) {
			state = "keeps background processes"
		}
		if ports := job.Ports(); len(ports) > 0 {
			state += ", listening on port " + strings.ReplaceAll(strings.Trim(fmt.Sprint(ports[:min(len(ports), 8)]), "[]"), " ", ", ")
		}
		fmt.Fprintf(&text, "job %d (%s): %s\n", job.ID(), state, shorten(job.Command()))
	}
	if len(jobs) == 0 {
		text.WriteString("[no jobs are running]\n")
	}
	return text.String() + "[the shell is in " + shorten(cwd) + "]\n"
}

// shorten makes one printable line.
func shorten(text string) string {
	const longest = 140
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}
