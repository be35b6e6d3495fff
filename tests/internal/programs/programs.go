// Package programs finds the checkout, and builds the programs that tests run.
package programs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Root is the checkout that holds the working directory.
var Root = sync.OnceValue(func() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cabi", "pinfold.h")); err == nil {
			return dir
		}
	}
	panic(errors.Join(errors.New("tests must run inside the checkout"), err))
})

// Path is that of a file in the checkout.
func Path(parts ...string) string { return filepath.Join(Root(), filepath.Join(parts...)) }

// BuildDir is where make puts this system's build, relative to Root.
func BuildDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join("build", "windows-"+runtime.GOARCH)
	}
	return "build"
}

// Exe is a program's file name on this system.
func Exe(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// Fixture is the path of the program in tests/fixture.
func Fixture(t testing.TB) string {
	t.Helper()
	path, err := Build("fixture", "./tests/fixture")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var builds sync.Map

// Build runs go build with args, once, and returns the program's path, which
// is tests/name in BuildDir. Where there is no go, as under Wine, the program
// must be there already.
func Build(name string, args ...string) (string, error) {
	build, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		path := filepath.Join(Root(), BuildDir(), "tests", Exe(name))
		if _, err := exec.LookPath("go"); err != nil {
			_, err = os.Stat(path)
			return path, err
		}
		return path, Tool([]string{"CGO_ENABLED=0"}, append([]string{"go", "build", "-trimpath", "-buildvcs=false", "-o", path}, args...)...)
	}))
	return build.(func() (string, error))()
}

// BuildCDriver builds the conformance table's host in C, as tests/c-driver.
func BuildCDriver() error {
	origin, path := "$ORIGIN", Path("build", "tests", "c-driver")
	if runtime.GOOS == "darwin" {
		origin = "@loader_path"
	}
	// Renamed into place, since another package's tests may be running it.
	fresh := fmt.Sprint(path, os.Getpid())
	if err := Tool(nil, cmp.Or(os.Getenv("CC"), "cc"), "-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "-Icabi", "-o", fresh,
		"tests/conformance/drivers/c/driver.c", "-Lbuild", "-lpinfold", "-Wl,-rpath,"+origin+"/.."); err != nil {
		return err
	}
	return os.Rename(fresh, path)
}

// Tool runs argv in Root, with env added. Its error holds the tool's output.
func Tool(env []string, argv ...string) error {
	tool := exec.Command(argv[0], argv[1:]...)
	tool.Dir, tool.Env = Root(), append(os.Environ(), env...)
	if output, err := tool.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", argv, err, output)
	}
	return nil
}

// Missing skips a test that needs what this machine lacks, or fails it in CI.
func Missing(t testing.TB, reason error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
