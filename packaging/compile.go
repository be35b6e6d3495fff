package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	addon = "pinfold.node"
	mingw = "x86_64-w64-mingw32-gcc"
	// zig otherwise leaves no room for the load command that codesign adds.
	headerPad = "-Wl,-headerpad_max_install_names"
)

// A build is a target's compiled files.
type build struct {
	target
	dir string
	// notices holds the licences of pinfold and of all that is linked into it.
	notices []file
}

// compile builds the executable, the library and the plugins in dir. The flags are those of
// mk/go.mk, which pip and npm can't use: their users may have no make.
func compile(t target, dir string) (build, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return build{}, err
	}
	b := build{target: t, dir: dir}
	cc, err := t.compiler()
	if err != nil {
		return b, err
	}
	fmt.Fprintln(os.Stderr, "building for", t)
	if err := b.goBuild([]string{"CGO_ENABLED=0"}, "-ldflags=-s -w", "-o", b.path(t.executable()), "./cmd/pinfold"); err != nil {
		return b, err
	}
	if !t.musl {
		if err := b.compileLibrary(cc); err != nil {
			return b, err
		}
	}
	if err := b.compilePlugins(); err != nil {
		return b, err
	}
	b.notices, err = notices(t)
	return b, err
}

func (b build) compileLibrary(cc []string) error {
	// The linker runs in another folder, so paths are absolute.
	var link []string
	switch b.os {
	case "darwin":
		link = []string{"-Wl,-install_name,@rpath/" + b.library(), headerPad}
		if !b.local {
			stubs, err := filepath.Abs("packaging/darwin")
			if err != nil {
				return err
			}
			link = append(link, "-L"+stubs, "-F"+stubs)
		}
	case "linux":
		// A copy, since the flags have no way to quote a comma or an apostrophe in the checkout's path.
		scratch, err := os.MkdirTemp("", "pinfold-link")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		if err := copyTo(scratch, []file{{name: "exports.map", source: "cabi/exports.map"}}); err != nil {
			return err
		}
		link = []string{"-Wl,-soname," + b.library(), "-Wl,--version-script=" + filepath.Join(scratch, "exports.map")}
	}
	for i, flag := range link {
		link[i] = `"` + flag + `"`
	}
	env := []string{"CGO_ENABLED=1"}
	if !b.local {
		env = append(env, "CC="+strings.Join(cc, " "))
	}
	// The build ID would hash those paths, and make each build differ.
	ldflags := "-ldflags=-s -w -buildid= '-extldflags=" + strings.Join(link, " ") + "'"
	if err := b.goBuild(env, ldflags, "-buildmode=c-shared", "-o", b.path(b.library()), "./cabi"); err != nil {
		return err
	}
	// cgo's own header, which is not the API.
	return os.RemoveAll(b.path(strings.TrimSuffix(b.library(), filepath.Ext(b.library())) + ".h"))
}

// compileAddon adds the Node addon, as mk/node.mk builds it.
func (b build) compileAddon() error {
	if b.musl {
		return nil
	}
	cc, err := b.compiler()
	if err != nil {
		return err
	}
	sources, _ := filepath.Glob("bindings/node/addon/*.c")
	flags := []string{"-std=gnu11", "-O2", "-s", "-shared", "-fPIC", "-fvisibility=hidden", "-Icabi", "-o", b.path(addon)}
	argv := slices.Concat(cc, flags, sources)
	switch b.os {
	case "linux":
		argv = append(argv, "-ldl")
	case "darwin":
		// Otherwise its name is the path on the machine that built it.
		argv = append(argv, "-Wl,-install_name,@rpath/"+addon, headerPad)
	}
	_, err = tool(nil, argv...)
	return err
}

// compiler returns the command that compiles C for t, which for musl is none.
func (t target) compiler() ([]string, error) {
	switch {
	case t.musl:
		return nil, nil
	case t.local:
		configured, err := tool(nil, "go", "env", "CC")
		if err != nil {
			return nil, err
		}
		if cc := strings.TrimSpace(configured); installed(cc) {
			return []string{cc}, nil
		} else if words := strings.Fields(cc); len(words) > 0 && installed(words[0]) {
			return words, nil
		}
		return nil, fmt.Errorf("building pinfold needs a C compiler, and %q is not in PATH: install one, or set CC", strings.TrimSpace(configured))
	case t.os == "windows" && installed(mingw):
		return []string{mingw}, nil
	case !installed("zig"):
		return nil, errors.New("building for " + t.String() + " needs zig in PATH; the target `host` needs only this machine's C compiler")
	}
	system := map[string]string{
		"linux":   fmt.Sprint("linux-gnu.2.", oldestGlibc),
		"darwin":  fmt.Sprint("macos.", oldestMacOS, ".0"),
		"windows": "windows-gnu",
	}[t.os]
	return []string{"zig", "cc", "-target", t.machine() + "-" + system}, nil
}

func (b build) path(name string) string { return filepath.Join(b.dir, name) }

// binaries lists the executable, the library and more, in folder. musl has the first alone.
func (b build) binaries(folder string, more ...string) []file {
	var files []file
	for _, name := range b.binaryNames(more...) {
		files = append(files, file{name: folder + name, source: b.path(name), executable: true})
	}
	return files
}

func (t target) binaryNames(more ...string) []string {
	if t.musl {
		return []string{t.executable()}
	}
	return append([]string{t.executable(), t.library()}, more...)
}

func (t target) goEnv() []string {
	env := []string{"GOOS=" + t.os, "GOARCH=" + t.arch}
	if !t.local {
		// A release runs on every processor of its kind, whatever this machine prefers.
		env = append(env, "GOAMD64=v1", "GOARM64=v8.0")
	}
	return env
}

func (t target) goBuild(env []string, args ...string) error {
	_, err := tool(append(t.goEnv(), env...), append([]string{"go", "build", "-trimpath", "-buildvcs=false"}, args...)...)
	return err
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// tool runs argv with env added, and returns its stdout.
func tool(env []string, argv ...string) (string, error) {
	var stdout bytes.Buffer
	command := exec.Command(argv[0], argv[1:]...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), env...), &stdout, os.Stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return stdout.String(), nil
}
