package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/platform"
)

// Probe runs a job with the Runner's keeper. A system without a mechanism is an
// answer, and a bad keeper an error.
func (r *Runner) Probe(ctx context.Context, host Host) (api.Capabilities, error) {
	spec := api.Spec{Argv: platform.ProbeCommand(), KeeperPath: r.defaults.KeeperPath, Timeout: new(30 * time.Second)}
	var result *api.Result
	job, err := newRunner(api.Spec{}, nil).Launch(ctx, spec, Call{Host: host, AsRun: true, Hold: ShortJob})
	if err == nil {
		result, _, err = job.TakeResult()
	}
	_, lacksProgram := errors.AsType[*api.StartError](err)
	switch {
	case errors.Is(err, api.ErrUnsupported):
		return api.Capabilities{Mechanism: "none", Containment: platform.ContainsNothing, Reason: err.Error(), Sandbox: "none", SandboxReason: err.Error()}, nil
	case lacksProgram:
		// The mechanism was set up, which comes before the program is looked for.
	case err != nil:
		return api.Capabilities{}, err
	case ctx.Err() != nil:
		return api.Capabilities{}, ctx.Err()
	case !result.OK():
		return api.Capabilities{}, fmt.Errorf("%w: the probe %s", api.ErrKeeper, result.Summary())
	}
	sandbox := platform.ProbeSandbox()
	return api.Capabilities{Mechanism: platform.Mechanism, Containment: platform.Containment, Sandbox: sandbox.Mechanism, SandboxReason: sandbox.Reason}, nil
}
