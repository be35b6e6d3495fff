package protocol

import "github.com/pinfold-dev/pinfold/internal/engine"

// afterStep answers when an input has taken its step. A cancel ends only the wait,
// since half a write would corrupt the ones that follow.
func afterStep(x *Exchange, step *engine.Pending) (Answer, error) {
	return once(step.Done, func() (Answer, error) {
		select {
		case <-step.Done:
		case <-x.Context.Done():
		}
		if !engine.Happened(step.Done) {
			return Answer{}, x.Context.Err()
		}
		return Answer{}, step.Err
	})
}

// JobWrite feeds its body to an input.
type JobWrite struct {
	OnJob
	FD   int  `json:"fd"`
	Text bool `json:"text"`
}

// Serve is Request's.
func (r *JobWrite) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		return afterStep(x, job.Send(engine.Write{FD: r.FD, Data: x.body, IsText: r.Text, Borrowed: x.Session.config.BorrowsBodies}))
	})
}

// JobCloseInput ends an input.
type JobCloseInput struct {
	OnJob
	FD int `json:"fd"`
}

// Serve is Request's.
func (r *JobCloseInput) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) { return afterStep(x, job.CloseInput(r.FD)) })
}

// JobPress types keys by name.
type JobPress struct {
	OnJob
	Keys []string `json:"keys"`
}

// Serve is Request's.
func (r *JobPress) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) { return afterStep(x, job.Press(r.Keys)) })
}

// JobResize changes a terminal's size.
type JobResize struct {
	OnJob
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Serve is Request's.
func (r *JobResize) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) { return Answer{}, job.Resize(r.Cols, r.Rows) })
}
