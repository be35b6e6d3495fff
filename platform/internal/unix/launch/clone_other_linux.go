//go:build !amd64 && !arm64

package launch

const supported = false

func cloneAndCall(*request) int { panic("unreachable") }
