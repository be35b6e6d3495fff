// Package wincmd turns a command into what CreateProcess takes. Windows passes
// one line, which each program splits by rules of its own, so the quoting
// depends on who will read it.
package wincmd

import (
	"fmt"
	"strings"
	"syscall"
	"unicode/utf16"
)

// The longest command lines, in UTF-16 units.
const (
	maxLine    = 32766
	maxCmdLine = 8191
	// maxCygwinWord is of one quoted word. A longer one is cut off in silence.
	maxCygwinWord = 8180
)

// scriptVariable carries a script to a Cygwin or MSYS shell, such as Git Bash,
// where it need not fit in maxCygwinWord.
const scriptVariable = "PINFOLD_SCRIPT"

// refusal is an error in its own words that still matches an errno.
type refusal struct {
	errno  syscall.Errno
	reason string
}

func (r *refusal) Error() string { return r.reason }
func (r *refusal) Unwrap() error { return r.errno }

func refuse(errno syscall.Errno, format string, args ...any) error {
	return &refusal{errno, fmt.Sprintf(format, args...)}
}

func checkLength(text string, limit int, reader string) error {
	if len(text) <= limit {
		return nil
	}
	size := 0
	for _, r := range text {
		size += utf16.RuneLen(r)
	}
	if size > limit {
		return refuse(syscall.E2BIG, "the command line is too long: it has %d characters, and the size limit of %s is %d", size, reader, limit)
	}
	return nil
}

// cmdLine has cmd.exe run the script. With /s it drops the outer quotes and
// takes the rest as typed.
func cmdLine(cmd, flags, script string) (string, error) {
	script = strings.Trim(script, "\r\n")
	if strings.ContainsAny(script, "\r\n") {
		return "", refuse(syscall.EINVAL, "cmd.exe would drop all after the command's first line break; join the lines with &, or choose another shell")
	}
	line := `"` + cmd + `" /d ` + flags + `/s /c "` + script + `"`
	return line, checkLength(line, maxCmdLine, "cmd.exe")
}

// batchLine runs a .cmd or .bat file, whose arguments cmd.exe parses. Quotes
// disarm all but four characters. No escape for those holds once the file
// passes them on with %* or CALL, so they are refused.
func batchLine(cmd, file string, args []string) (string, error) {
	if strings.Contains(file, "%") {
		return "", refuse(syscall.EINVAL, "cmd.exe would expand the %% in this batch file's path")
	}
	words := []string{`"` + file + `"`}
	for i, arg := range args {
		if at := strings.IndexAny(arg, "\"%\r\n"); at >= 0 {
			return "", refuse(syscall.EINVAL, "argument %d holds %q, which can't be passed safely to a batch file", i+1, arg[at])
		}
		if arg == "" || strings.ContainsFunc(arg, needsQuotesInBatch) {
			// Doubled, so that a program behind the file still sees the closing quote.
			backslashes := arg[len(strings.TrimRight(arg, `\`)):]
			arg = `"` + arg + backslashes + `"`
		}
		words = append(words, arg)
	}
	return cmdLine(cmd, "/e:on /v:off ", strings.Join(words, " "))
}

// Plain words stay bare, since batch files compare %1 with bare words.
func needsQuotesInBatch(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune(`#$*+-./:?@\_`, r)
}

var cygwinEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// cygwinLine quotes for the runtime of Cygwin and MSYS. That expands wildcards
// outside quotes, and inside them takes every backslash as an escape, except
// in a word that starts with a drive letter, which empty quotes hide from it.
func cygwinLine(argv []string) (string, error) {
	words := make([]string, len(argv))
	for i, arg := range argv {
		switch {
		case arg != "" && !strings.ContainsAny(arg, " \t\r\n?*[\"'(){}~@"):
			words[i] = arg
			continue
		case len(arg) > 1 && arg[1] == ':':
			words[i] = `''"` + cygwinEscapes.Replace(arg) + `"`
		default:
			words[i] = `"` + cygwinEscapes.Replace(arg) + `"`
		}
		if err := checkLength(words[i], maxCygwinWord, "a quoted argument to an MSYS or Cygwin program"); err != nil {
			return "", err
		}
	}
	return strings.Join(words, " "), nil
}
