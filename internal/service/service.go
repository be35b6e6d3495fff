// Package service makes the sessions that programs in other languages get,
// through the C ABI or `pinfold serve`.
package service

import (
	"strings"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/threads"
)

// NewSession returns a session with every op that a trusted client may use.
func NewSession(config protocol.Config) *protocol.Session {
	threads.Settle()
	buffers.OwnRuntime.Store(true)
	config.Extensions = extension
	return protocol.NewSession(config)
}

func extension(op string) protocol.Request {
	if strings.HasPrefix(op, "shell.") {
		return shellRequest(op)
	}
	return pluginRequest(op)
}
