package sandbox

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// Each must print "passed" under the default sandbox.
var work = map[string]struct {
	tool   string
	files  map[string]string
	before string
	script string
}{
	"git": {tool: "git", before: "git init -q", script: `git add .
		git -c user.name=A -c user.email=a@example.org commit -qm passed; git gc -q; git log --format=%s`},
	"make": {tool: "cc", script: "make -s -j2 && ./main", files: map[string]string{
		"Makefile": "main: main.o",
		"main.c":   "#include <stdio.h>\nint main(void) { puts(\"passed\"); }",
	}},
	"npm": {tool: "npm", script: "npm test >&2 && echo passed", files: map[string]string{
		"package.json": `{"scripts": {"test": "node --test"}}`,
		"a.test.js":    `require("node:test")("child", () => { require("os").networkInterfaces(); require("child_process").execSync("true") })`,
	}},
	"pytest": {tool: "pytest", script: "pytest -q -n 2 >&2 && echo passed", files: map[string]string{
		"test_a.py": "def test_a(tmp_path): (tmp_path / 'a').write_text('a')\ndef test_b(capfd): print('b')\n",
	}},
	// Links to the user's cache spare it the compiling of the standard library.
	"go": {tool: "go", before: "go env GOCACHE > cache", script: `cp -rs "$(<cache)" $GOCACHE; rm -f $GOCACHE/trim.txt
		go test -trimpath -vet=off -count=1 >&2 && echo passed`, files: map[string]string{
		"go.mod":    "module a",
		"a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Log(t.TempDir()) }",
	}},
	"cargo": {tool: "cargo", script: "cargo test -q --lib >&2 && echo passed", files: map[string]string{
		"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"",
		"src/lib.rs": "#[test] fn a() { std::process::Command::new(\"true\").status().unwrap(); }",
	}},
	"python": {tool: "python3", script: "python3 a.py", files: map[string]string{"a.py": `
import asyncio, multiprocessing, os, sys
async def main():
    await asyncio.to_thread(os.openpty)
    assert await (await asyncio.create_subprocess_exec("true")).wait() == 0
if __name__ == "__main__":
    for method in ["fork", "spawn"] + ["forkserver"] * (int(os.environ["ABI"]) >= 9):
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]
    asyncio.run(main())
    print("passed")
`}},
}

func TestRealWork(t *testing.T) {
	for name, job := range work {
		// The other tools may lie in root's home folder.
		machines := map[bool][]machine{true: heldTo(4), false: asRoot}[name == "git" || name == "make"]
		if name == "python" {
			machines = append([]machine{{ABI: 4}}, asRoot...)
		}
		t.Run(name, func(t *testing.T) {
			path := os.Getenv("PATH")
			if name == "pytest" {
				path = programs.Path("build", "venv", "bin") + ":" + path
				job.tool = programs.Path("build", "venv", "bin", job.tool)
			}
			if _, err := exec.LookPath(job.tool); err != nil {
				programs.Missing(t, err)
			}
			on(t, machines, func(w *world) {
				w.Setenv("PATH", path)
				w.Setenv("ABI", strconv.Itoa(w.ABI))
				if !w.Nobody {
					w.Setenv("HOME", w.realHome)
				}
				if name == "go" {
					// So many links are slow to remove from a disk.
					w.mountPrivately()
					require.NoError(w, unix.Mount("tmpfs", w.outside, "tmpfs", 0, ""))
					w.Setenv("TMPDIR", w.outside)
				}
				for path, content := range job.files {
					w.put(path, content)
				}
				w.unconfined().sh(job.before)
				require.Equal(w, "passed", w.open(core.Sandbox{}).sh(job.script))
			})
		})
	}
}
