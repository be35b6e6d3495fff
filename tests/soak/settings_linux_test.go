package soak

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// A setting is where a job runs.
type setting string

const (
	plain      setting = "plain"
	onTerminal setting = "terminal"
	inShell    setting = "shell"
	inSandbox  setting = "sandbox"
	// underLimits are ones that only the ending byLimit passes.
	underLimits setting = "limits"
)

var (
	jobSettings = []setting{plain, plain, plain, onTerminal, inSandbox, underLimits}
	allSettings = append(jobSettings[:len(jobSettings):len(jobSettings)], inShell)
)

// lockFolder is all that a sandboxed job may write.
func lockFolder() string { return filepath.Join(os.TempDir(), "locks") }

func (p *plan) script() string { return "'" + strings.Join(p.argv, "' '") + "'" }

func (p *plan) addSetting(spec client.Fields) {
	switch p.setting {
	case onTerminal:
		spec["pty"] = true
	case inSandbox:
		spec["sandbox"] = client.Fields{"write": []string{lockFolder()}, "read": []string{pidns.Built("")}}
	case underLimits:
		spec["max_memory_bytes"], spec["max_processes"] = 2<<30, 1000
	case inShell:
		delete(spec, "argv")
		spec["command"], spec["merge"] = p.script(), false
		if spec["on_leftovers"] == nil {
			spec["on_leftovers"] = "kill"
		}
	}
}

// asWritten undoes a terminal's line ends, of which a kill may leave half.
func (p *plan) asWritten(output string) string {
	if p.setting != onTerminal {
		return output
	}
	return strings.TrimSuffix(strings.ReplaceAll(output, "\r\n", "\n"), "\r")
}
