package docs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

var fence = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")

// runners gives, for a block's tag, its file's name and the script that runs it as $1.
// Any other tag, such as "js fragment" or a plain "sh", is not run.
var runners = map[string]struct{ file, script string }{
	"python": {"example.py", `PYTHONPATH=bindings/python python3 "$1"`},
	"js":     {"example.mjs", `node "$1"`},
	"cjs":    {"example.cjs", `node "$1"`},
	"go":     {"example.go", `go run -trimpath "$1"`},
	"c":      {"example.c", `cc -Wall -Werror -Icabi "$1" -Lbuild -lpinfold -Wl,-rpath,"$PWD/build" -o "$1.out" && "$1.out"`},
	"sh run": {"example.sh", `sh -e "$1"`},
}

func TestExamplesRun(t *testing.T) {
	examples := 0
	for page, text := range pages(t) {
		for _, block := range fence.FindAllStringSubmatchIndex(text, -1) {
			tag, source := text[block[2]:block[3]], text[block[4]:block[5]]
			if tag == "js" && strings.Contains(source, "require(") {
				tag = "cjs"
			}
			runner, runnable := runners[tag]
			if !runnable {
				continue
			}
			examples++
			t.Run(fmt.Sprintf("%s:%d", page, 1+strings.Count(text[:block[0]], "\n")), func(t *testing.T) {
				t.Parallel()
				dir, token := t.TempDir(), procs.NewToken(t)
				file := filepath.Join(dir, runner.file)
				require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
				require.NoError(t, os.Mkdir(filepath.Join(dir, "node_modules"), 0o700))
				require.NoError(t, os.Symlink(programs.Path("bindings", "node"), filepath.Join(dir, "node_modules", "pinfold")))

				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
				defer cancel()
				cmd := exec.CommandContext(ctx, "sh", "-c", runner.script, "sh", file)
				cmd.Dir, cmd.Env, cmd.WaitDelay = programs.Root(), append(os.Environ(), procs.Variable+"="+token.String()), time.Second
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, string(out))
			})
		}
	}
	require.NotZero(t, examples)
}
