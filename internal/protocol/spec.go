package protocol

import (
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

// specFields is a core.Spec as JSON has it.
type specFields struct {
	Command        rawText                `json:"command"`
	Argv           []rawText              `json:"argv"`
	Shell          name                   `json:"shell"`
	Cwd            name                   `json:"cwd"`
	Env            map[string]*rawText    `json:"env"`
	InheritEnv     *bool                  `json:"inherit_env"`
	Input          bool                   `json:"input"`
	Stdin          nameOrNone             `json:"stdin"`
	Stdout         nameOrNone             `json:"stdout"`
	Stderr         nameOrNone             `json:"stderr"`
	ExtraPipes     map[int]core.Direction `json:"extra_pipes"`
	Merge          *bool                  `json:"merge"`
	Timeout        timeout                `json:"timeout_ms"`
	IdleTimeout    timeout                `json:"idle_timeout_ms"`
	Grace          *duration              `json:"grace_ms"`
	Until          name                   `json:"until"`
	OnLeftovers    name                   `json:"on_leftovers"`
	MaxOutputBytes limit                  `json:"max_output_bytes"`
	MaxOutputLines limit                  `json:"max_output_lines"`
	Truncate       name                   `json:"truncate"`
	OnOverflow     name                   `json:"on_overflow"`
	Spill          nameOrNone             `json:"spill"`
	MaxSpillBytes  limit                  `json:"max_spill_bytes"`
	Encoding       name                   `json:"encoding"`
	Clean          *bool                  `json:"clean"`
	Live           liveStreams            `json:"live"`
	LiveFormat     name                   `json:"live_format"`
	Require        nameOrNone             `json:"require"`
	KeeperPath     name                   `json:"keeper_path"`
}

func (f *specFields) spec(host core.Host, body []byte) *core.Spec {
	spec := &core.Spec{
		Command:        string(f.Command),
		Shell:          string(f.Shell),
		Cwd:            string(f.Cwd),
		InheritEnv:     f.InheritEnv,
		Stdin:          f.Stdin.stdio(),
		Stdout:         f.Stdout.stdio(),
		Stderr:         f.Stderr.stdio(),
		ExtraPipes:     f.ExtraPipes,
		Merge:          f.Merge,
		Timeout:        f.Timeout.value,
		IdleTimeout:    f.IdleTimeout.value,
		Grace:          (*time.Duration)(f.Grace),
		Until:          core.Until(f.Until),
		OnLeftovers:    core.LeftoverPolicy(f.OnLeftovers),
		MaxOutputBytes: f.MaxOutputBytes.value,
		MaxOutputLines: f.MaxOutputLines.value,
		Truncate:       core.Truncation(f.Truncate),
		OnOverflow:     core.Overflow(f.OnOverflow),
		Spill:          f.Spill.value,
		MaxSpillBytes:  f.MaxSpillBytes.value,
		Encoding:       string(f.Encoding),
		Clean:          f.Clean,
		Live:           f.Live.fds,
		LiveAll:        f.Live.all,
		LiveFormat:     core.LiveFormat(f.LiveFormat),
		Require:        f.Require.value,
		KeeperPath:     string(f.KeeperPath),
		Host:           host,
	}
	for _, arg := range f.Argv {
		spec.Argv = append(spec.Argv, string(arg))
	}
	if len(f.Env) > 0 {
		spec.Env = make(map[string]*string, len(f.Env))
		for name, value := range f.Env {
			spec.Env[name] = (*string)(value)
		}
	}
	if f.Input {
		if spec.Input = body; body == nil {
			spec.Input = []byte{}
		}
	}
	return spec
}
