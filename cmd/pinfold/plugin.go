package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

// exitDenied is what timeout(1) gives for a command that may not be run.
const exitDenied = exitCannotRun

type pluginFlags struct {
	policy     string
	audit, log bool
}

func pluginCommand() *cobra.Command {
	var flags pluginFlags
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "List and call the tools of a WebAssembly plugin",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&flags.policy, "policy", "", "the policy `file`; without one the plugin is granted nothing")
	cmd.PersistentFlags().BoolVar(&flags.audit, "audit", false, "print each request and its verdict on stderr, as JSON")
	cmd.PersistentFlags().BoolVar(&flags.log, "log", false, "pass on to stderr what the plugin prints")

	list := &cobra.Command{
		Use:   "list MODULE",
		Short: "Print a plugin's tools as JSON",
		Args:  operands(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return flags.with(args[0], func(_ context.Context, plugin *wasmhost.Plugin) ([]byte, error) {
				return json.Marshal(plugin.Tools(), jsontext.WithIndent("  "))
			})
		},
	}
	call := &cobra.Command{
		Use:   "call MODULE TOOL [ARGUMENTS]",
		Short: "Call a tool, and print its result as JSON",
		Long: "ARGUMENTS is a JSON object, or - to read one from stdin.\n" +
			"Exits with 0 if the tool answered, 124 if the call timed out, 126 if it was denied, and otherwise 125.",
		Example: `  pinfold plugin call build/plugins/bash.wasm bash '{"command": "ls"}' --policy shell.json`,
		Args:    operands(2, 3),
		RunE: func(_ *cobra.Command, args []string) error {
			arguments, err := toolArguments(args[2:])
			if err != nil {
				return err
			}
			return flags.with(args[0], func(ctx context.Context, plugin *wasmhost.Plugin) ([]byte, error) {
				return plugin.Call(ctx, args[1], arguments)
			})
		},
	}
	cmd.AddCommand(list, call)
	return cmd
}

func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
}

func toolArguments(given []string) ([]byte, error) {
	switch {
	case len(given) == 0:
		return nil, nil
	case given[0] == "-":
		return io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), protocol.MaxBody+1))
	}
	return []byte(given[0]), nil
}

// with loads a plugin, and prints what use returns once the plugin's jobs are gone.
func (f *pluginFlags) with(module string, use func(context.Context, *wasmhost.Plugin) ([]byte, error)) (err error) {
	var policy *wasmhost.Policy
	if f.policy != "" {
		if policy, err = wasmhost.ReadPolicy(f.policy); err != nil {
			return err
		}
	}
	ctx, stopWatching := untilInterrupted()
	releaseSIGPIPE := holdSIGPIPE()
	var answer []byte
	plugin, err := wasmhost.LoadFile(ctx, module, policy, f.options())
	if err == nil {
		answer, err = use(ctx, plugin)
		plugin.Close()
	}
	stopWatching()
	releaseSIGPIPE()

	if code, interrupted := errors.AsType[exitCode](context.Cause(ctx)); interrupted {
		return code
	}
	if own, ok := errors.AsType[*wasmhost.Error](err); ok {
		if code := map[wasmhost.Kind]exitCode{wasmhost.Denied: exitDenied, wasmhost.TimedOut: exitTimedOut}[own.Kind]; code != 0 {
			fmt.Fprintln(os.Stderr, "pinfold:", err)
			return code
		}
	}
	return printLine(answer, err)
}

func (f *pluginFlags) options() (options wasmhost.Options) {
	if f.log {
		options.Log = os.Stderr
	}
	if f.audit {
		options.Audit = func(event wasmhost.Event) {
			line, _ := json.Marshal(event, jsontext.AllowInvalidUTF8(true)) // its request is valid JSON
			fmt.Fprintf(os.Stderr, "%s\n", line)
		}
	}
	return options
}
