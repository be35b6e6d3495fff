// The guest of the host's tests. It does whatever it is told.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
)

type message struct {
	JSON string `json:"json"`
	Body string `json:"body,omitzero"`
}

type none struct{}

var calls int

func init() {
	pinfold.Tool("send", "Send a request as it is.", func(m message) (message, error) {
		json, body := pinfold.Exchange([]byte(m.JSON), []byte(m.Body))
		return message{string(json), string(body)}, nil
	})
	pinfold.Tool("count", "Count the calls of this tool.", func(none) (int, error) {
		calls++
		return calls, nil
	})
	pinfold.Tool("surroundings", "List the environment and the arguments.", func(none) ([]string, error) {
		fmt.Println("looking around")
		return append(os.Environ(), os.Args...), nil
	})
	pinfold.Tool("shell", "", func(in struct {
		Command string `json:"command"`
	},
	) (*pinfold.Result, error) {
		return pinfold.Run(pinfold.Spec{Command: in.Command})
	})
	pinfold.Tool("misbehave", "", misbehave)
	pinfold.Tool("file", "", file)
	pinfold.Tool("converse", "", converse)
	pinfold.Tool("answer", "", answer)
}

func main() {}

var hoard [][]byte

func misbehave(in struct {
	How string `json:"how"`
},
) (string, error) {
	switch in.How {
	case "loop":
		for {
			calls++
		}
	case "sleep":
		time.Sleep(time.Minute)
	case "panic":
		panic("on purpose")
	case "exit":
		os.Exit(0)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "huge-request":
		reply, _ := pinfold.Exchange([]byte(`{"id":1,"op":"hello"}`), make([]byte, 1<<20))
		return string(reply), nil
	case "huge":
		return strings.Repeat("x", 1<<20), nil
	}
	return "", errors.New("it went wrong")
}

type fileArguments struct {
	Op   string `json:"op"`
	Path string `json:"path"`
	To   string `json:"to,omitzero"`
}

func file(in fileArguments) (string, error) {
	switch in.Op {
	case "read":
		data, err := os.ReadFile(in.Path)
		return string(data), err
	case "list":
		entries, err := os.ReadDir(in.Path)
		return fmt.Sprint(entries), err
	case "stat":
		_, err := os.Stat(in.Path)
		return "", err
	case "write":
		return "", os.WriteFile(in.Path, []byte("written"), 0o600)
	case "append":
		f, err := os.OpenFile(in.Path, os.O_WRONLY|os.O_APPEND, 0)
		if err == nil {
			_, err = f.WriteString(" more")
			f.Close()
		}
		return "", err
	case "truncate-on-read":
		_, err := syscall.Open(in.Path, os.O_RDONLY|os.O_TRUNC, 0)
		return "", err
	case "create-on-read":
		_, err := syscall.Open(in.Path, os.O_RDONLY|os.O_CREATE, 0)
		return "", err
	case "touch":
		return "", os.Chtimes(in.Path, time.Unix(1, 0), time.Unix(1, 0))
	case "mkdir":
		return "", os.Mkdir(in.Path, 0o700)
	case "remove":
		return "", os.Remove(in.Path)
	case "remove-all":
		return "", os.RemoveAll(in.Path)
	case "rename":
		return "", os.Rename(in.Path, in.To)
	case "link":
		return "", os.Link(in.Path, in.To)
	case "symlink":
		return "", os.Symlink(in.To, in.Path)
	case "open-many":
		for n := 0; ; n++ {
			if _, err := syscall.Open(in.Path, os.O_RDONLY, 0); err != nil || n == 1000 {
				return fmt.Sprint(n), nil
			}
		}
	}
	return "", errors.New("unknown op")
}

// converse uses every method of a Job, on a command that copies its input.
func converse(in struct {
	Argv []string `json:"argv"`
},
) ([]string, error) {
	job, err := pinfold.Start(pinfold.Spec{Argv: in.Argv, Input: []byte("one\n"), Stdin: "pipe", Live: []int{1}})
	if err != nil {
		return nil, err
	}
	_, early := job.Wait(time.Millisecond)
	match, matchErr := job.WaitFor(`o(n)e`, 0, time.Minute)
	_, writeErr := job.Write([]byte("two\n"))
	err = errors.Join(matchErr, writeErr, job.SetTimeout(time.Minute), job.CloseStdin())
	var live []byte
	for err == nil {
		var data []byte
		_, data, err = job.Next()
		live = append(live, data...)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	result, err := job.Wait(0)
	if err != nil {
		return nil, err
	}
	rest, readErr := job.Read(match.Cursor)
	_, stopErr := job.Stop()
	return []string{early.(*pinfold.Error).Kind, match.Groups[len(match.Groups)-1], string(live), result.Stdout, rest.Text},
		errors.Join(readErr, stopErr, job.Signal("SIGTERM"), job.Drop())
}

// answer uses the terminal's and progress's methods, on a command that asks for a line.
func answer(in struct {
	Command string `json:"command"`
},
) ([]string, error) {
	job, err := pinfold.Start(pinfold.Spec{Command: in.Command, Pty: &pinfold.Terminal{}})
	if err != nil {
		return nil, err
	}
	patiently := pinfold.ProgressOptions{Wait: new(time.Minute), MaxBytes: new(int64(1000))}
	asking, askingErr := job.Progress(patiently)
	processes, processesErr := job.Processes()
	_, writeErr := job.Write([]byte("me"))
	err = errors.Join(askingErr, processesErr, writeErr, job.Resize(60, 10), job.Press("enter"))
	ended, endedErr := job.Progress(patiently)
	screen, screenErr := job.Screen()
	if err = errors.Join(err, endedErr, screenErr); err != nil {
		return nil, err
	}
	return []string{asking.State, processes[0].Command, ended.State, ended.Result.Stdout, strings.TrimSpace(screen.Text)}, nil
}
