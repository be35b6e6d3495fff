package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/platform"
)

const (
	defaultProgressWait = 10 * time.Second
	// No event says that a process has begun to wait, so Progress looks, less often as time passes.
	firstLook, longestLook = 500 * time.Microsecond, 10 * time.Millisecond
	lookShare, longestRest = 30, 200 * time.Millisecond
	// quietMoment stands in for a prompt where the system can't tell.
	quietMoment = 300 * time.Millisecond
)

// Progress returns when the job ends, when it waits for input, or after the wait.
// If ctx ends first it takes no output.
func (j *Job) Progress(ctx context.Context, options api.ProgressOptions) (*api.Progress, error) {
	wait := *cmp.Or(options.Wait, new(defaultProgressWait))
	maxBytes := *cmp.Or(options.MaxBytes, new(int64(api.RenderBytes)))
	if err := cmp.Or(option.CheckNumber("wait", wait, true), option.CheckNumber("max_bytes", maxBytes, true)); err != nil {
		return nil, err
	}
	if options.Cursor != nil {
		j.resultTold.Store(false) // the lost reply may have had it
	}
	p := &api.Progress{MaxBytes: maxBytes, State: j.awaitProgress(ctx, min(wait, forever))}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Before the text, which then has all that came before the end.
	if Happened(j.gone) {
		<-j.done
		p.State = api.Ended
	}
	p.Ports = j.Ports()
	if Happened(j.done) {
		var err error
		if p.Result, err = j.latestResult(); err != nil {
			return nil, err
		}
		if told := j.resultTold.Swap(true); told && p.Result.Cleanup == api.Kept {
			p.Result = j.withLiveLeftovers(p.Result)
		}
	}
	news, cursor, onScreen, err := j.news(ctx, options.Cursor, maxBytes, p.State == api.Ended)
	if err != nil {
		return nil, err
	}
	p.OnScreen = onScreen
	text, cut := news.Within(maxBytes)
	if p.Text, p.Cursor = text, cursor; cut {
		p.Omitted = max(1, news.Total()-int64(len(text)))
	}
	return p, nil
}

// withLiveLeftovers names what the job keeps now, where the system tells.
func (j *Job) withLiveLeftovers(result *api.Result) *api.Result {
	members, _ := j.Processes()
	if len(members) == 0 {
		return result
	}
	now := *result
	now.Leftovers = nil
	for _, member := range members {
		leftover := api.Leftover{PID: member.PID, Command: member.Command}
		if at := slices.IndexFunc(result.Leftovers, func(l api.Leftover) bool { return l.PID == member.PID }); at >= 0 {
			leftover.Name = result.Leftovers[at].Name
		}
		now.Leftovers = append(now.Leftovers, leftover)
	}
	return &now
}

func (j *Job) awaitProgress(ctx context.Context, wait time.Duration) api.State {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	end := j.nextEnd()
	if j.inputs[0] == nil {
		_ = await(ctx, end)
		return api.Running
	}
	seen, quietSince := j.log.Total(), time.Now()
	for pause := firstLook; ; pause = min(pause+pause/4, longestLook) {
		began := time.Now()
		if total := j.log.Total(); total != seen {
			seen, quietSince = total, began
		}
		switch j.waiting(ctx) {
		case platform.WaitingForInput:
			return api.WaitingForInput
		case platform.WaitUnknown:
			if seen > j.log.Told() && time.Since(quietSince) >= quietMoment {
				return api.Running
			}
		}
		// A look at many processes is dear, so it gets a small share of the time, unless they print.
		for rest := min(lookShare*time.Since(began), longestRest); ; rest -= pause {
			select {
			case <-time.After(pause):
			case <-end:
				return api.Running
			case <-ctx.Done():
				return api.Running
			}
			if rest <= pause || pause < longestLook || j.log.Total() != seen {
				break
			}
		}
	}
}

// waiting says WaitingForInput only when the prompt is in the log, and the program
// doesn't just wait for the terminal's answer to a question.
func (j *Job) waiting(ctx context.Context) platform.Waiting {
	sent, idle := j.inputs[0].idleSince()
	if !idle || !Happened(j.started) || j.reported.Load() {
		return platform.NotWaiting
	}
	if state := j.process.Waiting(); state != platform.WaitingForInput {
		return state
	}
	if j.terminal != nil && !j.terminal.catchUp(ctx) {
		return platform.NotWaiting
	}
	if since, _ := j.inputs[0].idleSince(); since != sent {
		return platform.NotWaiting
	}
	return platform.WaitingForInput
}

// Processes lists those that live.
func (j *Job) Processes() ([]platform.Member, error) {
	if err := j.AwaitStart(); err != nil || Happened(j.gone) {
		return nil, err
	}
	members, err := j.process.Members()
	for i := 0; j.rename != nil && i < len(members); i++ {
		members[i].Command = j.rename(members[i].Command)
	}
	return members, err
}
