package main

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The oldest systems that a release runs on. Go sets the one for macOS.
const (
	oldestGlibc = 17 // 2.17
	oldestMacOS = 12
)

// A target is a system to build for, in Go's words.
type target struct {
	os, arch string
	// musl can't load a Go library, so its packages have only the executable.
	musl bool
	// local means this machine, with its own C compiler, C library and system version.
	local bool
}

var releaseTargets = []target{
	{os: "linux", arch: "amd64"},
	{os: "linux", arch: "arm64"},
	{os: "linux", arch: "amd64", musl: true},
	{os: "linux", arch: "arm64", musl: true},
	{os: "windows", arch: "amd64"},
	{os: "darwin", arch: "arm64"},
	{os: "darwin", arch: "amd64"},
}

func host() target {
	return target{os: runtime.GOOS, arch: runtime.GOARCH, musl: shellUsesMusl(), local: true}
}

// shellUsesMusl asks a program of the system's own, since a glibc system may have musl installed too.
func shellUsesMusl() bool {
	shell, err := elf.Open("/bin/sh")
	if err != nil {
		return false
	}
	defer shell.Close()
	return slices.ContainsFunc(shell.Progs, func(segment *elf.Prog) bool {
		if segment.Type != elf.PT_INTERP {
			return false
		}
		loader, _ := io.ReadAll(segment.Open())
		return strings.Contains(string(loader), "ld-musl-")
	})
}

// parseTargets takes names with spaces or commas between them. None means all.
func parseTargets(words []string) ([]target, error) {
	var targets []target
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(words, " "), ",", " ")) {
		t := host()
		if name != "host" {
			i := slices.IndexFunc(releaseTargets, func(t target) bool { return t.String() == name })
			if i < 0 {
				return nil, fmt.Errorf("unknown target %q: choose host, or from %v", name, releaseTargets)
			}
			t = releaseTargets[i]
		}
		if slices.ContainsFunc(targets, func(other target) bool { return other.String() == t.String() }) {
			return nil, fmt.Errorf("the target %s is named twice", t)
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return releaseTargets, nil
	}
	return targets, nil
}

func (t target) String() string {
	if t.musl {
		return t.os + "-" + t.arch + "-musl"
	}
	return t.os + "-" + t.arch
}

func (t target) executable() string {
	if t.os == "windows" {
		return "pinfold.exe"
	}
	return "pinfold"
}

func (t target) library() string {
	return cmp.Or(map[string]string{"windows": "pinfold.dll", "darwin": "libpinfold.dylib"}[t.os], "libpinfold.so")
}

// checkoutFolder is where make puts this target's files, and where the bindings look for them.
func (t target) checkoutFolder() string {
	if t.os == "windows" {
		return filepath.Join("build", "windows-amd64")
	}
	return "build"
}

// machine is the architecture as Linux and zig name it.
func (t target) machine() string {
	return cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l"}[t.arch], t.arch)
}

// node returns process.platform and process.arch.
func (t target) node() (platform, arch string) {
	names := map[string]string{"windows": "win32", "amd64": "x64", "386": "ia32", "ppc64le": "ppc64"}
	return cmp.Or(names[t.os], t.os), cmp.Or(names[t.arch], t.arch)
}
