package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/internal/version"
)

const pythonSource = "bindings/python"

// pythonName is the start of each file name, with a version such as 1.0.0-rc.1 in Python's form, 1.0.0rc1.
var pythonName = "pinfold-" + strings.NewReplacer("-alpha.", "a", "-beta.", "b", "-rc.", "rc").Replace(version.Number)

func metadata(name string, licences []file) (file, error) {
	readme, err := readme().read()
	var named strings.Builder
	for _, licence := range licences {
		fmt.Fprintln(&named, "License-File:", licence.name)
	}
	return text(name, `Metadata-Version: 2.4
Name: pinfold
Version: %s
Summary: %s
Project-URL: Source, %s
License-Expression: MIT
%sClassifier: Operating System :: MacOS
Classifier: Operating System :: Microsoft :: Windows
Classifier: Operating System :: POSIX :: Linux
Classifier: Programming Language :: Python :: 3
Classifier: Typing :: Typed
Requires-Python: >=3.10
Description-Content-Type: text/markdown

%s`, strings.TrimPrefix(pythonName, "pinfold-"), summary, repository, &named, readme), err
}

// readme is optional, since a Docker build's context often leaves out the docs.
func readme() file {
	if _, err := os.Stat("README.md"); err != nil {
		return text("README.md", "%s\n", summary)
	}
	return file{name: "README.md", source: "README.md"}
}

// platformTags says where the build's wheel may be installed.
func (b build) platformTags() ([]string, error) {
	floor, err := b.floor()
	var tags []string
	switch {
	case b.os == "windows":
		tags = []string{"win_" + b.arch}
	case b.os == "darwin":
		tags = []string{fmt.Sprintf("macosx_%d_0_%s", floor, strings.Replace(b.arch, "amd64", "x86_64", 1))}
	case b.local:
		tags = []string{b.os + "_" + b.machine()}
	case b.musl:
		tags = []string{"musllinux_1_1_" + b.machine()}
	default:
		// The first is the older name of the second, for pip before 20.3.
		tags = []string{"manylinux2014_" + b.machine(), fmt.Sprintf("manylinux_2_%d_%s", floor, b.machine())}
	}
	return tags, err
}

func (b build) wheel(dir string) error {
	files, err := sources(pythonSource, "pinfold")
	if err != nil {
		return err
	}
	return b.packWheel(dir, slices.Concat(files, b.binaries("pinfold/_native/"), b.plugins("pinfold/_native/")))
}

func (b build) packWheel(dir string, files []file) error {
	tags, err := b.platformTags()
	if err != nil {
		return err
	}
	description, err := metadata("METADATA", b.notices)
	if err != nil {
		return err
	}
	// ctypes ties the package to no Python version or ABI.
	format := text("WHEEL", "Wheel-Version: 1.0\nGenerator: pinfold\nRoot-Is-Purelib: false\nTag: py3-none-%s\n",
		strings.Join(tags, "\nTag: py3-none-"))
	command := text("entry_points.txt", "[console_scripts]\npinfold = pinfold.__main__:main\n")
	info := pythonName + ".dist-info"
	files = append(files, under(info, append(under("licenses", b.notices), description, format, command))...)
	record, err := record(info+"/RECORD", files)
	if err != nil {
		return err
	}
	return pack(dir, pythonName+"-py3-none-"+strings.Join(tags, ".")+".whl", append(files, record))
}

func record(name string, files []file) (file, error) {
	var rows [][]string
	for _, f := range files {
		data, err := f.read()
		if err != nil {
			return file{}, err
		}
		sum := sha256.Sum256(data)
		rows = append(rows, []string{f.name, "sha256=" + base64.RawURLEncoding.EncodeToString(sum[:]), fmt.Sprint(len(data))})
	}
	var table bytes.Buffer
	err := csv.NewWriter(&table).WriteAll(append(rows, []string{name, "", ""}))
	return file{name: name, data: table.Bytes()}, err
}

// hostWheel writes nothing in the checkout, which may be read-only.
func hostWheel(dir string) error {
	scratch, err := os.MkdirTemp("", "pinfold-wheel")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b, err := compile(host(), scratch)
	if err != nil {
		return err
	}
	return b.wheel(dir)
}

// editableWheel uses the checkout's build folder, so that make updates the installation.
func editableWheel(dir string) error {
	b, err := compile(host(), host().checkoutFolder())
	if err != nil {
		return err
	}
	source, err := filepath.Abs(pythonSource)
	if err != nil {
		return err
	}
	return b.packWheel(dir, []file{text("pinfold.pth", "%s\n", source)})
}

// sdist holds what a wheel is built from, on any system.
func sdist(dir string) error {
	patterns := []string{"LICENSE", "README.md", "go.mod", "go.sum", "pyproject.toml", pythonSource + "/pinfold*", wasmSource}
	for _, system := range []string{"linux", "windows", "darwin"} {
		own := "{{with .Module}}{{if .Main}}{{slice $.ImportPath (len .Path)}}{{end}}{{end}}"
		packages, err := linked(target{os: system, arch: "amd64"}, own, "./packaging")
		if err != nil {
			return err
		}
		for _, path := range packages {
			patterns = append(patterns, strings.Split(path, "/")[1])
		}
	}
	slices.Sort(patterns)
	files, err := sources(".", slices.Compact(patterns)...)
	if err != nil {
		return err
	}
	description, err := metadata("PKG-INFO", []file{{name: "LICENSE"}})
	if err != nil {
		return err
	}
	// Each wheel adds the notices for its own binaries.
	description.data = bytes.Replace(description.data, []byte("Name:"), []byte("Dynamic: License-File\nName:"), 1)
	return pack(dir, pythonName+".tar.gz", under(pythonName, append(files, description)))
}
