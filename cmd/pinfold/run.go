package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
)

// runRequest is one `pinfold run`.
type runRequest struct {
	spec           core.Spec
	asJSON, render bool
}

func runCommand() *cobra.Command {
	var r runRequest
	cmd := &cobra.Command{
		Use:   "run [flags] (-- program [argument...] | -c string)",
		Short: "Run a command, and end all that it leaves behind",
		Long: `Runs a command, and ends all that it leaves behind.

Output streams through. With --json, --render or an output limit, it is printed
at the end. SIGINT, SIGTERM, SIGHUP or SIGQUIT stops the job, and a second kills it.

Exits with the command's code, 124 on a timeout, 125 for pinfold's own failure,
126 or 127 if the command can't be run or found, and 128+n on signal n.`,
		Example: `  pinfold run --timeout 30s -- npm test
  pinfold run --timeout 30s --json -c 'npm test'
  pinfold run --timeout none --idle-timeout 5m -- make
  pinfold run --render --clean --max-output-lines 200 --spill build.log -- cargo build`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				r.spec.Argv = args
			}
			return r.explain(r.run())
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the program are the program's
	flags.SortFlags = false
	flags.BoolVar(&r.asJSON, "json", false, "print only the result, as one JSON object")
	flags.BoolVar(&r.render, "render", false, "print only the result, as text for a model")
	bindSpec(flags, &r.spec)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// Parsing stopped at the bad flag, which may have come before --json.
		own := os.Args
		if end := slices.Index(own, "--"); end >= 0 {
			own = own[:end]
		}
		r.asJSON = slices.Contains(own, "--json") || slices.Contains(own, "--json=true")
		kind := protocol.KindInvalid
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
			kind = protocol.KindType
		}
		return r.explain(protocol.Errorf(kind, "%v", err))
	})
	return cmd
}

// explain also prints an error as JSON, for a caller that parses stdout.
func (r *runRequest) explain(err error) error {
	if _, quiet := errors.AsType[exitCode](err); err != nil && !quiet && r.asJSON {
		_ = printLine(protocol.ErrorDocument(err)) // stderr gets it too
	}
	return err
}

func (r *runRequest) run() error {
	if r.asJSON && r.render {
		return protocol.Errorf(protocol.KindInvalid, "--json and --render can't both be given")
	}
	if r.spec.Input == nil {
		r.spec.Stdin = cmp.Or(r.spec.Stdin, core.Inherit)
	}
	printsAtEnd := r.asJSON || r.render || r.limitsOutput()
	if !printsAtEnd {
		r.streamThrough()
	}

	runner, _ := core.NewRunner(core.Spec{}) // no defaults can't be bad ones
	defer runner.Close()
	// First, since a signal that we didn't watch for would end us before the job.
	interrupts := watchInterrupts()
	job, err := runner.Launch(context.Background(), r.spec, core.LaunchMode{AsRun: true})
	if err != nil {
		return err
	}
	interrupts.forwardTo(job)
	var output relay
	relayed := inBackground(func() error {
		if !r.spec.LiveAll {
			return nil
		}
		return output.copy(job)
	})
	result, err := job.Wait(context.Background())
	if err != nil {
		return err
	}
	runner.Close() // before printing, which SIGPIPE may end

	// As under timeout(1), a reader that has stalled can't hold up a stopped command.
	mayGiveUp := !printsAtEnd && (!endedByItself(result) || interrupts.first() != 0)
	dropped, relayErr := output.await(relayed, mayGiveUp)
	if errors.Is(relayErr, syscall.EPIPE) {
		return exitCode(exitSignalBase + syscall.SIGPIPE)
	}
	_, err = output.await(inBackground(func() error {
		if dropped {
			fmt.Fprintln(os.Stderr, "pinfold: the reader has stalled, so the rest of the output is dropped")
		}
		return r.print(result, printsAtEnd)
	}), mayGiveUp)
	if err := cmp.Or(relayErr, err); err != nil {
		return err
	}
	if sig := interrupts.first(); sig != 0 {
		return exitCode(exitSignalBase + sig)
	}
	return resultCode(result)
}

func (r *runRequest) limitsOutput() bool {
	limited := func(limit *int64) bool { return limit != nil && *limit != core.NoLimit }
	return limited(r.spec.MaxOutputBytes) || limited(r.spec.MaxOutputLines) || r.spec.Truncate != "" || r.spec.OnOverflow != ""
}

// streamThrough gives the command pinfold's own stdout and stderr, unless an
// option must see the output on its way.
func (r *runRequest) streamThrough() {
	spec := &r.spec
	converts := spec.Encoding != "" && spec.Encoding != "bytes" || spec.Clean != nil && *spec.Clean
	watches := spec.IdleTimeout != nil || spec.Spill != nil || spec.Until == core.UntilEOF
	if !converts && !watches && spec.Stdout != core.Pipe && spec.Stderr != core.Pipe {
		spec.Stdout = cmp.Or(spec.Stdout, core.Inherit)
		if spec.Merge == nil || !*spec.Merge {
			spec.Stderr = cmp.Or(spec.Stderr, core.Inherit)
		}
		return
	}
	spec.LiveAll, spec.MaxOutputBytes = true, new(int64(0))
	if !converts {
		spec.LiveFormat = core.LiveBytes
	}
}

func (r *runRequest) print(result *core.Result, withOutput bool) (err error) {
	switch {
	case r.asJSON:
		return printLine(protocol.ResultDocument(result))
	case r.render:
		_, err = os.Stdout.WriteString(result.Render())
		return err
	case withOutput:
		_, outErr := os.Stdout.Write(result.Stdout.Data)
		_, errErr := os.Stderr.Write(result.Stderr.Data)
		err = cmp.Or(outErr, errErr)
	}
	if !endedByItself(result) || len(result.Leftovers) > 0 {
		fmt.Fprintln(os.Stderr, "pinfold: the command", result.Summary())
	}
	if spill := result.Spill; spill != nil && (spill.Err != nil || spill.Capped) {
		fmt.Fprintln(os.Stderr, "pinfold:", spill)
	}
	return err
}

func endedByItself(result *core.Result) bool {
	return result.Outcome == core.Exited || result.Outcome == core.Signaled
}

func resultCode(result *core.Result) error {
	switch {
	case result.OK():
		return nil
	case result.Outcome == core.TimedOut || result.Outcome == core.IdleTimedOut:
		return exitCode(exitTimedOut)
	case result.Outcome == core.Signaled:
		return exitCode(exitSignalBase + result.Signal)
	case result.Outcome == core.Exited && result.ExitCode != 0:
		return exitCode(result.ExitCode)
	}
	return exitCode(exitOwnFailure)
}
