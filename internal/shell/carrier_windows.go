package shell

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/platform"
)

// printDirectory prints bash's directory as Windows names it, and fails if it is gone.
const printDirectory = `\builtin pwd -W`

// findBash finds Git's, or another of MSYS2. The bash.exe of Windows itself is WSL's,
// whose processes no Job Object holds.
func findBash(env []string) string {
	host := engine.Host{Env: env}
	var roots []string
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		// PATH has Git's cmd or bin, or its mingw64\bin or usr\bin.
		roots = append(roots, filepath.Dir(filepath.Clean(dir)), filepath.Dir(filepath.Dir(filepath.Clean(dir))))
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	for _, root := range append(roots, host.Getenv("ProgramFiles")+`\Git`, host.Getenv("LOCALAPPDATA")+`\Programs\Git`) {
		// A relative entry would let the working directory choose the shell.
		if !filepath.IsAbs(root) || !exists(filepath.Join(root, `usr\bin\msys-2.0.dll`)) {
			continue
		}
		// The first is Git's launcher, which puts its tools in PATH.
		candidates := []string{filepath.Join(root, `bin\bash.exe`), filepath.Join(root, `usr\bin\bash.exe`)}
		if i := slices.IndexFunc(candidates, exists); i >= 0 {
			return candidates[i]
		}
	}
	return ""
}

// carrier takes the script to one command's bash, and its report back, through
// a named pipe. carrier_unix.go documents the methods.
type carrier struct {
	exchange    *platform.Exchange
	scriptBytes int
	report      bytes.Buffer
}

func newCarrier(*api.Spec) (c *carrier, err error) {
	c = new(carrier)
	c.exchange, err = platform.NewExchange(func(chunk []byte) {
		if c.report.Len() <= maxReportBytes {
			c.report.Write(chunk)
		}
	})
	return c, err
}

func (c *carrier) send(_ *api.Spec, script []byte) error {
	c.scriptBytes = len(script)
	return c.exchange.Offer(script)
}

// load counts the bytes, since bash takes the pipe for a file of none, and would source nothing.
// It opens for reading and writing, which alone neither truncates nor appends.
func (c *carrier) load() string {
	return fmt.Sprintf(`exec 3<>%s&&\builtin echo >&3&&LC_ALL=C \builtin read -rN %d __pinfold <&3&&\builtin eval "$__pinfold"`,
		quote(c.exchange.Name), c.scriptBytes)
}

// open parks the pipe at 237, closed on exec. Bash saves descriptors from 10 up, and the bootstrap's stderr comes first.
func (*carrier) open() string { return `\builtin unset -v __pinfold;{ exec 237>&11;} 3>&-;exec 3>&-` }

func (*carrier) deliver(command string) string { return command + " >&237" }

func (*carrier) launched() {}

func (c *carrier) close() []byte {
	c.exchange.Close()
	return c.report.Bytes()
}
