package docs

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func camelCase(key string) string {
	return regexp.MustCompile(`_.`).ReplaceAllStringFunc(key, func(s string) string { return strings.ToUpper(s[1:]) })
}

// The protocol and the CLI are made from the table. These interfaces are written by hand.
func TestEveryInterfaceHasEveryOption(t *testing.T) {
	for _, face := range []struct {
		file    string
		pattern func(option.Option) string
		lacks   []string
	}{
		{"docs/options.md", func(o option.Option) string { return "(?m)^\\| [^|]*`" + o.Name + "`" }, nil},
		{"bindings/python/pinfold/_options.py", func(o option.Option) string { return `(?m)^    ` + o.Name + `: ` }, nil},
		{"bindings/node/index.d.ts", func(o option.Option) string { return `\b` + camelCase(o.Key) + `\?: ` }, nil},
		// No policy grants these to a plugin.
		{"bindings/wasm/pinfold/spec.go", func(o option.Option) string { return `(?mi)^\t` + camelCase(o.Key) + ` ` }, []string{"shell", "keeper_path", "spill", "max_spill_bytes", "unattended"}},
	} {
		source, err := os.ReadFile(programs.Path(face.file))
		require.NoError(t, err)
		for _, o := range slices.Concat([]option.Option(option.OfSpec()), option.OfSandbox()) {
			if o.Name != "command" && o.Name != "argv" && !slices.Contains(face.lacks, o.Name) {
				assert.True(t, regexp.MustCompile(face.pattern(o)).Match(source), "%s lacks the option %s", face.file, o.Name)
			}
		}
	}
}

func TestOnlyWhatNeedsAProgramLacksAFlag(t *testing.T) {
	var flagless []string
	for _, o := range slices.Concat([]option.Option(option.OfSpec()), option.OfSandbox()) {
		if o.Help == "" {
			flagless = append(flagless, o.Name)
		}
	}
	require.ElementsMatch(t, []string{"command", "argv", "extra_pipes", "live", "live_format"}, flagless)
}
