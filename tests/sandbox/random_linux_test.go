package sandbox

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

var folders = []string{"a", "a/a", "a/a/a", "a/a/b", "a/b", "a/b/a", "a-b", "b", "b/a"}

// expected is the manual's account: the deeper path wins, and of two at one path the stricter.
func expected(rules *core.Sandbox, folder string) (read, write bool) {
	depth := func(paths []string) (deepest int) {
		for _, path := range paths {
			if strings.HasPrefix(folder+"/", path+"/") {
				deepest = max(deepest, len(path))
			}
		}
		return deepest
	}
	hidden, written := depth(rules.Hide), depth(rules.Write)
	read = written > hidden || depth(rules.Read) > hidden || rules.Read == nil && hidden == 0
	return read, written > hidden && written > depth(rules.Protect)
}

func TestRandomRulesMeanWhatTheManualSays(t *testing.T) {
	on(t, asRoot, func(w *world) {
		random := rand.New(rand.NewPCG(15, 0))
		some := func(most int) []string {
			picked := []string{}
			for range random.IntN(most + 1) {
				picked = append(picked, folders[random.IntN(len(folders))])
			}
			return picked
		}
		draw := func() *core.Sandbox {
			rules := &core.Sandbox{Write: some(3), Hide: some(2), Protect: some(1)}
			if random.IntN(3) == 0 {
				rules.Read = some(3)
			}
			return rules
		}
		checked := 0
		for _, dir := range []string{w.project, w.TempDir()} {
			for _, folder := range folders {
				w.write(dir + "/" + folder + "/file")
			}
			for range 30 {
				outer := draw()
				runner, err := core.NewRunner(core.Spec{Cwd: dir, Sandbox: outer})
				if errors.Is(err, core.ErrUnsupported) && !w.Namespaces {
					continue
				}
				require.NoError(w, err)
				for _, inner := range []*core.Sandbox{nil, draw(), draw(), draw()} {
					const script = `for f; do (: <$f/file) && printf r; (: >>$f/file) && printf w; printf ,; done`
					result, err := runner.Run(w.Context(), core.Spec{Argv: slices.Concat([]string{"sh", "-c", script, "sh"}, folders), Sandbox: inner})
					if errors.Is(err, core.ErrUnsupported) && !w.Namespaces || err != nil && strings.Contains(err.Error(), "loosen") {
						continue
					}
					require.NoError(w, err, "%+v within %+v", inner, outer)
					var want strings.Builder
					for _, folder := range folders {
						read, write := expected(outer, folder)
						if inner != nil {
							alsoRead, alsoWrite := expected(inner, folder)
							read, write = read && alsoRead, write && alsoWrite
						}
						want.WriteString(map[bool]string{true: "r"}[read] + map[bool]string{true: "w"}[write] + ",")
					}
					require.Equal(w, want.String(), result.Stdout.String(), "%+v within %+v in %s", inner, outer, dir)
					checked++
				}
				require.NoError(w, runner.Close())
			}
		}
		require.Greater(w, checked, 40)
	})
}
