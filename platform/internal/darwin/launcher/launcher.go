// Package launcher is what a keeper and a launcher say to each other on macOS.
//
// posix_spawn has no room for a controlling terminal, a resource limit or a
// sandbox. For those, a keeper starts its own executable as a launcher, which
// takes them on and then replaces itself with the command.
package launcher

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/pinfold-dev/pinfold/internal/version"
)

// Request is the command that a launcher is to become. No text has a zero byte.
type Request struct {
	Program   string
	Argv, Env []string
	// Files is negative for each descriptor that stays closed. The launcher has the others in their places.
	Files     []int
	Terminal  bool
	FileBytes int64
	// Seatbelt is nil, or the texts of a seatbelt.Plan.
	Seatbelt []string
}

// Encode gives lists of texts. Each text ends in a zero, and each list follows its length.
func (r *Request) Encode() (encoded []byte) {
	var files []string
	for target, fd := range r.Files {
		if fd >= 0 {
			fd = target
		}
		files = append(files, strconv.Itoa(fd))
	}
	single := []string{version.Number, r.Program, strconv.FormatBool(r.Terminal), strconv.FormatInt(r.FileBytes, 10)}
	for _, list := range [][]string{single, r.Argv, r.Env, files, r.Seatbelt} {
		for _, text := range slices.Concat([]string{strconv.Itoa(len(list))}, list) {
			encoded = append(append(encoded, text...), 0)
		}
	}
	return encoded
}

var errNoRequest = errors.New("the request is cut short, or the executable has been replaced by another version")

// Decode takes only a whole request, since a part could lack the sandbox.
func Decode(encoded []byte) (*Request, error) {
	texts := strings.Split(string(encoded), "\x00")
	var lists [5][]string
	for i := range lists {
		count, err := strconv.Atoi(texts[0])
		if err != nil || count < 0 || count > len(texts)-2 {
			return nil, errNoRequest
		}
		if count > 0 {
			lists[i] = texts[1 : 1+count]
		}
		texts = texts[1+count:]
	}
	single := lists[0]
	if !slices.Equal(texts, []string{""}) || len(single) != 4 || single[0] != version.Number {
		return nil, errNoRequest
	}
	r := &Request{Program: single[1], Terminal: single[2] == "true", Argv: lists[1], Env: lists[2], Seatbelt: lists[4]}
	r.FileBytes, _ = strconv.ParseInt(single[3], 10, 64) // this version wrote the numbers
	for _, text := range lists[3] {
		fd, _ := strconv.Atoi(text)
		r.Files = append(r.Files, fd)
	}
	return r, nil
}

// Ready is what a launcher says just before the exec.
const Ready = "+"

// StepStart is the step that failed if a launcher never got to the others.
const StepStart = "start the launcher"

// Failure is what a launcher says before it exits.
func Failure(step string, errno syscall.Errno) []byte {
	return []byte(strconv.Itoa(int(errno)) + " " + step)
}

// ReadAnswer takes all that a launcher said, and tells whether the command may
// have run. Otherwise it gives the step that failed.
func ReadAnswer(answer []byte) (step string, errno syscall.Errno, ran bool) {
	if string(answer) == Ready {
		return "", 0, true
	}
	number, step, _ := strings.Cut(strings.TrimPrefix(string(answer), Ready), " ")
	if code, err := strconv.Atoi(number); err == nil {
		return step, syscall.Errno(code), false
	}
	return StepStart, syscall.EIO, false
}
