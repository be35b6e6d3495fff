// Package service makes the sessions that programs in other languages get,
// through the C ABI or `pinfold serve`.
package service

import (
	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/dispatch"
	"github.com/pinfold-dev/pinfold/internal/threads"
)

// NewSession returns a session with every op that a trusted client may use.
func NewSession(host core.Host) *dispatch.Session {
	threads.Settle()
	return dispatch.NewSession(dispatch.Config{Host: host, Extensions: pluginOps()})
}
