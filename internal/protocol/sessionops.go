package protocol

import (
	"cmp"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform"
)

// Hello asks what serves the session.
type Hello struct{ Envelope }

// Serve is Request's.
func (*Hello) Serve(*Exchange) (Answer, error) {
	lost, _ := resultAnswer(&api.Result{
		Outcome: api.Lost, ExitCode: -1, Cleanup: api.Unverified,
		Containment: platform.Containment, Mechanism: platform.Mechanism,
	}, nil)
	return Answer{OK: map[string]any{"version": version.Number, "protocol": Version, "pid": os.Getpid(), "lost_result": lost.OK}}, nil
}

// Capabilities asks how jobs are held here.
type Capabilities struct{ OnRunner }

// CapabilityFields is api.Capabilities as JSON has it.
type CapabilityFields struct {
	Mechanism     string `json:"mechanism"`
	Containment   string `json:"containment"`
	Version       string `json:"version"`
	Reason        string `json:"reason,omitzero"`
	Sandbox       string `json:"sandbox"`
	SandboxReason string `json:"sandbox_reason,omitzero"`
}

// DescribeCapabilities adds the version.
func DescribeCapabilities(c api.Capabilities) CapabilityFields {
	return CapabilityFields{c.Mechanism, c.Containment, version.Number, c.Reason, c.Sandbox, c.SandboxReason}
}

// Serve is Request's.
func (r *Capabilities) Serve(x *Exchange) (Answer, error) {
	runner, err := r.find(x)
	if err != nil {
		return Answer{}, err
	}
	return later(func() (Answer, error) {
		found, err := runner.Probe(x.Context, x.Caller)
		return Answer{OK: DescribeCapabilities(found)}, err
	})
}

// Cancel gives up on another request.
type Cancel struct {
	Envelope
	Target uint64 `json:"target"`
}

// Serve is Request's.
func (r *Cancel) Serve(x *Exchange) (Answer, error) {
	s := x.Session
	s.mu.Lock()
	cancel := s.open[r.Target].cancel
	s.mu.Unlock()
	if cancel != nil {
		cancel()
	}
	job, err := Lookup[*heldJob](s, "job", r.Target)
	if err != nil {
		return Answer{}, nil
	} else if !job.launched {
		s.Drop(r.Target)
		return Answer{}, nil
	}
	// A start whose reply crossed with the cancel must leave no job either.
	job.Abandon()
	job.Cancel()
	return later(func() (Answer, error) {
		<-job.Gone()
		s.Drop(r.Target) // last, so that another cancel waits too
		return Answer{}, nil
	})
}

// Render writes a result for a model.
type Render struct {
	Envelope
	Result   jsontext.Value `json:"result"`
	MaxBytes Limit          `json:"max_bytes"`
}

// Serve is Request's.
func (r *Render) Serve(x *Exchange) (Answer, error) {
	maxBytes := *cmp.Or(r.MaxBytes.Value, new(int64(api.RenderBytes)))
	result, err := parseResult(r.Result, x.body)
	if err = cmp.Or(err, option.CheckNumber("max_bytes", maxBytes, true)); err != nil {
		return Answer{}, err
	}
	return Answer{Body: [][]byte{[]byte(result.RenderWithin(maxBytes))}}, nil
}
