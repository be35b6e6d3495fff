package main

import (
	"bytes"
	"os"
	"regexp"

	"github.com/pinfold-dev/pinfold/internal/version"
)

// npm reads the version from these before it runs any script, so they hold copies.
var manifests = []string{"package.json", nodeSource + "/package.json", nodeSource + "/package-lock.json"}

var manifestVersion = regexp.MustCompile(`("name": "pinfold",\s+"version": ")[^"]*`)

func stamped(manifest []byte) []byte {
	return manifestVersion.ReplaceAll(manifest, []byte("${1}"+version.Number))
}

func stamp() error {
	for _, path := range manifests {
		old, err := os.ReadFile(path)
		if err == nil && !bytes.Equal(old, stamped(old)) {
			err = os.WriteFile(path, stamped(old), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
