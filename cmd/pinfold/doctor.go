package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/doctor"
	"github.com/pinfold-dev/pinfold/internal/protocol"
)

// The exit codes of doctor.
const (
	exitNoMechanism exitCode = 1
	exitCheckFailed exitCode = 2
)

type diagnosis struct {
	protocol.CapabilityFields
	System string         `json:"system"`
	Checks []doctor.Check `json:"checks"`
}

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Prove each feature on this machine",
		Long: "Says which mechanisms this machine gives, and tries each feature with real jobs.\n" +
			"Exits with 1 if it has no mechanism to hold a job, and with 2 if a feature that it supports fails.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// So that the checks end their jobs and remove their folders.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			found, err := core.Probe(ctx)
			if err != nil {
				return err
			}
			d := diagnosis{protocol.DescribeCapabilities(found), runtime.GOOS + "/" + runtime.GOARCH, doctor.Examine(ctx, roleCommand())}
			if err = ctx.Err(); err == nil && asJSON {
				err = printLine(json.Marshal(d))
			} else if err == nil {
				d.print()
			}
			switch {
			case err != nil:
				return err
			case found.Reason != "":
				return exitNoMechanism
			case slices.ContainsFunc(d.Checks, func(c doctor.Check) bool { return c.Status == doctor.Failed }):
				return exitCheckFailed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.AddCommand(&cobra.Command{
		Use: "play ROLE", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return exitCode(doctor.Play(roleCommand(), args)) },
	})
	return cmd
}

func roleCommand() []string {
	self, _ := os.Executable() // without it each check fails, and says so
	return []string{self, "doctor", "play"}
}

func (d *diagnosis) print() {
	fmt.Printf("version:     %s\nsystem:      %s\nmechanism:   %s\ncontainment: %s\n", d.Version, d.System, d.Mechanism, d.Containment)
	if d.Reason != "" {
		fmt.Println("reason:     ", d.Reason)
	}
	if d.SandboxReason == "" {
		fmt.Printf("sandbox:     %s (the strongest, with nothing lacking)\n\n", d.Sandbox)
	} else {
		fmt.Printf("sandbox:     %s (%s)\n\n", d.Sandbox, d.SandboxReason)
	}
	for _, c := range d.Checks {
		fmt.Printf("%-12s %-17s %s\n", c.Status, c.Name, c.Detail)
	}
}
