//go:build unix

package core_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

func ExampleRun() {
	result, err := core.Run(context.Background(), core.Spec{
		Command: "echo started; sleep 30",
		Timeout: new(time.Second),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Outcome, ": ", result.Stdout)
	// Output: timed_out: started
}

func ExampleRunner() {
	ctx := context.Background()
	runner, err := core.NewRunner(core.Spec{Stdin: core.Pipe})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()

	job, err := runner.Start(ctx, core.Spec{Argv: []string{"cat"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(job, "ready")
	match, err := job.WaitFor(ctx, "ready", 0)
	fmt.Println(match.Text, match.Cursor, err)
	// Output: ready 5 <nil>
}
