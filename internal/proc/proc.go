// Package proc runs other people's programs so that no process of theirs outlives the run.
package proc

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Grace is how long the descendants of a program may go on after it has ended, to pass on its output.
const Grace = 200 * time.Millisecond

// A Process is a running program and its descendants.
type Process struct {
	done   chan struct{}
	status Status
	stop   func()
}

// Start starts cmd, which the caller must not use again. The caller must call Stop.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = Grace
	p := &Process{done: make(chan struct{})}
	kill, err := start(cmd, p.done)
	if err != nil {
		return nil, err
	}
	p.stop = sync.OnceFunc(kill)
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the status tells all that callers need
		p.status = statusOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}()
	return p, nil
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop kills whatever still runs, waits for it, and tells how the program ended.
func (p *Process) Stop() Status {
	p.stop()
	<-p.done
	return p.status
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
