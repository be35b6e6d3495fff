//go:build !unix && !windows

package shell

import (
	"fmt"
	"runtime"

	"github.com/pinfold-dev/pinfold/core/api"
)

const printDirectory = `\builtin pwd`

func findBash([]string) string { return "" }

type carrier struct{}

func newCarrier(*api.Spec) (*carrier, error) {
	return nil, fmt.Errorf("%w: there is no Shell on %s", api.ErrUnsupported, runtime.GOOS)
}

func (*carrier) send(*api.Spec, []byte) error { return api.ErrUnsupported }
func (*carrier) load() string                 { return "" }
func (*carrier) open() string                 { return "" }
func (*carrier) deliver(string) string        { return "" }
func (*carrier) launched()                    {}
func (*carrier) close() []byte                { return nil }
