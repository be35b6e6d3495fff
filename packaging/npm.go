package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/internal/version"
)

const nodeSource = "bindings/node"

// npmName is the platform package's name, as bindings/node/lib/locate.js forms it.
func (t target) npmName() string {
	platform, arch := t.node()
	name := "pinfold-" + platform + "-" + arch
	switch {
	case t.musl:
		return name + "-musl"
	case t.os == "linux":
		return name + "-gnu"
	}
	return name
}

func packNPM(dir, name string, manifest map[string]any, files []file) error {
	manifest["name"], manifest["version"], manifest["license"] = name, version.Number, "MIT"
	manifest["repository"] = map[string]string{"type": "git", "url": "git+" + repository + ".git"}
	encoded, err := json.Marshal(manifest, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return pack(dir, name+"-"+version.Number+".tgz", under("package", append([]file{text("package.json", "%s\n", encoded)}, files...)))
}

func (b build) platformPackage(dir string) error {
	platform, arch := b.node()
	manifest := map[string]any{
		"description": "The native files of pinfold for " + b.String(),
		"os":          []string{platform},
		"cpu":         []string{arch},
		// Otherwise Yarn leaves the package in a zip, where nothing can be run.
		"preferUnplugged": true,
	}
	if b.musl {
		manifest["libc"] = []string{"musl"}
	} else if b.os == "linux" {
		manifest["libc"] = []string{"glibc"}
	}
	return packNPM(dir, b.npmName(), manifest, b.nodeFiles())
}

func (b build) nodeFiles() []file {
	return slices.Concat(b.binaries("", addon), b.plugins(""), b.notices, []file{embedModule(b.target)})
}

// mainPackage has the JavaScript, and depends on the targets' packages.
func mainPackage(dir string, targets []target) error {
	data, err := os.ReadFile(filepath.Join(nodeSource, "package.json"))
	if err != nil {
		return err
	}
	// Raw values, because the order of the conditions in "exports" has meaning.
	var fields map[string]jsontext.Value
	var patterns []string
	if err = json.Unmarshal(data, &fields); err == nil {
		err = json.Unmarshal(fields["files"], &patterns)
	}
	if err != nil {
		return fmt.Errorf("%s/package.json: %w", nodeSource, err)
	}
	files, err := sources(nodeSource, slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "native" })...)
	if err != nil {
		return err
	}
	for i, f := range files {
		files[i].executable = strings.HasPrefix(f.name, "bin/")
	}
	optional := map[string]string{}
	for _, t := range targets {
		optional[t.npmName()] = version.Number
	}
	manifest := map[string]any{"optionalDependencies": optional}
	for key, value := range fields {
		if key != "scripts" && key != "devDependencies" && key != "files" {
			manifest[key] = value
		}
	}
	return packNPM(dir, "pinfold", manifest, append(files, readme(), file{name: "LICENSE", source: "LICENSE"}))
}

// prepareNode is npm's "prepare" script. A linked checkout runs from the build
// folder, and a copied package from native, so it fills both.
func prepareNode() error {
	if err := stamp(); err != nil {
		return err
	}
	b, err := compile(host(), host().checkoutFolder())
	if err != nil {
		return err
	}
	if err := b.compileAddon(); err != nil {
		return err
	}
	if err := copyTo(b.dir, []file{embedModule(b.target)}); err != nil {
		return err
	}
	return copyTo(filepath.Join(nodeSource, "native"), b.nodeFiles())
}

// embedModule makes Bun's bundler take in the files beside it. See bindings/node/lib/embedded.
func embedModule(t target) file {
	var imports, files strings.Builder
	for i, name := range t.binaryNames(addon) {
		fmt.Fprintf(&imports, "import file%d from %q with { type: \"file\" };\n", i, "./"+name)
		fmt.Fprintf(&files, "  %q: resolve(import.meta.dir, file%d),\n", name, i)
	}
	platform, arch := t.node()
	return text("pinfold-embedded.mjs", `// @ts-nocheck: only Bun can import a file
import { resolve } from "node:path";
%s
export const system = "%s-%s";
export const paths = () => ({
%s});
`, &imports, platform, arch, &files)
}
