package install

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func tarballs(t *testing.T, platform string) []string {
	return []string{"--ignore-scripts", packaged(t, "pinfold-[0-9]*.tgz"), packaged(t, "pinfold-"+platform+"-[0-9]*.tgz")}
}

// npm installs into a new project that has host.mjs, with nothing from the public registry, and returns its folder.
func npm(t *testing.T, args ...string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o644))
	do(t, "", nil, "cp", "testdata/host.mjs", dir)
	env := []string{"npm_config_cache=" + t.TempDir(), "npm_config_offline=true"}
	do(t, dir, env, append([]string{"npm", "install", "--no-audit", "--no-fund"}, args...)...)
	return dir
}

func node(t *testing.T, project string) host {
	return host{argv: []string{need(t, tools("conda/bin/node")), filepath.Join(project, "host.mjs")}, transport: "library"}
}

// bin is the pinfold command of the project that npm made.
func bin(project string) string { return filepath.Join(project, "node_modules/.bin/pinfold") }

func inEveryRuntime(t *testing.T, project string) {
	for name, argv := range map[string][]string{
		"Node 18": {"hosts/node18/env/bin/node"},
		"Node 24": {"conda/bin/node"},
		"Bun":     {"hosts/bun/bin/bun", "--no-install"},
		"Deno":    {"hosts/deno/deno", "run", "--allow-all", "--no-lock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			argv[0] = need(t, tools(argv[0]))
			host{argv: append(argv, filepath.Join(project, "host.mjs")), env: []string{"DENO_NO_UPDATE_CHECK=1"}, transport: "library"}.prove(t)
			if name != "Deno" {
				proveCommand(t, append(argv, bin(project))...)
			}
		})
	}
}

func TestNpmTarballs(t *testing.T) {
	t.Parallel()
	project := npm(t, tarballs(t, "linux-x64-gnu")...)
	proveCommand(t, bin(project))
	inEveryRuntime(t, project)
	proveExamples(t, "js", project, need(t, tools("conda/bin/node")))
}

func TestNpmGitURL(t *testing.T) {
	t.Parallel()
	project := npm(t, gitURL(t))
	inEveryRuntime(t, project)
	t.Run("bun build --compile", func(t *testing.T) {
		t.Parallel()
		host{argv: []string{compile(t, project)}, transport: "library"}.prove(t)
	})
}

func TestNpmPath(t *testing.T) {
	t.Parallel()
	t.Run("the root, linked", func(t *testing.T) {
		t.Parallel()
		project := npm(t, clone(t))
		node(t, project).prove(t)
		proveCommand(t, bin(project))
	})
	t.Run("the binding, copied", func(t *testing.T) {
		t.Parallel()
		source := clone(t)
		project := npm(t, "--install-links", filepath.Join(source, "bindings/node"))
		require.NoError(t, os.RemoveAll(source))
		node(t, project).prove(t)
		proveCommand(t, bin(project))
	})
}

// The registry is the test's own, on loopback, and serves the packages as they would be published.
func TestNpmChoosesOnePlatformPackage(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(packaged(t, "SHA256SUMS"))
	routes := http.NewServeMux()
	registry := httptest.NewServer(routes)
	defer registry.Close()
	routes.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(dir))))
	packages, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	for _, tarball := range packages {
		var manifest map[string]any
		require.NoError(t, json.Unmarshal([]byte(do(t, "", nil, "tar", "-xOf", tarball, "package/package.json")), &manifest))
		require.NotContains(t, manifest, "scripts")
		manifest["dist"] = map[string]string{"tarball": registry.URL + "/files/" + filepath.Base(tarball)}
		name, version := manifest["name"].(string), manifest["version"].(string)
		routes.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(map[string]any{
				"name": name, "dist-tags": map[string]string{"latest": version}, "versions": map[string]any{version: manifest},
			})
		})
	}
	project := npm(t, "--offline=false", "--ignore-scripts", "--registry", registry.URL, "--noproxy=127.0.0.1", "pinfold")
	require.Equal(t, []string{"pinfold", "pinfold-linux-x64-gnu"}, strings.Fields(do(t, project, nil, "ls", "node_modules")))
	node(t, project).prove(t)
}

func TestNpmNamesTheMissingPackage(t *testing.T) {
	t.Parallel()
	command := exec.Command("node", "-e", `require("pinfold").runSync("true")`)
	command.Dir = npm(t, packaged(t, "pinfold-[0-9]*.tgz"))
	output, err := command.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "install the optional package pinfold-linux-x64-gnu")
}

// A node_modules that was copied from a system with the other C library works too.
func TestMusl(t *testing.T) {
	t.Parallel()
	for _, platform := range []string{"linux-x64-musl", "linux-x64-gnu"} {
		t.Run(platform, func(t *testing.T) {
			t.Parallel()
			project := npm(t, append(tarballs(t, platform), "--force")...)
			root := filepath.Dir(filepath.Dir(need(t, tools("hosts/musl/bin/bun"))))
			host{dir: project, transport: "stdio", argv: []string{
				need(t, "bwrap"), "--ro-bind", root, "/", "--dev", "/dev", "--bind", "/proc", "/proc",
				"--bind", project, "/tmp", "--chdir", "/tmp", "/bin/bun", "--no-install", "host.mjs",
			}}.prove(t)
		})
	}
	t.Run("linux-x64-musl on glibc", func(t *testing.T) {
		t.Parallel()
		h := node(t, npm(t, append(tarballs(t, "linux-x64-musl"), "--force")...))
		h.transport = "stdio"
		h.prove(t)
	})
}

func TestWindowsNpm(t *testing.T) {
	t.Parallel()
	project := npm(t, append(tarballs(t, "win32-x64"), "--force")...)
	host{argv: wine(t, "node.exe", "host.mjs"), dir: project, transport: "library", windows: true}.prove(t)
}
