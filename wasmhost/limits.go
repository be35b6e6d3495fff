package wasmhost

import (
	"fmt"
	"math"
	"time"
)

// Limits bounds a plugin. A zero field takes the default that its comment gives.
type Limits struct {
	// MemoryMB is the linear memory of an instance, in MiB. The default is 128.
	MemoryMB int64 `json:"memory_mb"`
	// CallTimeoutMs bounds a call, with its instance's start-up and the time
	// that it waits for commands, but not its wait for a turn. The default is
	// ten minutes.
	CallTimeoutMs int64 `json:"call_timeout_ms"`
	// MaxJobs bounds the jobs that run at once in all instances. The default is 16.
	MaxJobs int64 `json:"max_jobs"`
	// MaxInstances bounds the calls that a concurrent plugin serves at once,
	// as MaxJobs does too. The default is 8.
	MaxInstances int64 `json:"max_instances"`
	// MaxTimeoutMs bounds a job from its start, whatever timeouts it is given,
	// and with all that it keeps. The default is an hour.
	MaxTimeoutMs int64 `json:"max_timeout_ms"`
	// MaxGraceMs lowers any longer grace. The default is 2 s.
	MaxGraceMs int64 `json:"max_grace_ms"`
	// MaxInputBytes bounds a call's arguments, and the JSON and the body of each
	// request that the plugin makes. The default is 4 MiB.
	MaxInputBytes int64 `json:"max_input_bytes"`
	// MaxOutputBytes lowers any higher limit on a stream's captured output.
	// The default is 1 MiB.
	MaxOutputBytes int64 `json:"max_output_bytes"`
	// MaxReplyBytes bounds a tool's result. The default is 16 MiB.
	MaxReplyBytes int64 `json:"max_reply_bytes"`

	// These are the options of the same names, for every job. The plugin can
	// only lower them. The default is none.
	MaxMemoryBytes int64 `json:"max_memory_bytes"`
	MaxCPUTimeMs   int64 `json:"max_cpu_time_ms"`
	MaxProcesses   int64 `json:"max_processes"`
	MaxFileBytes   int64 `json:"max_file_bytes"`
}

const (
	// unlimited is the largest whole number that JSON is sure to carry.
	unlimited = 1 << 53
	// longestMs is as many milliseconds as a Duration holds.
	longestMs = int64(math.MaxInt64 / time.Millisecond)
)

type limit struct {
	name          string
	value         *int64
	usual, utmost int64
}

func (l *Limits) all() []limit {
	const year, gibibyte = 365 * 24 * 3600_000, 1 << 30
	return []limit{
		{"memory_mb", &l.MemoryMB, 128, 4095},
		{"call_timeout_ms", &l.CallTimeoutMs, 600_000, year},
		{"max_jobs", &l.MaxJobs, 16, 4096},
		{"max_instances", &l.MaxInstances, 8, 4096},
		{"max_timeout_ms", &l.MaxTimeoutMs, 3600_000, year},
		{"max_grace_ms", &l.MaxGraceMs, 2000, year},
		{"max_input_bytes", &l.MaxInputBytes, 4 << 20, gibibyte},
		{"max_output_bytes", &l.MaxOutputBytes, 1 << 20, gibibyte},
		{"max_reply_bytes", &l.MaxReplyBytes, 16 << 20, gibibyte},
		{"max_memory_bytes", &l.MaxMemoryBytes, unlimited, unlimited},
		{"max_cpu_time_ms", &l.MaxCPUTimeMs, longestMs, longestMs},
		{"max_processes", &l.MaxProcesses, unlimited, unlimited},
		{"max_file_bytes", &l.MaxFileBytes, unlimited, unlimited},
	}
}

func (l Limits) withDefaults() Limits {
	for _, limit := range l.all() {
		if *limit.value == 0 {
			*limit.value = limit.usual
		}
	}
	return l
}

func (l Limits) check() error {
	for _, limit := range l.all() {
		if *limit.value < 1 || *limit.value > limit.utmost {
			return fmt.Errorf("limits.%s must be from 1 to %d", limit.name, limit.utmost)
		}
	}
	return nil
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
