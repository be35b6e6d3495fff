// Guest is the plugin that does the benchmark's work, and answers how much it read.
package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
	"github.com/pinfold-dev/pinfold/tests/bench/workers/order"
)

// The work is prepared by a call of its own, which isn't timed.
var (
	work order.Work
	spec pinfold.Spec
)

func init() {
	pinfold.Concurrent()
	pinfold.Tool("prepare", "", prepare)
	pinfold.Tool("repeat", "", repeat)
	// Each of many callers may get an instance that has not been prepared.
	pinfold.Tool("once", "", func(w order.Work) (int, error) {
		_, _ = prepare(w) // it never fails
		return repeat(struct{}{})
	})
}

func prepare(w order.Work) (int, error) {
	work, spec = w, pinfold.Spec{Argv: w.Argv, Encoding: w.Encoding, Clean: w.Clean, LiveFormat: w.LiveFormat()}
	if w.Whole {
		spec.MaxOutputBytes = new(int64(1 << 30))
	}
	if w.InputSize > 0 {
		spec.Input = bytes.Repeat([]byte("x"), w.InputSize)
	}
	if w.Env != nil {
		spec.Env = map[string]*string{}
		for name, value := range w.Env {
			spec.Env[name] = &value
		}
	}
	if spec.LiveFormat != "" {
		spec.Live = []int{1}
	}
	return 0, nil
}

func repeat(struct{}) (int, error) {
	if spec.Live != nil {
		return follow()
	}
	result, err := pinfold.Run(spec)
	if err != nil {
		return 0, err
	}
	return len(result.Stdout), nil
}

func follow() (count int, err error) {
	job, err := pinfold.Start(spec)
	for err == nil {
		var data []byte
		if _, data, err = job.Next(); work.Kind == "lines" {
			count += bytes.Count(data, []byte("\n"))
		} else {
			count += len(data)
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	_, err = job.Wait(0)
	return count, errors.Join(err, job.Drop())
}

func main() {}
