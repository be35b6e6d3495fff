// Command pinfold runs a command and takes back everything that it starts. The
// same executable is the keeper, which takes over before main.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/version"
)

// The exit codes that timeout(1) uses.
const (
	exitTimedOut   = 124
	exitOwnFailure = 125
	exitCannotRun  = 126
	exitNotFound   = 127
	exitSignalBase = 128
)

// exitCode ends the program with nothing more to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func main() {
	root := &cobra.Command{
		Use:   "pinfold",
		Short: "Run a command, and take back everything that it starts",
		Example: `  pinfold run --timeout 30s -- npm test
  pinfold run --timeout 30s --json -c 'npm test'
  pinfold doctor`,
		Version:           version.Number,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.AddCommand(runCommand(), doctorCommand(), mcpCommand(), serveCommand(), pluginCommand())
	cobra.MousetrapHelpText = "" // its check for Explorer walks Windows' process table

	err := root.Execute()
	core.CloseIdleKeepers()
	if err != nil {
		code, quiet := errors.AsType[exitCode](err)
		if !quiet {
			code = failureCode(err)
			fmt.Fprintln(os.Stderr, "pinfold:", err)
		}
		os.Exit(int(code))
	}
}

func failureCode(err error) exitCode {
	start, ok := errors.AsType[*core.StartError](err)
	switch {
	case !ok || start.Subject != "program":
		return exitOwnFailure
	case errors.Is(err, os.ErrNotExist):
		return exitNotFound
	}
	return exitCannotRun
}

// printLine prints a document that may have failed to encode.
func printLine(document []byte, err error) error {
	for piece := range slices.Chunk(append(document, '\n'), pieceSize) {
		if err == nil {
			_, err = os.Stdout.Write(piece)
		}
	}
	return err
}
