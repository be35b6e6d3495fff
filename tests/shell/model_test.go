//go:build unix

package shell

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

var seeds = flag.Int("seeds", 6, "how many sessions to compare with one bash")

// steps change the state. NAME, WORD and their like are drawn anew for each use.
var steps = []string{
	`NAME=WORD`, `NAME+=WORD`, `export NAME=WORD`, `export NAME`, `export -n NAME`, `unset NAME`, `NAME=$NAME$NAME`,
	`declare -i number=7`, `number+=3`, `declare -l lower; lower=WORD`, `readonly fixed=WORD`, `declare -n ref=NAME`, `unset -n ref`,
	`list=(WORD WORD)`, `list[40]=WORD`, `list+=(WORD)`, `unset 'list[0]'`, `list=()`, `unset list`,
	`declare -A map; key=kWORD; map[$key]=WORD`, `unset map`, `IFS=WORD`, `unset IFS`, `PS4=WORD`, `getopts ab opt -a -b`,
	`FUNC() { echo WORD; }`, "FUNC() {\ncat <<END\n$NAME\nEND\n}", `FUNC() ( for i in 1; do case $i in 1) echo WORD;; esac; done ) 2>&1`,
	`unset -f FUNC`, `export -f FUNC`, `alias ALIAS=WORD`, `unalias ALIAS`, `unalias -a`,
	`set -o OPTION`, `set +o OPTION`, `shopt -s SHOPT`, `shopt -u SHOPT`, `umask 077`, `umask 002`,
	`cd "$TOP"`, `cd "$TOP/sub"`, `cd -`, `pushd "$TOP/sub"`, `popd`, `false`,
}

// endings are for the Shell alone, since they would end the one bash.
var endings = []string{
	``, ``, `exit 3`, `set -e; false`, `set -u; : $undefined`, `trap : EXIT; exit`, `trap 'exit 1' EXIT`, `builtin trap - EXIT`, `(((`, `echo "`,
	`set -x`, `exec >&- 2>&-`, `set -n`, `enable -n declare`, `__pinfold_f() { local a=1 b list; exit; }; __pinfold_f`,
}

var draws = map[string][]string{
	"NAME":   {"a", "b", "c", "LANG_X", "INHERITED"},
	"FUNC":   {"f", "g_1", "h"},
	"ALIAS":  {"ll", "a.b"},
	"OPTION": {"pipefail", "noglob", "noclobber", "physical", "allexport", "errtrace"},
	"SHOPT":  {"extglob", "nullglob", "dotglob", "globstar", "nocasematch", "lastpipe", "xpg_echo"},
	"WORD": {`plain`, `''`, `'two  words'`, `"it's"`, `'"\'`, `'$(false) $x'`, "'`x`'", `$'line\n'`, `$'\n\ttab'`, `$'\xff\xfe'`, `'é漢'`,
		`'*'`, `'-n'`, `'] ) ['`, `$'\e[0m'`, `'~ ! # &'`, `'declare -x y="z"'`},
}

func draw(random *rand.Rand) string {
	step := steps[random.IntN(len(steps))]
	for _, kind := range []string{"NAME", "FUNC", "ALIAS", "OPTION", "SHOPT", "WORD"} {
		for strings.Contains(step, kind) {
			step = strings.Replace(step, kind, draws[kind][random.IntN(len(draws[kind]))], 1)
		}
	}
	return "{ " + step + "\n} >/dev/null 2>&1"
}

// observe sorts a map's keys, whose order depends on its history.
const observe = `{ declare -p a b c LANG_X INHERITED number lower fixed ref list key IFS PS4 opt OLDPWD
for k in "${!map[@]}"; do printf '%q=%q\n' "$k" "${map[$k]}"; done | sort
declare -f f g_1 h; declare -F; alias; set -o; shopt; umask; pwd; dirs -l; printenv a b c LANG_X INHERITED; } 2>/dev/null`

func TestAShellIsLikeOneBash(t *testing.T) {
	eachBash(t, func(t *testing.T, bash string) {
		for seed := range *seeds {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				s := open(t, core.Spec{Shell: bash, Encoding: "bytes", Env: map[string]*string{"INHERITED": new("host")}})
				script := []string{"TOP=$PWD; cd ."}
				s.out(script[0])
				var seen []string
				for range 15 {
					command := draw(random) + "\n" + draw(random) + "\n" + draw(random)
					ending := endings[random.IntN(len(endings))]
					if strings.Contains(command, "-n ref") && strings.Contains(ending, "local") {
						ending = "" // after an exit in a function, no one can tell whether a nameref is global
					}
					s.out(command + "\n" + ending)
					script, seen = append(script, command, observe, `printf '\0'`), append(seen, s.out(observe))
				}

				one := exec.CommandContext(t.Context(), bash, "--norc", "-O", "expand_aliases", "-c", strings.Join(script, "\n"))
				one.Dir = s.home
				one.Env = append(one.Environ(), "INHERITED=host")
				output, err := one.Output()
				require.NoError(t, err)
				expected := bytes.Split(output, []byte{0})
				for i := range seen {
					require.Equal(t, string(expected[i]), seen[i], "after\n%s", strings.ReplaceAll(strings.Join(script[:2+3*i], "\n"), observe, ""))
				}
			})
		}
	})
}
