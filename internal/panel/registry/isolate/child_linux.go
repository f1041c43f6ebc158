package isolate

import (
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nopdiff/nopdiff/internal/proc"
)

// A child is the parent's hold on one worker process.
type child struct {
	cmd  *exec.Cmd
	turn int // our end of the socket
}

func startChild(args []string, memory *os.File) (*child, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "socket")
	defer theirs.Close()

	// Its output goes nowhere, and its own process group keeps Ctrl-C from it.
	// With a second processor, each yield would wake a thread.
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0], cmd.ExtraFiles = os.Args[0], []*os.File{memory, theirs}
	cmd.Env = append(os.Environ(), "GOTRACEBACK=none", "GOMAXPROCS=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = cmd.StdinPipe() // the lifeline, which cmd holds until Wait
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = unix.Close(ends[0])
		return nil, err
	}
	return &child{cmd, ends[0]}, nil
}

// An outcome is how a request ended.
type outcome int

const (
	answered outcome = iota
	crashed
	hung
	lost // ended before it got the request: no input is to blame
)

// wait waits for the reply, for as long as progress moves.
func (c *child) wait(progress *atomic.Uint32, patience time.Duration) outcome {
	last, silence := progress.Load(), proc.NewStopwatch(c.cmd.Process.Pid, patience)
	for ready := ringsSoon(c.turn); !ready; {
		events, err := unix.Poll([]unix.PollFd{{Fd: int32(c.turn), Events: unix.POLLIN}}, int(silence.Nap().Milliseconds()))
		switch now := progress.Load(); {
		case events > 0:
			ready = true
		case now != last:
			last = now
			silence = proc.NewStopwatch(c.cmd.Process.Pid, patience)
		case err == nil && silence.RanOut():
			return hung
		}
	}
	if await(c.turn) {
		return answered
	}
	return crashed
}

// stop ends and reaps the child.
func (c *child) stop() *os.ProcessState {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	_ = unix.Close(c.turn)
	return c.cmd.ProcessState
}
