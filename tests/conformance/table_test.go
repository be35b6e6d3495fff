package conformance

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

//go:embed cases/*.yaml
var caseFiles embed.FS

type object = map[string]any

// A testCase is a script of steps. One with a single step may be written as
// that step.
type testCase struct {
	Name string
	// Systems are GOOS values, or "unix". Empty is all.
	Systems []string
	// Needs are the features that can't be told from the steps.
	Needs []string
	// Through is a pattern for DRIVER/USER, where a case is about only some.
	Through string
	// Host is the state in which a host of the case's own is started.
	Host string
	// Heavy cases use much CPU, and run after the others.
	Heavy bool
	Steps []step
	Only  step `yaml:",inline"`
}

// A step does one thing and then checks. Its fields stand in that order.
type step struct {
	// Run and Start hold a spec. Call is any other request, with Fields.
	Run, Start object
	Call       string
	Fields     object
	Body       string
	// Do is one of the harness's own actions, with Fields.
	Do string
	// Repeat runs Steps many times.
	Repeat *repetition
	Steps  []step `yaml:"each"`

	// As names the job or Runner that the step makes, and Job and Runner name
	// the one that it uses. The default Job is the latest.
	As, Job, Runner string
	// Background leaves a request open, for a later "join" or "cancel".
	Background bool

	// Expect matches the reply's fields, and Error an error's.
	Expect, Error object
	// Provided matches the result's fields, or files, that show the command to
	// have been quick enough for the case to mean something.
	Provided object
	// Took bounds the step's time in milliseconds, as [least, most].
	Took []int
	// Gone and Alive name the jobs that are so, the moment that the step ends.
	Gone, Alive []string
	// Files matches their contents now, and Await once they come to match.
	Files, Await object
	// Never lists files that don't exist, now or at the end of the whole table.
	Never []string
}

// A repetition is made in full by one driver. The others make a Sample of the
// Rounds, evenly spread.
type repetition struct {
	Rounds, Sample int
	Through        string
}

func loadTable(t *testing.T) []testCase {
	files, err := fs.Glob(caseFiles, "cases/*.yaml")
	require.NoError(t, err)
	var table []testCase
	for _, file := range files {
		text, err := caseFiles.ReadFile(file)
		require.NoError(t, err)
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		var cases []testCase
		require.NoError(t, decoder.Decode(&cases), file)
		for _, c := range cases {
			c.Name = strings.TrimSuffix(path.Base(file), ".yaml") + "/" + c.Name
			require.NotEqual(t, c.Steps == nil, c.Only.op() == "", "%s must have steps or be one", c.Name)
			if c.Steps == nil {
				c.Steps = []step{c.Only}
			}
			table = append(table, c)
		}
	}
	return table
}

func (s *step) op() string {
	switch {
	case s.Run != nil:
		return "run"
	case s.Start != nil:
		return "start"
	case s.Repeat != nil:
		return "repeat"
	}
	return s.Call + s.Do
}

func (s *step) opensRunner() bool { return s.Call == "runner.open" || s.Call == "shell.open" }

func (s *step) spec() object {
	if s.opensRunner() {
		return s.Fields
	}
	if s.Start != nil {
		return s.Start
	}
	return s.Run
}

func (c *testCase) appliesHere() bool {
	return c.Systems == nil || slices.Contains(c.Systems, runtime.GOOS) ||
		slices.Contains(c.Systems, "unix") && runtime.GOOS != "windows"
}

// features lists what a driver must have to run the case: its requests and
// actions, its options as "name" and "name=value", its host, and its Needs.
func (c *testCase) features() []string {
	features := slices.Clone(c.Needs)
	if c.Host != "" {
		features = append(features, "host="+c.Host)
	}
	eachStep(c.Steps, func(s *step) {
		features = append(features, s.op())
		for name, value := range s.spec() {
			features = append(features, name, fmt.Sprint(name, "=", value))
		}
	})
	return features
}

func eachStep(steps []step, visit func(*step)) {
	for i := range steps {
		visit(&steps[i])
		eachStep(steps[i].Steps, visit)
	}
}

func TestEveryCaseHasADriver(t *testing.T) {
	names := map[string]bool{}
	for _, c := range loadTable(t) {
		require.False(t, names[c.Name], "two cases are named %s", c.Name)
		names[c.Name] = true
		if c.appliesHere() && runtime.GOOS == "linux" {
			require.True(t, slices.ContainsFunc(drivers, func(d *driver) bool { return d.canRun(&c, "root") || d.canRun(&c, "user") }), c.Name)
		}
	}
}
