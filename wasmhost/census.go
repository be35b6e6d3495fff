package wasmhost

import (
	"context"
	"slices"
	"sync"

	"github.com/pinfold-dev/pinfold/core"
)

// census counts the jobs of all of a plugin's instances, dropped ones too.
type census struct {
	mutex    sync.Mutex
	jobs     []*core.Job
	reserved int
}

// reserve takes a place, if there is one, which settle then fills or gives back.
func (c *census) reserve(limit int64) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.jobs = slices.DeleteFunc(c.jobs, isOver)
	if int64(len(c.jobs)+c.reserved) >= limit {
		return false
	}
	c.reserved++
	return true
}

func (c *census) settle(job *core.Job) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.reserved--
	if job != nil {
		c.jobs = append(c.jobs, job)
	}
}

// isOver also looks at the result, because a guest may have that a moment
// before Gone is closed, and must then find the place free.
func isOver(job *core.Job) bool {
	select {
	case <-job.Gone():
		return true
	default:
	}
	select {
	case <-job.Done():
		result, err := job.Wait(context.Background())
		return err != nil || result.Cleanup != core.Kept
	default:
		return false
	}
}
