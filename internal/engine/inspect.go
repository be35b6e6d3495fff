package engine

import "github.com/pinfold-dev/pinfold/internal/option"

// Ports lists the TCP ports that the job listens on. Unlike Progress, it takes no output.
func (j *Job) Ports() []int {
	if !Happened(j.started) || Happened(j.gone) || j.process == nil {
		return nil
	}
	return j.process.Ports()
}

// HasTerminal says whether it was started with one.
func (j *Job) HasTerminal() bool { return j.terminal != nil }

// CheckKeys fails as Press would for the names, and types nothing.
func (j *Job) CheckKeys(keys []string) error {
	if err := j.needTerminal("press"); err != nil {
		return err
	}
	if _, err := j.terminal.screen.Keys(keys); err != nil {
		return option.Bad("keys", "can't be pressed: %v", err)
	}
	return nil
}
