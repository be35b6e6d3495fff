package main

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say how jobs are held on this machine, from a real probe",
		Long:  "Runs a job, and says which mechanism held it. Exits with 1 if this system has none.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := core.Probe(cmd.Context())
			if err != nil {
				return err
			}
			fields := protocol.DescribeCapabilities(found)
			if asJSON {
				err = printLine(json.Marshal(fields))
			} else {
				fmt.Printf("version:     %s\nmechanism:   %s\ncontainment: %s\n", fields.Version, fields.Mechanism, fields.Containment)
				if found.Reason != "" {
					fmt.Println("reason:     ", found.Reason)
				}
			}
			if err == nil && found.Reason != "" {
				return exitCode(1)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
