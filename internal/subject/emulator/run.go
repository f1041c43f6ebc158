package emulator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	marker      = "nopdiff-case"
	longestLine = 4096
)

// A run is one life of the emulator, and reads its output.
type run struct {
	outcomes []outcome // the control's first
	wanted   int
	path     string
	progress chan struct{}
	line     []byte // that has no end yet
	said     proc.Tail
	proc.End
}

// ask runs the candidates, and blames a death only on one that causes it alone. It gives nil for one that was given up.
func (e *Emulator) ask(m *machine, candidates []*candidate) ([]*outcome, error) {
	deaths, blamed := "", false
	outcomes, err := m.worker.Ask(e.ctx, candidates, func(ctx context.Context, candidates []*candidate, patience time.Duration) (proc.Life[outcome], error) {
		// A start varies too much for the shortest patience, and a false suspicion costs several.
		r, err := e.run(ctx, m.mode, candidates, max(patience, e.timeout/20))
		if err != nil {
			return proc.Life[outcome]{}, err
		}
		if len(r.outcomes) == 0 && len(candidates) == 1 && !r.Silent {
			if err := e.try(m.mode); err != nil {
				return proc.Life[outcome]{}, fmt.Errorf("it has stopped working: %w", err)
			}
		}
		if r.death() != "" && !r.Silent {
			deaths = r.death()
		}
		life := proc.Life[outcome]{End: r.End, Answers: make([]*outcome, len(candidates))}
		for i := 1; i < len(r.outcomes); i++ {
			life.Answers[i-1] = &r.outcomes[i]
		}
		life.Blame = func(proc.Fault, *outcome) outcome {
			blamed = true
			return outcome{death: r.death()}
		}
		return life, nil
	})
	if deaths != "" && !blamed {
		e.Unblamed = deaths
	}
	return outcomes, err
}

// try runs a program with no candidate.
func (e *Emulator) try(mode oracle.Mode) error {
	r, err := e.run(e.ctx, mode, nil, e.timeout)
	if err == nil && r.death() != "" {
		return errors.New("it " + r.death())
	}
	return err
}

func (e *Emulator) run(ctx context.Context, mode oracle.Mode, candidates []*candidate, patience time.Duration) (*run, error) {
	cases := []testCase{{control(mode), anyEnding | tell, marker}}
	for _, c := range candidates {
		cases = append(cases, testCase{c, anyEnding | tell, marker})
	}
	// A new name each time, since translators keep caches by path.
	e.programs++
	path := filepath.Join(e.dir, fmt.Sprintf("padding%d-%d", mode, e.programs))
	defer os.Remove(path)
	if err := writeExecutable(path, program(mode, cases)); err != nil {
		return nil, err
	}

	r := &run{path: path, wanted: len(cases), progress: make(chan struct{}, 1)}
	cmd := proc.Shell(e.command + " " + proc.Quote(path))
	cmd.Stdout, cmd.Stderr = r, r
	var err error
	if r.End, err = proc.Run(ctx, cmd, proc.Watch{Patience: patience, Progress: r.progress, Leave: 5 * proc.Grace}); err != nil {
		return nil, err
	}
	_, _ = r.said.Write(r.line)
	if len(r.outcomes) > 0 && r.outcomes[0] != (outcome{signal: sigtrap, advance: 1}) {
		return nil, errors.New("after INT3, a signal handler is not shown SIGTRAP with the registers, the flags and the next address")
	}
	return r, nil
}

// death says why some outcomes are missing, or is "".
func (r *run) death() string {
	if len(r.outcomes) == r.wanted {
		return ""
	}
	death := "ends early, with " + r.Status.String()
	if r.Silent {
		death = "hangs"
	}
	if words := r.said.String(); words != "" {
		return death + ": " + strings.ReplaceAll(words, r.path, "PROGRAM")
	}
	return death
}

// writeExecutable keeps other goroutines from forking meanwhile: until its
// exec, a child would hold the file open, and Linux would refuse to run it.
func writeExecutable(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o700)
}

// Write takes the program's lines from a piece of output, and keeps the emulator's own.
func (r *run) Write(output []byte) (int, error) {
	for piece := range bytes.Lines(output) {
		if r.line = append(r.line, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			r.line = r.line[max(0, len(r.line)-longestLine):]
			break
		}
		before, o, ok := parseLine(r.line)
		_, _ = r.said.Write(before)
		r.line = r.line[:0]
		if !ok || len(r.outcomes) == r.wanted {
			continue
		}
		if r.outcomes = append(r.outcomes, o); len(r.outcomes) == r.wanted {
			close(r.progress)
		} else if len(r.progress) == 0 {
			r.progress <- struct{}{}
		}
	}
	return len(output), nil
}

// parseLine finds an outcome at the end of a line. An emulator may have printed something before it.
func parseLine(line []byte) (before []byte, o outcome, ok bool) {
	before, rest, _ := bytes.Cut(line, []byte(marker))
	var advance uint32
	if _, err := fmt.Sscanf(string(rest), " signal=%x ip=+%x changed=%x", &o.signal, &advance, &o.changed); err != nil {
		return line, outcome{}, false
	}
	o.advance = int32(advance)
	return before, o, true
}
