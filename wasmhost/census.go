package wasmhost

import (
	"slices"
	"sync"

	"github.com/pinfold-dev/pinfold/internal/engine"
)

// census counts the jobs of all of a plugin's instances, dropped ones too.
type census struct {
	mutex    sync.Mutex
	jobs     []*engine.Job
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

func (c *census) settle(job *engine.Job) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.reserved--
	if job != nil {
		c.jobs = append(c.jobs, job)
	}
}

func isOver(job *engine.Job) bool { return engine.Happened(job.Gone()) }
