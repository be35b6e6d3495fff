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
	policy, cwd string
	audit, log  bool
}

func pluginCommand() *cobra.Command {
	var flags pluginFlags
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "List and call the tools of a WebAssembly plugin",
		Long:  "MODULE is a file, or bash or git for a plugin that ships.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&flags.policy, "policy", "", "the policy `file`, or bash or git for the one that ships; without one the plugin is granted nothing")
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
		Example: `  pinfold plugin call git log '{"limit": 3}' --policy git`,
		Args:    operands(2, 3),
		RunE: func(_ *cobra.Command, args []string) error {
			arguments, err := toolArguments(args[2:])
			if err != nil {
				return err
			}
			return flags.with(args[0], func(ctx context.Context, plugin *wasmhost.Plugin) ([]byte, error) {
				return plugin.CallIn(ctx, flags.cwd, args[1], arguments)
			})
		},
	}
	call.Flags().StringVar(&flags.cwd, "cwd", "", "the `directory` that the plugin's commands start from")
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
func (f *pluginFlags) with(module string, use func(context.Context, *wasmhost.Plugin) ([]byte, error)) error {
	ctx, stopWatching := untilInterrupted()
	releaseSIGPIPE := holdSIGPIPE()
	var answer []byte
	plugin, err := wasmhost.Open(ctx, module, f.policy, f.options())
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
