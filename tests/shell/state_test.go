//go:build unix

package shell

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// hazards are things that a command does to its own bash. SET stands where it changes the state.
var hazards = []string{
	`SET; exit 3`,
	`SET; false`,
	`set -euo pipefail; SET; false; echo unreached`,
	`set -u; SET; echo $missing`,
	`SET; : ${missing?gone}`,
	`SET; echo $((1/0))`,
	"SET\nif then",
	"SET\necho 'unclosed",
	"SET\ncat <<END\nunclosed",
	`SET; trap 'echo bye $?' EXIT`,
	`trap 'echo bye $?' EXIT; SET; exit 4`,
	`trap 'echo bye $?; exit 5' exit; SET; exit 4`,
	`trap 'SET' 0; exit 4`,
	`set -e; trap 'echo bye $?' EXIT INT; SET; false`,
	`trap 'echo bye' EXIT; trap - EXIT; SET; exit`,
	`trap EXIT; SET; exit 1`,
	`trap '' EXIT; SET; exit 1`,
	`builtin trap 'echo bye' EXIT; SET; exit 2`,
	`command trap - EXIT; SET; (exit 6)`,
	`set -o posix; set -e; trap 'echo bye' EXIT; SET; false`,
	`set -o posix; SET; exit 2`,
	`f() { trap 'echo bye' EXIT; SET; exit 7; }; f`,
	`echo "trap 'echo bye' EXIT; exit 8" >script; SET; . ./script`,
	`t=trap; $t 'echo bye' EXIT; SET; exit 8`,
	`trap; trap -p EXIT; trap "echo 'b'" EXIT; trap : USR1; trap -p; echo "$(trap -p EXIT)"; SET`,
	`(trap 'echo inner' EXIT; X=2); SET; echo outer`,
	`trap 'echo err' ERR; false; trap - ERR; false; trap 'echo bye' EXIT; SET; exit`,
	`f() { trap 'echo back; trap - RETURN' RETURN; echo in; }; f; trap 'echo bye' EXIT; SET; exit 1`,
	`trap 'echo step' DEBUG; SET`,
	`SET; f() { local X=2 PATH=; local -r kept=no; g; }; g() { local X=3; local -a A=(9); exit 1; }; f`,
	`SET; set -e; f() { local X=2; false; }; f`,
	`SET; set -n; echo unreached`,
	"SET\nset -v",
	"SET; set -v; exit 3",
	`SET; set -akfC +B`,
	`SET; exec >&- 2>&- <&-`,
	`SET; exec >log 2>&1; echo hidden`,
	`SET; exec 3>a 4>a 5<&0 10>b 11>b; echo ten >&10; cat b`,
	`SET; exec 237>a; exit 1`,
	`SET; for f in declare printf builtin unset set command eval enable shopt alias pwd umask typeset; do function $f { :; }; done 2>/dev/null; :`,
	`SET; declare() { :; }; printf() { :; }; unset() { :; }; set() { :; }; eval() { :; }; shopt() { :; }; builtin() { exit 9; }`,
	`SET; alias builtin=false declare=false printf=false unset=false eval=false trap=false if=false fi=false`,
	`SET; enable -n declare printf set shopt alias pwd umask unset`,
	`SET; enable -n builtin`,
	`SET; unset PATH HOME PWD OLDPWD IFS`,
	`SET; IFS=$'a=-\n/'; PWD=/nowhere`,
	`SET; readonly IFS PATH LC_ALL=C name status`,
	`SET; ulimit -n 16 -f 0 -t 20 -s 1024`,
	`SET; FUNCNEST=1; shopt -s nocasematch nullglob failglob`,
	`SET; export LC_ALL=C.UTF-8; odd=$'\xff\xc3\x01\x7f\n\\'`,
	`SET; (sleep 0.05; X=late) >/dev/null 2>&1 &`,
	`SET; { sleep 5 & kill -9 $!; wait; } 2>/dev/null`,
}

const (
	setState  = `cd sub; X=1; A=(a b); export E=e; h() { echo h; }; alias al=pwd; umask 027`
	showState = `\echo "$X" "${A[@]}" "${kept-}" "$(/usr/bin/printenv E)" "$(h)" "${BASH_ALIASES[al]}" "$(\builtin umask)"`
)

// The state lasts, and the command's output and status are those of bash -c.
func TestStateSurvivesTheCommand(t *testing.T) {
	eachBash(t, func(t *testing.T, bash string) {
		all := hazards
		if runtime.GOOS == "linux" {
			all = append(all, `SET; for fd in {3..300}; do eval "exec $fd>&-"; done; exit 2`)
		}
		for _, hazard := range all {
			t.Run(hazard, func(t *testing.T) {
				t.Parallel()
				s, command := open(t, core.Spec{Shell: bash}), strings.ReplaceAll(hazard, "SET", setState)
				result := s.run(command)
				output, code := plainBash(t, bash, command)
				assert.Equal(t, output, asPlain(result.Stdout.String()))
				assert.Equal(t, code, result.ExitCode)
				assert.Empty(t, result.Notes)
				assert.Equal(t, filepath.Join(s.home, "sub"), s.Cwd())
				assert.Equal(t, "1 a b  e h pwd 0027\n", strings.Replace(s.out(showState), showState+"\n", "", 1))
			})
		}
	})
}

func plainBash(t *testing.T, bash, command string) (output string, code int) {
	for _, sig := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sig) { // under nohup or &. A signal that we catch is not passed on as ignored
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	var both bytes.Buffer
	plain := exec.CommandContext(t.Context(), bash, "--norc", "-O", "expand_aliases", "-c", "--", command)
	plain.Dir, plain.Stdout, plain.Stderr = open(t, core.Spec{}).home, &both, &both
	if err := plain.Run(); plain.ProcessState == nil {
		require.NoError(t, err)
	}
	return asPlain(both.String()), plain.ProcessState.ExitCode()
}

// asPlain removes the two documented traces of eval. Bash 4 also numbers lines from 0 or 1, by turns.
func asPlain(output string) string {
	output = strings.NewReplacer(": eval: ", ": ", ": -c: ", ": ", "++ ", "+ ").Replace(output)
	return strings.ReplaceAll(output, "line 0: ", "line 1: ")
}

func TestNothingOfTheMachineryShows(t *testing.T) {
	for i, command := range []string{
		`echo "$# [$*] $0 $? $- $SHLVL $BASH_SUBSHELL ${FUNCNAME-} ${BASH_SOURCE-} $LINENO"`,
		`echo "$BASH_EXECUTION_STRING"`,
		"\n\nno-such-program\necho $LINENO",
		`f() { no-such-program; }; f`,
		`set | grep -ci '__pin[f]old'; declare -F | grep -c .; alias; shopt; set -o`,
		`env | grep -ci '__pin[f]old'`,
		`set -x; echo a; false`,
		`set -x; trap 'echo b' EXIT; exit 2`,
		`exec 5>&1; BASH_XTRACEFD=5; set -x; :`,
		`return; break; echo $?`,
		`-x`,
		`cat <(echo a) - </dev/null; wait; jobs`,
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			s := open(t, core.Spec{})
			s.out("X=1")
			output, code := plainBash(t, "/bin/bash", command)
			result := s.run(command)
			assert.Equal(t, output, asPlain(result.Stdout.String()), command)
			assert.Equal(t, code, result.ExitCode)
		})
	}
	s := open(t, core.Spec{})
	assert.Equal(t, "0 1 2 3\n", s.out(`echo $(ls /dev/fd/)`), "3 is the folder itself")
	assert.Equal(t, "/bin/bash\n", s.out(`echo "$_"`))
	assert.Equal(t, "none\n", s.out(fmt.Sprintf(`pgrep -f no-such-server-%p || echo none`, t)))
}

func TestWhatDoesNotLast(t *testing.T) {
	s := open(t, core.Spec{})
	s.out(`set -euxo pipefail; trap 'echo trapped' USR1 EXIT; exec 7>file; false`)
	assert.Equal(t, "alive\npipefail\n", s.out(`false; echo alive$unset; trap -p; { : >&7; } 2>/dev/null && echo open; [[ -o pipefail ]] && echo pipefail`))
}

func TestSavedValuesNeverRun(t *testing.T) {
	eachBash(t, func(t *testing.T, bash string) {
		s := open(t, core.Spec{Shell: bash})
		const show = `declare -p v n l A r; alias; dirs -l`
		before := s.out(`v='x[$(touch $HOME/ran)]` + "`touch $HOME/ran`" + `'\''"; touch $HOME/ran; #'; HOME=$PWD
			n='x[$(touch $HOME/ran)]'; declare -i n; l=("$v" "$n"); declare -i l; declare -A A; A["$v"]=$v; A[']']=1; declare -n r=$n
			alias a="$v"; mkdir '$(touch ran)'; cd '$(touch ran)'; pushd .. >/dev/null; ` + show)
		assert.Equal(t, before, s.out(show))
		assert.NoFileExists(t, filepath.Join(s.home, "ran"))
	})
}

func TestEveryByteSurvivesInEveryLocale(t *testing.T) {
	var bytes strings.Builder
	for b := 1; b < 256; b++ {
		fmt.Fprintf(&bytes, `\x%02x\x81\x%02x`, b, b)
	}
	eachBash(t, func(t *testing.T, bash string) {
		for _, locale := range []string{"C", "C.UTF-8", "zh_CN.GBK"} {
			s := open(t, core.Spec{Shell: bash, Encoding: "bytes", Env: map[string]*string{"LOCPATH": new(installed(t, "locales"))}})
			const show = `printf '%s|' "$v" "${a[@]}" "$LC_ALL"; printenv v`
			before := s.out("export v=$'" + bytes.String() + `' w=$'\x81\\'; a=("$v" "$w"); LC_ALL=` + locale + "; " + show)
			s.out("v+=; other=1")
			assert.Equal(t, before, s.out(show), locale)
			assert.Equal(t, "\x81\\\n", s.runSpec(core.Spec{Argv: []string{"printenv", "w"}}).Stdout.String())
		}
	})
}

func TestFunctions(t *testing.T) {
	eachBash(t, func(t *testing.T, bash string) {
		s := open(t, core.Spec{Shell: bash, Env: map[string]*string{"BASH_FUNC_inherited%%": new("() { echo inherited; }")}})
		s.out("shopt -s extglob\nglob() { case a in @(a|b)) echo glob;; esac; }\nshopt -u extglob\n" +
			"function time { echo timed; }; a-b.c() { echo odd; }; out() { echo out; }; export -f out; readonly -f glob; cd() { echo mine; }\n" +
			"doc() { cat <<'E'\n}\nzz () {\nE\n}")
		const expected = "glob\ntimed\nodd\nout\nmine\n}\nzz () {\ninherited\n"
		for range 2 {
			assert.Equal(t, expected, s.out(`shopt -q extglob || (shopt -s extglob; glob); \time; a-b.c; bash -c out; cd; doc; inherited`))
		}
		assert.Equal(t, "out\n", s.runSpec(core.Spec{Argv: []string{"bash", "-c", "out"}}).Stdout.String())
		s.out("unset -f inherited out")
		assert.Empty(t, s.out("declare -F inherited out"))
	})
}

func TestBashCompletionsFunctionsLast(t *testing.T) {
	s := open(t, core.Spec{})
	const show = `declare -f | grep -v '^declare' | cksum; declare -F | wc -l`
	s.out(`PS1=x; . ` + installed(t, "completion", "usr", "share", "bash-completion", "bash_completion") + `; eval "$(declare -f | sed 's/^\([a-z_]*\) () $/\1_copy () /')"`)
	first := s.out(show)
	assert.Equal(t, first, s.out(show))
	assert.Equal(t, "'a b'\n", s.out(`quote 'a b'; echo`))
	assert.Equal(t, "'a b'\n", s.out(`quote_copy 'a b'; echo`))
}

// Bash prints the redirection last, which makes a reserved word of the command's name.
func TestAnUnreadableFunctionCostsOnlyItself(t *testing.T) {
	s := open(t, core.Spec{})
	s.out(`X=1; m() { >/dev/null then; }; z() { echo z; }`)
	assert.Contains(t, s.run("declare -F").Render(), "lacked some")
	assert.Contains(t, s.run("declare -F").Render(), "could not read back the function m")
	assert.Equal(t, "z\n1\n", s.out("f=z; $f; echo $X"))
}

// Only the functions that a command can reach are restored.
func TestEveryWayToAFunctionFindsIt(t *testing.T) {
	t.Setenv("BASH_FUNC_inherited%%", "() { fn1; }")
	s := open(t, core.Spec{Env: map[string]*string{"BASH_FUNC_given%%": new("() { fn1; }")}})
	s.out(`fn1() { echo found; }; via() { fn1; }; by() { "$1"1; }; alias al='fn$N'; N=1 F=fn1; touch fn1; echo fn1 >file`)
	for _, command := range []string{
		`via`, `inherited`, `given`, `by fn`, `al`, `$F`, `"$F"`, `fn$N`, `fn${N}`, `f\n1`, `f'n'1`, "fn\\\n1", `fn?`, `fn[1]`, `fn{1,}`, `fn{1..1}`, `$'fn\x31'`,
		`X="a b" $F`, `X=a\ b $F`, `X=$(:) $F`, `X=(a) $F`, `2>&1 $F`, `< file $F`, `X=1< file $F`, `fn1<file`, `! $F`, `time -p $F`, `if $F; then :; fi`,
		`echo $($F)`, "echo `$F`", "cat <<E\n$($F)\nE", `case a in a) $F;; esac`, `for i in 1; do $F; done`, `$(cat file)`, "`cat file`",
		`eval "$F"`, `. ./file`, `trap "$F" EXIT`, `type "$F"`, `declare -f`, `set`, `set >&1`, `export -f "$F"; bash -c "$F"; export -nf "$F"`,
	} {
		assert.Regexp(t, `(?m)(^|echo )found$`, s.out(command), command)
	}
	assert.Contains(t, s.out("fn2() { :; }; via() { no-such-program; }")+s.out("via"), "environment: line")
	assert.Equal(t, "by\nfn1\nfn2\ngiven\ninherited\nvia\n", s.out("compgen -A function"))
}

func TestLargeTexts(t *testing.T) {
	s := open(t, core.Spec{})
	assert.Equal(t, "1048576\n", s.out("cat >big <<'END'\n"+strings.Repeat("it's $a `b` \\c\"\n", 1<<16)+"END\necho $(wc -c <big)"))
	s.out(`export HUGE=$(<big)`)
	assert.Equal(t, "1048575\n", s.out(`echo ${#HUGE}; unset HUGE`), "more than exec takes must not wedge the Shell")

	result := s.run(`X=1; printf -v TOO_MUCH %17000000s ''`)
	assert.Contains(t, result.Render(), "larger than 16 MiB")
	assert.Equal(t, "\n", s.out("echo $X"))
}
