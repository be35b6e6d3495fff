// Package service makes the sessions that programs in other languages get,
// through the C ABI or `pinfold serve`.
package service

import (
	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/dispatch"
	"github.com/pinfold-dev/pinfold/internal/threads"
)

// NewSession returns a session with every op that a trusted client may use.
func NewSession(config dispatch.Config) *dispatch.Session {
	threads.Settle()
	buffers.OwnRuntime.Store(true)
	config.Extensions = pluginOps()
	return dispatch.NewSession(config)
}
