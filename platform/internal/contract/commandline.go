package contract

import (
	"bytes"
	"strings"
)

// MaxCommand is the most bytes of a process's command line that are told.
const MaxCommand = 1024

// CommandLine joins arguments that each end in a zero byte. It marks a cut with "…".
func CommandLine(arguments []byte) string {
	line := bytes.TrimRight(arguments[:min(len(arguments), MaxCommand)], "\x00")
	text := strings.ReplaceAll(string(line), "\x00", " ")
	if len(arguments) > MaxCommand && arguments[MaxCommand] != 0 {
		return strings.ToValidUTF8(text, "") + "…"
	}
	return text
}
