package isolate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nopdiff/nopdiff/oracle"
)

const (
	fastStep     = 1024
	startTimeout = 30 * time.Second
)

// A proxy is an oracle that a child answers for.
type proxy struct {
	args   []string
	limits Limits
	info   oracle.Info
	memory *os.File
	shared *shared
	child  *child // nil from a crash until it is next needed

	// step falls to 1 at the first crash, so that the next has one suspect.
	step           uint32
	crashes, hangs int
	fatal          map[suspect]bool // so that no input is paid for twice
	example        string           // the last of those, for the error that gives up
}

type suspect struct {
	mode  oracle.Mode
	input oracle.Input
}

// Start runs this program with args, which must lead it to [Serve].
func Start(args []string, limits Limits) (oracle.Oracle, error) {
	fd, err := unix.MemfdCreate("nopdiff-oracle", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making shared memory: %w", err)
	}
	p := &proxy{args: args, limits: limits, memory: os.NewFile(uintptr(fd), "shared memory"), step: fastStep, fatal: map[suspect]bool{}}
	err = p.memory.Truncate(int64(sharedSize))
	if err == nil {
		p.shared, err = mapShared(fd)
	}
	if err == nil {
		err = p.revive()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.info.Role = p.shared.role
	p.info.Name, p.info.Version, _ = strings.Cut(p.shared.replyText(), "\n")
	return p, nil
}

// revive makes sure that there is a child.
func (p *proxy) revive() error {
	if p.child != nil {
		return nil
	}
	c, err := startChild(p.args, p.memory)
	if err != nil {
		return fmt.Errorf("starting a worker process: %w", err)
	}
	switch c.wait(&p.shared.done, startTimeout) {
	case crashed:
		return fmt.Errorf("the worker process died while loading it (%v)", c.stop())
	case hung:
		c.stop()
		return fmt.Errorf("the worker process did not load it in %v", startTimeout)
	}
	if p.shared.failed {
		c.stop()
		return errors.New(p.shared.replyText())
	}
	p.child = c
	return nil
}

// ask has a child carry out the request in shared memory.
func (p *proxy) ask() (outcome, error) {
	switch {
	case p.crashes > p.limits.Crashes:
		return lost, fmt.Errorf("%v crashed more than %d times: giving up on it%s", p.info, p.limits.Crashes, p.example)
	case p.hangs > p.limits.Hangs:
		return lost, fmt.Errorf("%v hung more than %d times: giving up on it%s", p.info, p.limits.Hangs, p.example)
	}
	if err := p.revive(); err != nil {
		return lost, fmt.Errorf("%v: %w", p.info, err)
	}
	yield()
	result := lost
	if ring(p.child.turn) {
		result = p.child.wait(&p.shared.done, p.limits.Patience)
	}
	switch {
	case result == answered && p.shared.failed:
		return result, errors.New(p.shared.replyText())
	case result == answered:
		return result, nil
	case result == hung:
		p.hangs++
	default:
		p.crashes++
	}
	p.child.stop()
	p.child = nil
	return result, nil
}

func (p *proxy) Info() oracle.Info { return p.info }

func (p *proxy) Judge(batch oracle.Batch, out []oracle.Result) error {
	if p.shared == nil {
		return os.ErrClosed
	}
	for inputs := range slices.Chunk(batch.Inputs, capacity) {
		copy(p.shared.inputs[:], inputs)
		judged, err := p.judge(batch.Mode, inputs)
		copy(out, p.shared.results[:judged])
		if err != nil {
			clear(out[judged:])
			return err
		}
		out = out[judged:]
	}
	return nil
}

// judge gets results for the inputs, which are also in shared memory, and returns how many it got.
func (p *proxy) judge(mode oracle.Mode, inputs []oracle.Input) (int, error) {
	s := p.shared
	for done := 0; done < len(inputs); {
		end := p.nextFatal(mode, inputs, done)
		if end == done {
			s.results[done] = oracle.Result{Status: oracle.Crashed}
			done++
			continue
		}
		s.describe, s.mode, s.end, s.step = false, mode, uint32(end), p.step
		s.done.Store(uint32(done))
		result, err := p.ask()
		done = min(max(done, int(s.done.Load())), end)
		if err != nil {
			return done, err
		}
		if result == crashed || result == hung {
			if p.step == 1 && done < end {
				p.fatal[suspect{mode, inputs[done]}] = true
				p.example = fmt.Sprintf(" (the last input was %x, in %d-bit mode)", inputs[done].Code(), mode)
			}
			p.step = 1
		}
	}
	return len(inputs), nil
}

// nextFatal is the index of the first input, from some index on, that is known to end a child.
func (p *proxy) nextFatal(mode oracle.Mode, inputs []oracle.Input, from int) int {
	for i := from; i < len(inputs) && len(p.fatal) > 0; i++ {
		if p.fatal[suspect{mode, inputs[i]}] {
			return i
		}
	}
	return len(inputs)
}

func (p *proxy) Describe(mode oracle.Mode, code []byte) string {
	input := oracle.NewInput(code)
	if p.shared == nil || p.fatal[suspect{mode, input}] {
		return ""
	}
	p.shared.describe, p.shared.mode, p.shared.inputs[0] = true, mode, input
	if result, err := p.ask(); result != answered || err != nil {
		return ""
	}
	return p.shared.replyText()
}

func (p *proxy) Close() error {
	if p.child != nil {
		p.child.stop()
		p.child = nil
	}
	p.memory.Close()
	s := p.shared
	p.shared = nil
	if s == nil {
		return nil
	}
	return s.unmap()
}
