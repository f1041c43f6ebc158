// Package proc runs other people's programs: so that no process of theirs outlives
// the run, and so that a crash or a hang costs the answer to one case only.
package proc

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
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

	// Work, if set, is the CPU time after which it is silent. While it is
	// busy and has had less, Patience does not run out: the machine is loaded.
	Work time.Duration
}

// An End is how one run of a program ended.
type End struct {
	Silent bool          // it was killed with its work undone
	Stayed bool          // it was killed with its work done
	Status Status        // if it was not killed
	Quiet  time.Duration // the longest wait that was not in vain
	Work   time.Duration // its CPU time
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
	meter := meter{pid: strconv.Itoa(cmd.Process.Pid)}
	for progress, last, waiting := watch.Progress, time.Now(), true; waiting; {
		leaving := progress != watch.Progress
		select {
		case _, more := <-progress:
			if !more {
				progress, watch.Patience, watch.Work = nil, watch.Leave, 0
			}
		case <-done:
			end.Status, waiting = statusOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), false
		case <-time.After(meter.nextLook(watch, time.Since(last))):
			if !meter.runsOut(watch, time.Since(last)) {
				continue
			}
			end.Silent, end.Stayed, waiting = !leaving, leaving, false
		case <-ctx.Done():
			waiting = false
		}
		if !leaving && !end.Silent {
			end.Quiet = max(end.Quiet, time.Since(last))
		}
		last = time.Now()
	}
	kill()
	<-done
	end.Work = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return end, context.Cause(ctx)
}

// A meter holds a running program to a Watch.
type meter struct {
	pid       string
	used      time.Duration // its CPU time at the last look
	busy      bool          // at that look
	idleLooks int           // in a row
}

func (m *meter) nextLook(w Watch, quiet time.Duration) time.Duration {
	const soonest = 4 * time.Millisecond
	switch {
	case w.Work == 0:
		return w.Patience - quiet
	case m.busy && quiet >= w.Patience:
		return max(soonest, w.Work-m.used)
	case w.Progress != nil:
		return max(soonest, w.Patience-quiet)
	}
	return max(soonest, min(w.Patience-quiet, w.Work-m.used))
}

func (m *meter) runsOut(w Watch, quiet time.Duration) bool {
	const surelyIdle = 3
	if w.Work == 0 {
		return true
	}
	used, busy := usage(m.pid)
	m.busy = busy
	if m.idleLooks++; busy || used != m.used {
		m.used, m.idleLooks = used, 0
	}
	if quiet < w.Patience {
		return used >= w.Work && w.Progress == nil // or its work was not in vain
	}
	return used >= w.Work || m.idleLooks >= surelyIdle || quiet > 100*w.Patience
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
