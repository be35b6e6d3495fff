package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)(\.txt|\.md|-\w+)?$`)

// linked returns what a `go list` template gives for the packages in t's binaries, sorted and without repeats.
func linked(t target, template string, more ...string) ([]string, error) {
	argv := append([]string{"go", "list", "-buildvcs=false", "-deps", "-f", template, "./cmd/pinfold", "./cabi"}, more...)
	listed, err := tool(append(t.goEnv(), "CGO_ENABLED=1"), argv...)
	lines := strings.FieldsFunc(listed, func(r rune) bool { return r == '\n' })
	slices.Sort(lines)
	return slices.Compact(lines), err
}

// notices returns pinfold's licence, and those of the other code in t's binaries.
func notices(t target) ([]file, error) {
	modules, err := linked(t, "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}")
	if err != nil {
		return nil, err
	}
	all := bytes.NewBufferString("pinfold's binaries contain the following software.\n")
	section := func(title string, paths ...string) error {
		if len(paths) == 0 {
			return fmt.Errorf("found no licence for %s", title)
		}
		fmt.Fprintf(all, "\n%s\n%s\n", title, strings.Repeat("=", len(title)))
		for _, path := range paths {
			licence, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(all, "\n%s\n", bytes.TrimSpace(licence))
		}
		return nil
	}
	for _, module := range modules {
		title, dir, _ := strings.Cut(module, "\t")
		// Distributions move Go's own licence out of GOROOT, and this one is the same text.
		if strings.HasPrefix(title, "golang.org/x/sys ") {
			title = "Go's runtime and standard library, and " + title
		}
		if err := section(title, licences(dir)...); err != nil {
			return nil, err
		}
	}
	if t.os == "windows" && !t.local {
		if err := section("The MinGW-w64 runtime", mingwLicence()...); err != nil {
			return nil, err
		}
	}
	return []file{{name: "LICENSE", source: "LICENSE"}, {name: "THIRD-PARTY-NOTICES", data: all.Bytes()}}, nil
}

func licences(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if licenceName.MatchString(entry.Name()) && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// mingwLicence finds Debian's copy, or else zig's.
func mingwLicence() []string {
	const debian = "/usr/share/doc/mingw-w64-common/copyright"
	if _, err := os.Stat(debian); err == nil && installed(mingw) {
		return []string{debian}
	}
	env, _ := tool(nil, "zig", "env")
	if lib := regexp.MustCompile(`lib_dir"? ?[=:] "(.*)"`).FindStringSubmatch(env); lib != nil {
		return licences(filepath.Join(lib[1], "libc", "mingw"))
	}
	return nil
}
