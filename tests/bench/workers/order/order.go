// Package order is what the benchmark asks of a worker, in any language.
package order

// Work is one thing to time.
type Work struct {
	// Kind is capture (return the text), flood (read it all, keep little),
	// stream (see each chunk), lines, talk (write a line, and read it back), spill, timeout or stop.
	// Those of an agent are shell, terminal, screen, repl, sandbox, limits and tool.
	Kind string   `json:"kind"`
	Argv []string `json:"argv"`
	// Whole lifts pinfold's output limit, so that both sides return the same.
	Whole      bool              `json:"whole,omitempty"`
	Encoding   string            `json:"encoding,omitempty"`
	Clean      bool              `json:"clean,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	InputSize  int               `json:"input_size,omitempty"`
	File       string            `json:"file,omitempty"`
	Turns      int               `json:"turns,omitempty"`
	TimeoutMS  int               `json:"timeout_ms,omitempty"`
	Callers    int               `json:"callers,omitempty"`
	BallastMiB int               `json:"ballast_mib,omitempty"`
	WatchLoop  bool              `json:"watch_loop,omitempty"`
}

// LiveFormat is pinfold's option for the kinds that read live output, and otherwise empty.
func (w *Work) LiveFormat() string {
	return map[string]string{"stream": "bytes", "lines": "lines"}[w.Kind]
}

// Request asks a contender to do some work several times.
type Request struct {
	Contender string `json:"contender"`
	Runs      int    `json:"runs"`
	Work      Work   `json:"work"`
}

// Reply has each run's time, and how much the last one read.
type Reply struct {
	MS          []float64 `json:"ms"`
	Count       int       `json:"count"`
	LoopDelayMS float64   `json:"loop_delay_ms,omitempty"`
}
