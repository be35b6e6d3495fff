// Package procs finds a job's processes without asking pinfold, so that a test
// can see for itself that they are gone.
package procs

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// Variable carries a Token in a command's environment. The fixture also passes
// it to its children as an argument.
const Variable = "PINFOLD_TEST_TOKEN"

// Token marks the processes that have it in their environment or arguments.
type Token struct {
	text string
	// older holds the pids from before the token, which can't have it. Leaving
	// them unread keeps a search short, and away from other people's processes.
	older map[int]bool
}

// Process is one that has a Token.
type Process struct {
	PID         int
	CommandLine string
}

func (p Process) String() string { return fmt.Sprintf("%d (%.80s)", p.PID, p.CommandLine) }

// NewToken makes a token, and kills what still has it when the test ends.
func NewToken(t testing.TB) Token {
	token := Token{text: "pinfold-test-" + rand.Text(), older: map[int]bool{}}
	for _, pid := range list() {
		token.older[pid] = true
	}
	t.Cleanup(token.Kill)
	return token
}

// Part makes a token for one of several jobs. The whole finds its processes too.
func (k Token) Part(n int) Token { return Token{fmt.Sprintf("%s-%d-", k.text, n), k.older} }

func (k Token) String() string { return k.text }

// Find lists the living processes that have the token.
func (k Token) Find() []Process {
	var found []Process
	for _, pid := range list() {
		if k.older[pid] {
			continue
		}
		if process, marked := k.marks(pid); marked {
			found = append(found, process)
		}
	}
	return found
}

func (k Token) marks(pid int) (Process, bool) {
	arguments, environment := describe(pid)
	if !bytes.Contains(arguments, []byte(k.text)) && !bytes.Contains(environment, []byte(k.text)) {
		return Process{}, false
	}
	return Process{pid, strings.ReplaceAll(string(arguments), "\x00", " ")}, true
}

// RequireGone fails the test if a process has the token. It looks once, with
// no retry: a call that has returned has left nothing.
func (k Token) RequireGone(t testing.TB) {
	t.Helper()
	if left := k.Find(); len(left) > 0 {
		t.Fatalf("still running: %v", left)
	}
}

// Await looks until done accepts the number of processes or the limit passes,
// and returns what it saw last.
func (k Token) Await(limit time.Duration, done func(count int) bool) []Process {
	for deadline := time.Now().Add(limit); ; time.Sleep(25 * time.Millisecond) {
		if found := k.Find(); done(len(found)) || time.Now().After(deadline) {
			return found
		}
	}
}

// Kill ends the processes that have the token.
func (k Token) Kill() {
	for _, found := range k.Find() {
		// On Linux and Windows this takes hold of the process itself, so once the
		// token has been seen again, no reuse of the pid can misdirect the kill.
		process, err := os.FindProcess(found.PID)
		if err != nil {
			continue
		}
		if _, marked := k.marks(found.PID); marked {
			_ = process.Kill()
		}
		_ = process.Release()
	}
}
