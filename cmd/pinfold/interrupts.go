package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/platform"
)

// stopSignals are those that end this program in good order.
func stopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return signals
	}
	return append(signals, syscall.SIGHUP)
}

// holdSIGPIPE makes a write that has no reader fail, where it would otherwise
// end this program before its jobs.
func holdSIGPIPE() (release func()) {
	held := make(chan os.Signal, 1)
	signal.Notify(held, syscall.SIGPIPE)
	return func() { signal.Stop(held) }
}

// interrupts turns the signals that this program gets into a job's stop.
type interrupts struct {
	signals  chan os.Signal
	received atomic.Int32
}

func watchInterrupts() *interrupts {
	i := &interrupts{signals: make(chan os.Signal, 2)}
	signal.Notify(i.signals, stopSignals()...)
	return i
}

// watchParent makes the parent's death count as a hang-up.
func (i *interrupts) watchParent() error {
	parent, err := platform.WatchHost(os.Getppid(), [3]*os.File{})
	if err == nil {
		go func() {
			<-parent.Gone()
			if i.first() == 0 { // a stop that is under way keeps its grace
				i.signals <- syscall.SIGHUP
			}
		}()
	}
	return err
}

// forwardTo stops the job at the first signal, and kills it at the second. Once it
// is gone, a signal ends this program, which may be stuck printing.
func (i *interrupts) forwardTo(job *engine.Job, beforeExit func()) {
	go func() {
		for sig := range i.signals {
			repeated := !i.received.CompareAndSwap(0, int32(sig.(syscall.Signal)))
			select {
			case <-job.Gone():
				beforeExit()
				os.Exit(exitSignalBase + int(i.first()))
			default:
			}
			switch {
			case repeated:
				_ = job.BeginStop(core.StopOptions{Grace: new(time.Duration(0))}) // the options are good
			case sig == syscall.SIGINT && runtime.GOOS == "windows":
				// A command on our console has got this Ctrl-C too, and needs its grace.
				_ = job.BeginStop(core.StopOptions{Signal: syscall.SIGINT})
			default:
				job.Cancel()
			}
		}
	}()
}

// first is the first signal that came, or zero.
func (i *interrupts) first() syscall.Signal { return syscall.Signal(i.received.Load()) }

// untilInterrupted gives a context whose cause is the exit code for the first
// signal. A second one ends this program, and the keepers then end its jobs.
func untilInterrupted() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals()...)
	stop = func() { signal.Stop(signals) }
	go func() {
		cancel(exitCode(exitSignalBase + int((<-signals).(syscall.Signal))))
		stop()
	}()
	return ctx, stop
}
