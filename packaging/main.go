// Command packaging builds pinfold's packages. Run it in the repository's root:
//
//	go run ./packaging dist DIR [TARGET...]   every package, for all targets or those named
//	go run ./packaging wheel DIR              a wheel for this machine
//	go run ./packaging editable DIR           a wheel that points at the checkout
//	go run ./packaging sdist DIR              the source archive
//	go run ./packaging node                   what npm needs to install the checkout
//	go run ./packaging embed DIR              the module that lets Bun embed the files in DIR
//	go run ./packaging stamp                  copy the version into npm's manifests
//
// It prints the name of each package that it writes, and all else to stderr.
package main

import (
	"errors"
	"fmt"
	"os"
)

const (
	summary    = "Run a command and take back everything that it starts"
	repository = "https://github.com/pinfold-dev/pinfold"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if _, err := os.Stat("cabi/pinfold.h"); err != nil {
		return errors.New("run this in the repository's root")
	}
	is := func(command string, operands int) bool { return len(args) == 1+operands && args[0] == command }
	switch {
	case len(args) >= 2 && args[0] == "dist":
		return dist(args[1], args[2:])
	case is("wheel", 1):
		return hostWheel(args[1])
	case is("editable", 1):
		return editableWheel(args[1])
	case is("sdist", 1):
		return sdist(args[1])
	case is("node", 0):
		return prepareNode()
	case is("embed", 1):
		return copyTo(args[1], []file{embedModule(host())})
	case is("stamp", 0):
		return stamp()
	}
	return errors.New("unknown command: see `go doc ./packaging`")
}
