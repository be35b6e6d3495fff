package pinfold

// Spec says what to run. Its fields are pinfold's usual options, and a zero one takes
// the default. The policy lowers timeouts, the grace and limits to its own.
type Spec struct {
	// Command is a string for the shell. Give this or Argv.
	Command string   `json:"command,omitzero"`
	Argv    []string `json:"argv,omitzero"`
	Cwd     string   `json:"cwd,omitzero"`
	// Env is laid over what the policy lets commands inherit. Nil unsets.
	Env        map[string]*string `json:"env,omitzero"`
	InheritEnv *bool              `json:"inherit_env,omitzero"`
	// Unattended is the policy's exec.unattended, unless it is set to false.
	Unattended *bool  `json:"unattended,omitzero"`
	Input      []byte `json:"-"`
	// Stdin, Stdout and Stderr are "pipe" or "null".
	Stdin  string `json:"stdin,omitzero"`
	Stdout string `json:"stdout,omitzero"`
	Stderr string `json:"stderr,omitzero"`
	Merge  bool   `json:"merge,omitzero"`
	// ExtraPipes maps descriptors from 3 on to the command's use of them: "input" or "output".
	ExtraPipes map[int]string `json:"extra_pipes,omitzero"`
	// Pty needs the policy's exec.pty.
	Pty *Terminal `json:"pty,omitzero"`

	TimeoutMs     *float64 `json:"timeout_ms,omitzero"`
	IdleTimeoutMs *float64 `json:"idle_timeout_ms,omitzero"`
	GraceMs       *float64 `json:"grace_ms,omitzero"`
	Until         string   `json:"until,omitzero"`
	OnLeftovers   string   `json:"on_leftovers,omitzero"`

	MaxOutputBytes *int64 `json:"max_output_bytes,omitzero"`
	MaxOutputLines *int64 `json:"max_output_lines,omitzero"`
	Truncate       string `json:"truncate,omitzero"`
	OnOverflow     string `json:"on_overflow,omitzero"`
	Encoding       string `json:"encoding,omitzero"`
	Clean          bool   `json:"clean,omitzero"`
	Require        string `json:"require,omitzero"`

	// Sandbox can only tighten the policy's.
	Sandbox        *Sandbox `json:"sandbox,omitzero"`
	MaxMemoryBytes *int64   `json:"max_memory_bytes,omitzero"`
	MaxCPUTimeMs   *float64 `json:"max_cpu_time_ms,omitzero"`
	MaxProcesses   *int64   `json:"max_processes,omitzero"`
	MaxFileBytes   *int64   `json:"max_file_bytes,omitzero"`

	// Live lists the descriptors whose every byte Job.Next delivers.
	Live       []int  `json:"live,omitzero"`
	LiveFormat string `json:"live_format,omitzero"`
}

// Terminal is a terminal's size. The zero one is 120 by 40.
type Terminal struct {
	Cols int `json:"cols,omitzero"`
	Rows int `json:"rows,omitzero"`
}

// Sandbox says what a command may touch. A nil field is left as the policy has
// it, and an empty Write is read-only. Relative paths start at the Spec's Cwd.
type Sandbox struct {
	Write       []string `json:"write,omitzero"`
	Read        []string `json:"read,omitzero"`
	Hide        []string `json:"hide,omitzero"`
	Protect     []string `json:"protect,omitzero"`
	Network     *bool    `json:"network,omitzero"`
	UnixSockets *bool    `json:"unix_sockets,omitzero"`
	Require     string   `json:"require,omitzero"`
}
