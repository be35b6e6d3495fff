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
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
)

// runRequest is one `pinfold run`.
type runRequest struct {
	spec                          core.Spec
	asJSON, render, dieWithParent bool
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
  pinfold run --render --spill build.log -- cargo build
  pinfold run --sandbox --max-memory-bytes 2000000000 -- make test
  pinfold run --pty --timeout none -- vim notes.txt`,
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
	flags.BoolVar(&r.dieWithParent, "die-with-parent", false, "stop the job when pinfold's parent dies, and have no default timeout")
	flags.StringVarP(&r.spec.Command, "command", "c", "", "a `string` for the shell to run, in place of an argv")
	bindOptions(flags, &r.spec)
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
	printsAtEnd := r.asJSON || r.render || r.limitsOutput()
	r.chooseDefaults(printsAtEnd)
	var terminal ownTerminal
	if r.hasTerminal() {
		terminal = newOwnTerminal(&r.spec, !printsAtEnd)
	}

	// First, since a signal that we didn't watch for would end us before the job.
	interrupts := watchInterrupts()
	if r.dieWithParent {
		if err := interrupts.watchParent(); err != nil {
			return err
		}
	}
	restore := terminal.takeOver()
	defer restore()
	runner, _ := engine.NewRunner(core.Spec{}, engine.Host{}, nil) // no defaults can't be bad ones
	defer runner.Close()
	job, err := runner.Launch(context.Background(), r.spec, engine.Call{AsRun: !r.hasTerminal(), Relayed: terminal.shown})
	if err != nil {
		return err
	}
	interrupts.forwardTo(job, restore)
	if r.hasTerminal() {
		terminal.connect(job, &r.spec)
	}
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

	// The job is gone, so the reader may take its time, unless a signal has asked us to go.
	mayGiveUp := interrupts.first() != 0
	dropped, relayErr := output.await(relayed, mayGiveUp)
	if errors.Is(relayErr, syscall.EPIPE) {
		return exitCode(exitSignalBase + syscall.SIGPIPE)
	}
	restore()
	_, err = output.await(inBackground(func() error {
		if result.Outcome != core.Exited {
			terminal.resetModes(job)
		}
		if dropped {
			fmt.Fprintln(os.Stderr, "pinfold: the reader has stalled, so the rest of the output is dropped")
		}
		return r.print(result, printsAtEnd)
	}), mayGiveUp && !printsAtEnd)
	if err := cmp.Or(relayErr, err); err != nil {
		return err
	}
	if sig := interrupts.first(); sig != 0 {
		return exitCode(exitSignalBase + sig)
	}
	return resultCode(result)
}

func (r *runRequest) hasTerminal() bool { return r.spec.Pty != nil && !r.spec.Pty.Off }

// chooseDefaults sets those in which the command line differs from the library.
func (r *runRequest) chooseDefaults(printsAtEnd bool) {
	spec := &r.spec
	spec.InputIsText = true
	if spec.Timeout == nil {
		if spec.Timeout = new(engine.RunTimeout); r.dieWithParent {
			spec.Timeout = new(core.NoTimeout)
		}
	}
	if spec.Input == nil {
		spec.Stdin = cmp.Or(spec.Stdin, core.Inherit)
	}
	if r.hasTerminal() && spec.Stdin == core.Inherit {
		spec.Stdin = core.Pipe // which our own stdin feeds
	} else if r.hasTerminal() {
		spec.Stdin = core.Null
	}
	if !printsAtEnd {
		r.streamThrough()
	}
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
	watches := spec.IdleTimeout != nil || spec.Spill != nil || spec.Until == core.UntilEOF || r.hasTerminal()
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
	if !endedByItself(result) || len(result.Leftovers) > 0 && result.Outlived {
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
