package winkeeper

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
)

const maxIdle = 8

// identity is what a command inherits by way of its keeper. A keeper is reused
// only while the host still has the same, so the pool is no way out of a
// restriction that the host has taken on since.
type identity struct {
	path        string
	token       windows.LUID
	priority    uint32
	affinity    uintptr
	confinement winjob.Confinement
}

var getProcessAffinityMask = kernel32.NewProc("GetProcessAffinityMask")

func currentIdentity(path string) identity {
	self := windows.CurrentProcess()
	id := identity{path: path, confinement: winjob.OwnConfinement()}
	// A process may always ask these about itself.
	id.priority, _ = windows.GetPriorityClass(self)
	var system uintptr
	_, _, _ = getProcessAffinityMask.Call(uintptr(self), uintptr(unsafe.Pointer(&id.affinity)), uintptr(unsafe.Pointer(&system)))
	// TOKEN_STATISTICS, whose last field changes whenever the token does.
	var statistics struct {
		_          [6]uint64
		modifiedID windows.LUID
	}
	var size uint32
	_ = windows.GetTokenInformation(windows.GetCurrentProcessToken(), windows.TokenStatistics,
		(*byte)(unsafe.Pointer(&statistics)), uint32(unsafe.Sizeof(statistics)), &size)
	id.token = statistics.modifiedID
	return id
}

var pool struct {
	sync.Mutex
	idle []*Keeper
}

// Take gives an idle keeper, or starts the executable at path as a new one.
// It doesn't wait for the greeting. The terminal is a pseudoconsole, or zero.
func Take(path string, terminal windows.Handle) (*Keeper, error) {
	id := currentIdentity(path)
	if terminal != 0 {
		return start(id, terminal)
	}
	pool.Lock()
	for i, k := range slices.Backward(pool.idle) {
		if k.identity == id && !winjob.Finished(k.process.Handle, 0) {
			pool.idle = slices.Delete(pool.idle, i, i+1)
			k.expiry.Stop()
			pool.Unlock()
			return k, nil
		}
	}
	pool.Unlock()
	return start(id, 0)
}

// Replace closes the keeper, and starts another like it.
func (k *Keeper) Replace() (*Keeper, error) {
	k.Close()
	return start(currentIdentity(k.identity.path), k.terminal)
}

// Put offers the keeper, whose job is proved empty, for the next.
func (k *Keeper) Put() {
	if k.terminal != 0 {
		k.Close()
		return
	}
	pool.Lock()
	defer pool.Unlock()
	if len(pool.idle) == maxIdle {
		oldest := pool.idle[0]
		pool.idle = slices.Delete(pool.idle, 0, 1)
		oldest.expiry.Stop()
		go oldest.Close()
	}
	pool.idle = append(pool.idle, k)
	k.expiry = time.AfterFunc(contract.IdleLife, func() {
		closeIdle(func(idle *Keeper) bool { return idle == k })
	})
}

// CloseIdle ends the keepers that wait for a job.
func CloseIdle() { closeIdle(func(*Keeper) bool { return true }) }

// Race: a keeper may be taken as it expires. Whoever removes it from the pool owns it.
func closeIdle(chosen func(*Keeper) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	pool.Lock()
	defer pool.Unlock()
	pool.idle = slices.DeleteFunc(pool.idle, func(k *Keeper) bool {
		if !chosen(k) {
			return false
		}
		k.expiry.Stop()
		closing.Go(func() { k.Close() })
		return true
	})
}
