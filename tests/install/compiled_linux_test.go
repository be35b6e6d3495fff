package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// compile makes one executable of the project's host.mjs, in an empty folder.
func compile(t *testing.T, project string, flags ...string) string {
	path := filepath.Join(t.TempDir(), "agent")
	do(t, project, nil, append([]string{need(t, tools("hosts/bun/bin/bun")), "build", "--compile", "host.mjs", "--outfile", path}, flags...)...)
	return path
}

func extracted(t *testing.T, cache string) string {
	t.Helper()
	matches, _ := filepath.Glob(filepath.Join(cache, "*", "pinfold"))
	require.Len(t, matches, 1)
	return matches[0]
}

func TestCompiledByBun(t *testing.T) {
	t.Parallel()
	project := npm(t, tarballs(t, "linux-x64-gnu")...)
	agent, minified := compile(t, project), compile(t, project, "--minify", "--bytecode")
	require.NoError(t, os.RemoveAll(project))
	with := func(env ...string) host { return host{argv: []string{agent}, env: env, transport: "library"} }

	t.Run("minified, over stdio", func(t *testing.T) {
		t.Parallel()
		host{argv: []string{minified}, env: []string{"PINFOLD_TRANSPORT=stdio"}, transport: "stdio"}.prove(t)
	})
	t.Run("many at once, with a new cache", func(t *testing.T) {
		t.Parallel()
		h := with("XDG_CACHE_HOME=" + filepath.Join(t.TempDir(), "new", "cache"))
		for i := range 3 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				h.prove(t)
			})
		}
	})
	t.Run("replaces a damaged copy", func(t *testing.T) {
		t.Parallel()
		home := t.TempDir()
		with("HOME=" + home).prove(t)
		keeper := extracted(t, filepath.Join(home, ".cache/pinfold"))
		intact, err := os.ReadFile(keeper)
		require.NoError(t, err)
		damaged := bytes.Clone(intact)
		damaged[len(damaged)-1]++
		require.NoError(t, os.Remove(keeper))
		require.NoError(t, os.WriteFile(keeper, damaged, 0o700))
		with("HOME=" + home).prove(t)
		repaired, err := os.ReadFile(keeper)
		require.NoError(t, err)
		require.True(t, bytes.Equal(intact, repaired))
	})
	for name, spoil := range map[string]func(home string) error{
		"a home that all can write to": func(home string) error { return os.Chmod(home, 0o777) },
		"a cache that others can enter": func(home string) error {
			return exec.Command("mkdir", "-p", "-m755", home+"/.cache/pinfold").Run()
		},
		"a cache that is a link": func(home string) error {
			return exec.Command("sh", "-c", `cd "$0" && mkdir -m700 .cache other && ln -s ../other .cache/pinfold`, home).Run()
		},
	} {
		t.Run("passes over "+name, func(t *testing.T) {
			t.Parallel()
			home, tmp := t.TempDir(), t.TempDir()
			require.NoError(t, spoil(home))
			with("HOME="+home, "TMPDIR="+tmp).prove(t)
			extracted(t, filepath.Join(tmp, fmt.Sprint("pinfold-", os.Geteuid())))
			require.Empty(t, do(t, home, nil, "find", ".", "-type", "f"))
		})
	}
	t.Run("refuses when no folder is private", func(t *testing.T) {
		t.Parallel()
		shared := t.TempDir()
		require.NoError(t, os.Chmod(shared, 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(shared, "request.json"), []byte(`{"argv": ["/bin/true"], "seconds": 9}`), 0o644))
		command := exec.Command(agent)
		command.Dir, command.Env = shared, []string{"TMPDIR=" + shared}
		output, err := command.CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), "(set XDG_CACHE_HOME): other users can change "+shared)
	})
}
