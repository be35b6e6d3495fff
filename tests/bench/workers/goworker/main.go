// Goworker answers the benchmark's requests, one JSON line each. Each
// contender returns how much it read.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var greeting = []byte("hello\n")

func withPinfold(work *order.Work, input []byte) int {
	ctx, spec := context.Background(), core.Spec{Argv: work.Argv, Input: input, Encoding: work.Encoding, Clean: &work.Clean, Spill: &work.File}
	switch work.Kind {
	case "stream", "lines":
		spec.LiveAll, spec.LiveFormat = true, core.LiveFormat(work.LiveFormat())
		job, count := must(core.Start(ctx, spec)), 0
		for chunk := range job.Chunks(ctx) {
			if work.Kind == "stream" {
				count += len(chunk.Data)
			} else {
				for range bytes.Lines(chunk.Data) {
					count++
				}
			}
			chunk.Recycle()
		}
		must(job.Wait(ctx))
		return count
	case "talk":
		spec.Stdin, spec.LiveAll, spec.LiveFormat = core.Pipe, true, core.LiveLines
		job, count := must(core.Start(ctx, spec)), 0
		for range work.Turns {
			must(job.Write(greeting))
			count += len(must(job.Next(ctx)).Data)
		}
		must(0, job.CloseStdin())
		must(job.Wait(ctx))
		return count
	case "timeout":
		spec.Timeout = new(time.Duration(work.TimeoutMS) * time.Millisecond)
		must(core.Run(ctx, spec))
		return 1
	}
	if work.Whole {
		spec.MaxOutputBytes = new(core.NoLimit)
	}
	spec.Env = make(map[string]*string, len(work.Env))
	for name, value := range work.Env {
		spec.Env[name] = &value
	}
	result := must(core.Run(ctx, spec))
	if work.Kind == "capture" {
		return len(result.Stdout.Data)
	}
	return int(result.Stdout.Bytes)
}

var escape, overwritten = regexp.MustCompile("\x1b\\[[0-9;?]*[ -/]*[@-~]"), regexp.MustCompile("(?m)^.*\r")

func withExec(work *order.Work, input []byte) int {
	if work.Kind == "timeout" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(work.TimeoutMS)*time.Millisecond)
		defer cancel()
		_, _ = exec.CommandContext(ctx, work.Argv[0], work.Argv[1:]...).Output()
		return 1
	}
	cmd := exec.Command(work.Argv[0], work.Argv[1:]...)
	if work.Kind == "talk" {
		return talkExec(work, cmd)
	} else if work.Kind != "capture" {
		return streamExec(work, cmd)
	}
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	if work.Env != nil {
		cmd.Env = os.Environ()
		for name, value := range work.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out := must(cmd.Output())
	if work.Whole {
		out = must(must(htmlindex.Get(cmp.Or(work.Encoding, "utf-8"))).NewDecoder().Bytes(out))
	}
	if work.Clean {
		out = overwritten.ReplaceAll(escape.ReplaceAll(out, nil), nil)
	}
	return len(out)
}

func talkExec(work *order.Work, cmd *exec.Cmd) (count int) {
	stdin, stdout := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	for range work.Turns {
		must(stdin.Write(greeting))
		count += len(must(stdout.ReadBytes('\n')))
	}
	stdin.Close()
	return must(count, cmd.Wait())
}

func streamExec(work *order.Work, cmd *exec.Cmd) (count int) {
	pipe := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	defer func() { must(0, cmd.Wait()) }()
	if work.Kind == "lines" {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			count++
		}
		return count
	}
	// The wrappers make io.Copy read as a caller does who looks at the bytes.
	sink := io.Discard
	if work.Kind == "spill" {
		file := must(os.Create(work.File))
		defer file.Close()
		sink = file
	}
	return int(must(io.Copy(struct{ io.Writer }{sink}, struct{ io.Reader }{pipe})))
}

func main() {
	contenders := map[string]func(*order.Work, []byte) int{"pinfold": withPinfold, "os/exec": withExec, "CLI": withCLI}
	for requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var request order.Request
		if requests.Decode(&request) != nil {
			return
		}
		work, act := &request.Work, contenders[request.Contender]
		if request.Contender == "plugin" {
			act = throughPlugin(work)
		} else if other := forAgents(request.Contender, work); other != nil {
			act = other
		}
		var input []byte
		if work.InputSize > 0 {
			input = bytes.Repeat([]byte("x"), work.InputSize)
		}
		var reply order.Reply
		for range request.Runs {
			var others sync.WaitGroup
			var count atomic.Int64
			start, call := time.Now(), func() { count.Add(int64(act(work, input))) }
			for range work.Callers - 1 {
				others.Go(call)
			}
			call()
			others.Wait()
			reply.MS, reply.Count = append(reply.MS, time.Since(start).Seconds()*1000), int(count.Load())
		}
		must(0, replies.Encode(reply))
	}
}
