package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/pinfold-dev/pinfold/internal/version"
)

const checksums = "SHA256SUMS"

var (
	// These are the versions that both npm and pip can express.
	versionForm = regexp.MustCompile(`^\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$`)
	packageName = regexp.MustCompile(`^(lib)?pinfold-.*\.(whl|tgz|tar\.gz|zip)$`)
)

// dist replaces the packages in dir, once all the targets have been built.
func dist(dir string, names []string) error {
	if !versionForm.MatchString(version.Number) {
		return fmt.Errorf("the version %q must look like 1.2.3 or 1.2.3-rc.1", version.Number)
	}
	targets, err := parseTargets(names)
	if err != nil {
		return err
	}
	// Before the slow part.
	for _, t := range targets {
		if _, err := t.compiler(); err != nil {
			return err
		}
	}
	var builds []build
	for _, t := range targets {
		b, err := compile(t, filepath.Join("build", "dist", t.String()))
		if err == nil {
			err = b.compileAddon()
		}
		if err == nil {
			_, err = b.floor(addon)
		}
		if err != nil {
			return err
		}
		builds = append(builds, b)
	}
	for _, name := range append(packagesIn(dir), checksums) {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for _, b := range builds {
		if err := errors.Join(b.wheel(dir), b.platformPackage(dir), b.cArchive(dir)); err != nil {
			return err
		}
	}
	if err := errors.Join(sdist(dir), mainPackage(dir, targets)); err != nil {
		return err
	}
	return writeChecksums(dir)
}

func packagesIn(dir string) []string {
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if packageName.MatchString(entry.Name()) && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func writeChecksums(dir string) error {
	sums := file{name: checksums}
	for _, name := range packagesIn(dir) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		sums.data = fmt.Appendf(sums.data, "%x  %s\n", sha256.Sum256(data), name)
	}
	return copyTo(dir, []file{sums})
}
