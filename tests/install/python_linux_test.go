package install

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const manylinux = "*-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"

// pip installs into a new environment, with nothing from an index, and returns a host that uses it.
func pip(t *testing.T, env []string, args ...string) host {
	dir := t.TempDir()
	system := strings.TrimSpace(do(t, dir, nil, "python3", "-c", "import sys; print(sys.executable)"))
	do(t, dir, nil, system, "-m", "venv", "--without-pip", "venv")
	python := filepath.Join(dir, "venv/bin/python")
	do(t, dir, env, append([]string{system, "-m", "pip", "--python", python, "install", "--no-index", "--no-cache-dir"}, args...)...)
	do(t, "", nil, "cp", "testdata/host.py", dir)
	return host{argv: []string{python, filepath.Join(dir, "host.py")}, transport: "library"}
}

// script is the pinfold command of the environment that pip made.
func (h host) script() string { return filepath.Join(filepath.Dir(h.argv[0]), "pinfold") }

func TestWheelWithNoCompiler(t *testing.T) {
	t.Parallel()
	h := pip(t, []string{"PATH=/nonexistent"}, packaged(t, manylinux))
	h.prove(t)
	h.env, h.transport = []string{"PINFOLD_TRANSPORT=stdio"}, "stdio"
	h.prove(t)

	files := do(t, "/", nil, h.argv[0], "-c", "import importlib.metadata as m; print(*m.files('pinfold'))")
	for _, name := range []string{"pinfold/py.typed", "licenses/LICENSE", "licenses/THIRD-PARTY-NOTICES"} {
		require.Contains(t, files, name)
	}
	proveCommand(t, h.script())
	proveExamples(t, "python", t.TempDir(), h.argv[0])
}

func TestPipBuildsFromSource(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]func(*testing.T) []string{
		"git URL":  func(t *testing.T) []string { return []string{gitURL(t)} },
		"sdist":    func(t *testing.T) []string { return []string{packaged(t, "pinfold-*.tar.gz")} },
		"path":     func(t *testing.T) []string { return []string{filepath.Join(clone(t), "bindings/python")} },
		"editable": func(t *testing.T) []string { return []string{"--editable", clone(t)} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := pip(t, nil, args(t)...)
			h.prove(t)
			proveCommand(t, h.script())
		})
	}
}

// Building a Python for musl takes minutes, so the wheel runs on this one, over the transport that musl uses.
func TestMuslWheel(t *testing.T) {
	t.Parallel()
	site := t.TempDir()
	h := pip(t, nil, "--platform=musllinux_1_1_x86_64", "--only-binary=:all:", "--target", site, packaged(t, "*musllinux*x86_64.whl"))
	require.Equal(t, "pinfold\nplugins\n", do(t, site, nil, "ls", "pinfold/_native"))
	h.env, h.transport = []string{"PYTHONPATH=" + site, "PINFOLD_TRANSPORT=stdio"}, "stdio"
	h.prove(t)
}

func TestWindowsWheel(t *testing.T) {
	t.Parallel()
	python := wine(t, "python.exe", "host.py")
	dir, wheel := t.TempDir(), packaged(t, "*-win_amd64.whl")
	do(t, "", nil, "cp", wheel, "testdata/host.py", dir)
	// That Python has no pip installed, but pip runs from its own wheel.
	bundled, _ := filepath.Glob(tools("windows/Lib/ensurepip/_bundled/pip-*.whl"))
	require.Len(t, bundled, 1)
	do(t, dir, nil, wine(t, "python.exe", "Z:"+bundled[0]+"/pip", "--isolated", "install", "--no-index", "--no-compile",
		"--disable-pip-version-check", "--target", ".", filepath.Base(wheel))...)
	host{argv: python, dir: dir, transport: "library", windows: true}.prove(t)
	require.Contains(t, do(t, dir, nil, wine(t, "python.exe", "-m", "pinfold", "doctor")...), "job_object")
}
