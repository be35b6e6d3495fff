package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// These match the name of a call that can signal or end another process.
var (
	inGo = regexp.MustCompile(`\b((?:unix|syscall)\.(?:Kill|Tgkill|PidfdSendSignal|Ptrace\w+)|PTRACE_(?:DETACH|CONT|KILL)|SYS_(?:T?G?KILL|PIDFD_SEND_SIGNAL|RT_\w*SIGQUEUEINFO)|` +
		`Pdeathsig|PR_SET_PDEATHSIG|Process\.(?:Kill|Signal)|FindProcess|CommandContext|C\.kill\w*|` + byName + `)\b`)
	elsewhere = regexp.MustCompile(`\b(` + byName + `|(?:kill|killpg|pthread_kill|sigqueue|send_signal|pidfd_send_signal)\()`)
	// In JavaScript, terminate is for worker threads.
	inPython = regexp.MustCompile(elsewhere.String() + `|\.terminate\(`)

	signalling = map[string]*regexp.Regexp{
		".go": inGo, ".py": inPython,
		".c": elsewhere, ".h": elsewhere, ".s": elsewhere, ".js": elsewhere, ".cjs": elsewhere, ".mjs": elsewhere,
	}
	// The text of a Windows error repeats its call's name.
	noCode = regexp.MustCompile(`(?s)/\*.*?\*/|""".*?"""|NewSyscallError\("\w+"|(?m)(^|\s)(//|# )[^\n]*`)
)

const byName = `proc_signal\w*|proc_terminate|Terminate(?:Process|JobObject|Thread)|GenerateConsoleCtrlEvent|` +
	`JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE|taskkill|pkill|killall`

// signallingCalls lists "file call" for each such call in the product, tests aside.
func signallingCalls(t *testing.T) (calls []string) {
	skipped := []string{".git", "build", "dist", "node_modules", "native", "tests", "test", "testdata", "examples"}
	require.NoError(t, fs.WalkDir(os.DirFS(programs.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(path, "_test.go") || signalling[filepath.Ext(path)] == nil:
			return nil
		}
		source, err := os.ReadFile(programs.Path(path))
		for _, call := range signalling[filepath.Ext(path)].FindAllString(noCode.ReplaceAllString(string(source), ""), -1) {
			calls = append(calls, path+" "+strings.Trim(call, ".("))
		}
		return err
	}))
	return calls
}

func TestEveryCallThatCanEndAProcessHasItsArgument(t *testing.T) {
	var argued []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w/.]+/[\\w.]+)` \\| `([\\w.]+)`").FindAllStringSubmatch(pages(t)["docs/internals/safety.md"], -1) {
		argued = append(argued, row[1]+" "+row[2])
	}
	require.ElementsMatch(t, argued, signallingCalls(t), "docs/internals/safety.md needs one row for each call")
}

func TestTheTestsThatTheArgumentCitesExist(t *testing.T) {
	var tests strings.Builder
	require.NoError(t, fs.WalkDir(os.DirFS(programs.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, "_test.go") {
			source, _ := os.ReadFile(programs.Path(path))
			tests.Write(source)
		}
		return err
	}))
	for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(pages(t)["docs/internals/safety.md"], -1) {
		require.True(t, strings.Contains(tests.String(), "func "+name[1]+"("), name[1])
	}
}
