package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

// Capabilities says how jobs are held here.
type Capabilities struct {
	// Mechanism is "subreaper", "job_object", "process_tracking" or "none".
	Mechanism string
	// Containment is "tree", "best_effort" or "unsupported".
	Containment string
	// Reason says why containment is unsupported.
	Reason string
}

// Probe is Runner.Probe for this program, with the default keeper.
func Probe(ctx context.Context) (Capabilities, error) { return defaultRunner().Probe(ctx, Host{}) }

// Probe finds out by running a job with the Runner's keeper. A system without a
// mechanism is an answer, and a bad keeper an error.
func (r *Runner) Probe(ctx context.Context, host Host) (Capabilities, error) {
	spec := Spec{Argv: platform.ProbeCommand(), KeeperPath: r.defaults.KeeperPath, Host: host, Timeout: new(30 * time.Second)}
	result, err := defaultRunner().Run(ctx, spec)
	_, lacksProgram := errors.AsType[*StartError](err)
	switch {
	case errors.Is(err, ErrUnsupported):
		return Capabilities{Mechanism: "none", Containment: platform.ContainsNothing, Reason: err.Error()}, nil
	case lacksProgram:
		// The mechanism was set up, which comes before the program is looked for.
	case err != nil:
		return Capabilities{}, err
	case ctx.Err() != nil:
		return Capabilities{}, ctx.Err()
	case !result.OK():
		return Capabilities{}, fmt.Errorf("%w: the probe %s", ErrKeeper, result.Summary())
	}
	return Capabilities{Mechanism: platform.Mechanism, Containment: platform.Containment}, nil
}
