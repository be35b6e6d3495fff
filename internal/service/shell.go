package service

import "github.com/pinfold-dev/pinfold/internal/protocol"

// shellRequest returns nil for an op that is none of a Shell's.
func shellRequest(string) protocol.Request { return nil }
