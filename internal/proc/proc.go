// Package proc runs other people's programs, so that no process of theirs outlives
// the run, and so that one crash or hang does not cost the answers to other cases.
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

// A Watch says how long a program may be silent. A Stopwatch measures that.
type Watch struct {
	Patience time.Duration   // until its end, or its next sign of progress
	Progress <-chan struct{} // if set, carries those signs, and is closed when the work is done
	Leave    time.Duration   // from then until its end

	// Childless says that the program is known to start no others. It then needs no keeper, which costs more than a short run does.
	Childless bool
}

// An End is how one run of a program ended.
type End struct {
	Silent bool          // it was killed with its work undone
	Stayed bool          // it was killed with its work done
	Status Status        // if it was not killed
	Quiet  time.Duration // its longest silence while it worked
	Work   time.Duration // its CPU time
}

// Run runs cmd until it ends or the watch runs out, and kills whatever is left of it.
func Run(ctx context.Context, cmd *exec.Cmd, watch Watch) (End, error) {
	if ctx.Err() != nil {
		return End{}, context.Cause(ctx)
	}
	cmd.WaitDelay = 5 * Grace // so that a busy machine loses no output
	done := make(chan struct{})
	kill, err := start(cmd, done, watch.Childless)
	if err != nil {
		return End{}, fmt.Errorf("cannot be started: %w", err)
	}
	go func() {
		defer close(done)
		_ = cmd.Wait() // the status tells all that callers need
	}()
	end := watch.follow(ctx, cmd, done)
	kill()
	<-done
	end.Work = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return end, context.Cause(ctx)
}

// follow returns when the program is done, has been silent for too long, or ctx ends.
func (w Watch) follow(ctx context.Context, cmd *exec.Cmd, done <-chan struct{}) (end End) {
	working := true
	silence := NewStopwatch(cmd.Process.Pid, w.Patience)
	noteSilence := func() {
		if working {
			end.Quiet = max(end.Quiet, silence.Elapsed())
		}
	}
	for {
		select {
		case _, more := <-w.Progress:
			noteSilence()
			if !more {
				working = false
				w.Progress = nil
				w.Patience = w.Leave
			}
			silence = NewStopwatch(cmd.Process.Pid, w.Patience)
		case <-time.After(silence.Nap()):
			if silence.RanOut() {
				noteSilence()
				end.Silent, end.Stayed = working, !working
				return end
			}
		case <-done:
			noteSilence()
			end.Status = statusOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
			return end
		case <-ctx.Done():
			noteSilence()
			return end
		}
	}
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
