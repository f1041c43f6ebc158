// Package proc runs other people's programs: so that no process of theirs outlives
// the run, and so that a crash or a hang costs the answer to one case only.
package proc

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// Grace is how long the descendants of a program may go on after it has ended, to pass on its output.
const Grace = 200 * time.Millisecond

// A Watch says how long to wait for a program.
type Watch struct {
	Patience time.Duration   // for its end, or for the next sign of progress
	Progress <-chan struct{} // if set, it is closed when the program only has to leave
	Leave    time.Duration   // for that
}

// An End is how one run of a program ended.
type End struct {
	Silent bool          // it was killed with its work undone
	Stayed bool          // it was killed with its work done
	Status Status        // if it was not killed
	Quiet  time.Duration // the longest wait that was not in vain
}

// Run runs cmd until it ends or the watch runs out, and kills whatever is left of it.
func Run(ctx context.Context, cmd *exec.Cmd, watch Watch) (End, error) {
	if ctx.Err() != nil {
		return End{}, context.Cause(ctx)
	}
	cmd.WaitDelay = 5 * Grace // so that a busy machine loses no output
	done := make(chan struct{})
	kill, err := start(cmd, done)
	if err != nil {
		return End{}, fmt.Errorf("cannot be started: %w", err)
	}
	go func() {
		defer close(done)
		_ = cmd.Wait() // the status tells all that callers need
	}()
	var end End
	for progress, last, waiting := watch.Progress, time.Now(), true; waiting; last = time.Now() {
		leaving := progress != watch.Progress
		select {
		case _, more := <-progress:
			if !more {
				progress, watch.Patience = nil, watch.Leave
			}
		case <-done:
			end.Status, waiting = statusOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), false
		case <-time.After(watch.Patience):
			end.Silent, end.Stayed, waiting = !leaving, leaving, false
		case <-ctx.Done():
			waiting = false
		}
		if !leaving && !end.Silent {
			end.Quiet = max(end.Quiet, time.Since(last))
		}
	}
	kill()
	<-done
	return end, context.Cause(ctx)
}

// Status is an exit status as a shell gives it: 128+N after signal N.
type Status int

const signalBase, lastSignal = 128, 31

func statusOf(ws syscall.WaitStatus) Status {
	if ws.Signaled() {
		return Status(signalBase + int(ws.Signal()))
	}
	return Status(ws.ExitStatus())
}

// Signaled reports whether a signal ended the program.
func (s Status) Signaled() bool { return s > signalBase && s <= signalBase+lastSignal }

func (s Status) String() string {
	if s.Signaled() {
		return fmt.Sprintf("signal %d (%v)", int(s-signalBase), syscall.Signal(s-signalBase))
	}
	return fmt.Sprintf("exit status %d", int(s))
}
