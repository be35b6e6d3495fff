package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/version"
)

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile("../" + path)
	require.NoError(t, err)
	return data
}

func TestManifestsHaveTheVersion(t *testing.T) {
	require.Regexp(t, versionForm, version.Number)
	for _, path := range manifests {
		manifest := read(t, path)
		require.Regexp(t, manifestVersion, string(manifest))
		require.True(t, string(manifest) == string(stamped(manifest)), "%s has another version: run make stamp", path)
	}
}

// npm installs a git URL from the root, so that has a manifest which points into the binding.
func TestTheRootManifestMirrorsTheBindings(t *testing.T) {
	var root, binding map[string]any
	require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(string(read(t, "package.json")), nodeSource+"/", "")), &root))
	require.NoError(t, json.Unmarshal(read(t, nodeSource+"/package.json"), &binding))
	binding["files"] = append([]any{"package.json"}, binding["files"].([]any)...)
	for _, own := range []string{"type", "imports", "scripts", "devDependencies"} {
		delete(root, own)
		delete(binding, own)
	}
	require.Equal(t, binding, root)
}

func TestBunCanEmbedEveryTarget(t *testing.T) {
	source := string(read(t, nodeSource+"/lib/embedded/bun.js"))
	for _, target := range releaseTargets {
		require.Contains(t, source, `require("`+target.npmName()+"/"+embedModule(target).name+`")`)
	}
}

func TestParseTargets(t *testing.T) {
	targets, err := parseTargets([]string{"linux-arm64-musl,windows-amd64", "darwin-arm64"})
	require.NoError(t, err)
	require.Equal(t, []target{releaseTargets[3], releaseTargets[4], releaseTargets[5]}, targets)
	_, err = parseTargets([]string{"linux-x64"})
	require.ErrorContains(t, err, `unknown target "linux-x64": choose host, or from [linux-amd64 `)
	_, err = parseTargets([]string{"linux-amd64 linux-amd64"})
	require.ErrorContains(t, err, "named twice")
}

func TestAReleaseThatNeedsANewGlibcIsRefused(t *testing.T) {
	if host().os != "linux" || host().musl {
		t.Skip("needs glibc")
	}
	b := build{target: target{os: "linux", musl: true}, dir: t.TempDir()}
	// getrandom came with glibc 2.25.
	source := text("new.c", "int getrandom(void *, unsigned long, unsigned);\nint f(void) { return getrandom(0, 0, 0); }\n")
	require.NoError(t, copyTo(b.dir, []file{source}))
	for flag, message := range map[string]string{"-lc": "needs version 25", "-nostdlib": "needs getrandom"} {
		_, err := tool(nil, "cc", "-shared", "-fPIC", "-o", b.path(b.executable()), b.path(source.name), flag)
		require.NoError(t, err)
		_, err = b.floor()
		require.ErrorContains(t, err, message)
	}
}

func TestABinaryThatSigningWouldBreakIsRefused(t *testing.T) {
	if !installed("zig") && os.Getenv("CI") != "true" {
		t.Skip("needs zig")
	}
	source, built := text("f.c", "int f(void) { return 1; }\n"), filepath.Join(t.TempDir(), "f.dylib")
	require.NoError(t, copyTo(filepath.Dir(built), []file{source}))
	link := func(flag string) error {
		_, err := tool(nil, "zig", "cc", "-target", "x86_64-macos.12.0", "-shared", "-s", "-O2", "-o", built, filepath.Join(filepath.Dir(built), source.name), flag)
		require.NoError(t, err)
		_, err = macOSNeeded(built)
		return err
	}
	require.ErrorContains(t, link("-Wl,-headerpad,0"), "codesign would overwrite")
	require.NoError(t, link(headerPad))
}
