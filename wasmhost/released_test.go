package wasmhost

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// released is the guest SDK, the plugins and the policies of commit 2a7dcac. It
// was made there, after make c-plugin, by
//
//	git archive --add-file=build/plugins/lines.wasm -o released.zip HEAD go.mod go.sum bindings/wasm/{pinfold,plugins} ':!*_test.go'
type released string

func unpackReleased(t *testing.T) released {
	archive, err := zip.OpenReader("testdata/released.zip")
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	return released(dir)
}

func (r released) module(t *testing.T, name string) string {
	path := filepath.Join(string(r), name+".wasm")
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-buildmode=c-shared", "-o", path, "./bindings/wasm/plugins/"+name)
	command.Dir, command.Env = string(r), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOWORK=off")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// policy copies one to the top of a project, as that release's manual says to.
func (r released) policy(t *testing.T, name, project string) *Policy {
	text, err := os.ReadFile(filepath.Join(string(r), "bindings/wasm/plugins", name, "policy.json"))
	require.NoError(t, err)
	write(t, filepath.Join(project, name+".json"), string(text))
	policy, err := ReadPolicy(filepath.Join(project, name+".json"))
	require.NoError(t, err)
	return policy
}

func TestReleasedPluginsAndPoliciesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	unixOnly(t)
	old, repository := unpackReleased(t), newRepository(t)
	repository.write("file", "one\ntwo\n")
	repository.commit("First")
	var options Options
	options.Host.Dir, options.Host.Env = repository.dir, append([]string{"EDITOR=vim", "PAGER=less", "SECRET=1"}, repository.env...)
	bash := old.module(t, "bash")

	t.Run("bash.json", func(t *testing.T) {
		plugin, outside := load(t, bash, old.policy(t, "bash", repository.dir), options), filepath.Join(tempDir(t), "outside")
		result := call[object](t, plugin, "bash", object{"command": "echo {1..2} >" + outside + " && cat " + outside + " && compgen -e"})
		require.Equal(t, []string{"1", "2", "HOME", "PATH", "PWD", "SHLVL"}, strings.Fields(result["stdout"].(string)))
		require.Nil(t, result["sandbox"])
	})
	t.Run("the default shell", func(t *testing.T) {
		for _, version := range []string{"", `"version": 1,`} {
			policy, err := ParsePolicy([]byte(`{` + version + `"exec": {"shell": true, "cwd": ["."], "env": ["PATH", "EDITOR"]}}`))
			require.NoError(t, err)
			result := call[object](t, load(t, bash, policy, options), "bash", object{"command": "echo $0 $EDITOR"})
			require.Equal(t, "/bin/sh vim\n", result["stdout"])
		}
	})
	t.Run("git.json", func(t *testing.T) {
		repository.write("file", "one\nchanged\n")
		for _, module := range []string{old.module(t, "git"), gitModule(t)} {
			plugin := load(t, module, old.policy(t, "git", repository.dir), options)
			require.Equal(t, "main", call[object](t, plugin, "status", nil)["branch"])
			require.Contains(t, call[object](t, plugin, "diff", nil)["patch"], "-two\n+changed\n")
			require.Contains(t, encode(call[object](t, plugin, "log", nil)), `"subject":"First"`)
		}
	})
	t.Run("the plugin in C", func(t *testing.T) {
		plugin := load(t, filepath.Join(string(old), "lines.wasm"), old.policy(t, "lines", repository.dir), options)
		require.EqualValues(t, 2, call[object](t, plugin, "count_lines", object{"path": "file"})["lines"])
	})
	t.Run("nothing new is granted", func(t *testing.T) {
		plugin := load(t, guestModule(t), old.policy(t, "bash", repository.dir), options)
		for _, option := range []string{"pty", "unattended"} {
			send(t, plugin, "run", object{"spec": object{"command": "true", option: true}}).requireDenied(t, "exec."+option)
		}
	})
}
