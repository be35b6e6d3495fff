package shell

import (
	"bytes"
	"fmt"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/platform"
)

// printDirectory prints bash's directory as Windows names it, and fails if it is gone.
const printDirectory = `\builtin pwd -W`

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
// Descriptor 10 is the stderr that the bootstrap has set aside.
func (c *carrier) load() string {
	return fmt.Sprintf(`{ exec 3<>%s;} 2>&10&&\builtin echo >&3&&LC_ALL=C \builtin read -rN %d __pinfold <&3&&\builtin eval "$__pinfold"`,
		quote(c.exchange.Name), c.scriptBytes)
}

// open parks the pipe at 237, closed on exec. Bash saves descriptors from 10 up, and the bootstrap's stderr comes first.
// Without Git's launcher, nothing else puts bash's own tools in PATH.
func (*carrier) open() string {
	return `\builtin unset -v __pinfold;{ exec 237>&11;} 3>&-;exec 3>&-;[[ :$PATH: == *:/usr/bin:* ]]||PATH=/usr/bin:$PATH`
}

func (*carrier) deliver(command string) string { return command + " >&237" }

func (*carrier) launched() {}

func (c *carrier) close() []byte {
	c.exchange.Close()
	return c.report.Bytes()
}
