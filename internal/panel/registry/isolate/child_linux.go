package isolate

import (
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A child is the parent's hold on one worker process.
type child struct {
	cmd            *exec.Cmd
	ends           []*os.File // ours, of each pipe
	request, reply int
}

func startChild(args []string, memory *os.File) (*child, error) {
	c := &child{cmd: exec.Command("/proc/self/exe", args...)}
	var read, write [3]*os.File
	const lifeline, request, reply = 0, 1, 2
	for i := range read {
		var err error
		if read[i], write[i], err = os.Pipe(); err != nil {
			c.closeEnds()
			return nil, err
		}
		ours, theirs := write[i], read[i]
		if i == reply {
			ours, theirs = theirs, ours
		}
		c.ends = append(c.ends, ours)
		defer theirs.Close()
	}
	c.request, c.reply = int(write[request].Fd()), int(read[reply].Fd())

	// Its output goes nowhere, and its own process group keeps Ctrl-C from it.
	// With a second processor, each yield would wake a thread.
	c.cmd.Args[0] = os.Args[0]
	c.cmd.Stdin, c.cmd.ExtraFiles = read[lifeline], []*os.File{memory, read[request], write[reply]}
	c.cmd.Env = append(os.Environ(), "GOTRACEBACK=none", "GOMAXPROCS=1")
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := c.cmd.Start(); err != nil {
		c.closeEnds()
		return nil, err
	}
	return c, nil
}

// An outcome is how a request ended.
type outcome int

const (
	answered outcome = iota
	crashed
	hung
	lost // ended before it got the request: no input is to blame
)

// wait waits for the reply while progress moves. Patience is counted in short
// naps, so that the time for which a whole job is suspended is not a hang.
func (c *child) wait(progress *atomic.Uint32, patience time.Duration) outcome {
	if ringsSoon(c.reply) {
		return c.outcome()
	}
	const naps = 8
	last := progress.Load()
	for idle := 0; idle < naps; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(c.reply), Events: unix.POLLIN}}, int(patience.Milliseconds()/naps))
		switch now := progress.Load(); {
		case ready > 0:
			return c.outcome()
		case now != last:
			last, idle = now, 0
		case err == nil:
			idle++
		}
	}
	return hung
}

// outcome reads a reply that is ready.
func (c *child) outcome() outcome {
	if await(c.reply) {
		return answered
	}
	return crashed
}

// stop ends and reaps the child.
func (c *child) stop() *os.ProcessState {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	c.closeEnds()
	return c.cmd.ProcessState
}

func (c *child) closeEnds() {
	for _, end := range c.ends {
		end.Close()
	}
}
