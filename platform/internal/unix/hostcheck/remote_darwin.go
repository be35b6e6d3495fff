package hostcheck

import (
	"fmt"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// watch records the host's rights, and closes h.gone at its death.
func (h *Remote) watch() error {
	if err := xnu.Load(); err != nil {
		return fmt.Errorf("%w: %w", contract.ErrUnsupported, err)
	}
	awaitExit, err := xnu.WatchExit(h.pid)
	if err != nil {
		return fmt.Errorf("cannot watch process %d: %w", h.pid, err)
	}
	// A host that can't be read now can't be later, and Check allows for that.
	h.state.rights, _ = xnu.RightsOf(h.pid)
	go func() {
		defer close(h.gone)
		awaitExit()
	}()
	return nil
}

// Check fails unless this process, which looks like own, can still stand in for
// the host. It returns the umask that the command should get, which is ours:
// macOS shows no other process's.
func (h *Remote) Check(_ *contract.Command, own Glance) (int, error) {
	if h.pid == 0 {
		return own.Umask(), nil
	}
	// The rights are also compared with ours, for a change between our start
	// and watch.
	if now, ok := xnu.RightsOf(h.pid); now != h.state.rights || ok && now != own.seen.rights {
		return 0, contract.ErrHostChanged
	}
	return own.Umask(), nil
}
