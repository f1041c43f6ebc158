package emulator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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
	outcomes []*outcome // the control's first; nil where its line has not come
	missing  int
	path     string
	progress chan struct{}
	line     []byte // that has no end yet
	said     proc.Tail
	proc.End
}

// ask runs the candidates, and blames a death only on one that causes it alone. It gives nil for one that was given up.
func (e *Emulator) ask(m *machine, candidates []*candidate) ([]*outcome, error) {
	results, err := m.worker.Ask(e.ctx, candidates, func(ctx context.Context, candidates []*candidate, patience time.Duration) (proc.Life[outcome], error) {
		// A start varies too much for the shortest patience, and a false suspicion costs several.
		r, err := e.run(ctx, m.mode, candidates, max(patience, e.timeout/20))
		if err != nil {
			return proc.Life[outcome]{}, err
		}
		if r.outcomes[0] == nil && len(candidates) == 1 && !r.Silent {
			if err := e.try(m.mode); err != nil {
				return proc.Life[outcome]{}, fmt.Errorf("it has stopped working: %w", err)
			}
		}
		life := proc.Life[outcome]{End: r.End, Answers: r.outcomes[1:], Words: r.death()}
		if r.Silent {
			life.Fault = proc.Hangs
		} else if life.Words != "" {
			life.Fault = proc.Dies
		}
		if r.failsAfter() { // any of them may be the cause
			life.Answers = nil
		}
		return life, nil
	})
	outcomes := make([]*outcome, len(results))
	for i, result := range results {
		switch {
		case result.Failure == nil:
			outcomes[i] = result.Answer
		case len(result.Failure.Witness) != 1:
			e.Unblamed = cmp.Or(result.Words, e.Unblamed)
			if len(candidates) > 1 && err == nil { // it is not to blame, so it still needs its own outcome
				var alone []*outcome
				alone, err = e.ask(m, candidates[i:i+1])
				outcomes[i] = alone[0]
			}
		case !result.Dropped:
			outcomes[i] = &outcome{death: result.Words}
		}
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
	// Lines are numbered, so that one that is lost or repeated gives no case the outcome of another.
	var cases []testCase
	for i, c := range append([]*candidate{control(mode)}, candidates...) {
		cases = append(cases, testCase{c, anyEnding | tell, marker + " " + strconv.Itoa(i)})
	}
	// A new name each time, since translators keep caches by path.
	e.programs++
	path := filepath.Join(e.dir, fmt.Sprintf("padding%d-%d", mode, e.programs))
	defer os.Remove(path)
	if err := writeExecutable(path, program(mode, cases)); err != nil {
		return nil, err
	}

	r := &run{path: path, outcomes: make([]*outcome, len(cases)), missing: len(cases), progress: make(chan struct{}, 1)}
	cmd := proc.Shell(e.command + " " + proc.Quote(path))
	cmd.Stdout, cmd.Stderr = r, r
	var err error
	if r.End, err = proc.Run(ctx, cmd, proc.Watch{Patience: patience, Progress: r.progress, Leave: 5 * proc.Grace}); err != nil {
		return nil, err
	}
	_, _ = r.said.Write(r.line)
	if o := r.outcomes[0]; o != nil && *o != (outcome{signal: sigtrap, advance: 1}) {
		return nil, errors.New("after INT3, a signal handler is not shown SIGTRAP with the registers, the flags and the next address")
	}
	return r, nil
}

// failsAfter reports a failure of the emulator after the last case, where the program exits with 0.
func (r *run) failsAfter() bool { return r.missing == 0 && r.Status != 0 }

// death says how the emulator failed, or is "".
func (r *run) death() (death string) {
	switch {
	case r.failsAfter():
		death = "runs every case, but then ends with " + r.Status.String()
	case r.missing == 0:
		return ""
	case r.Silent:
		death = "hangs"
	case r.outcomes[len(r.outcomes)-1] != nil:
		death = "loses lines of the program's output"
	default:
		death = "ends early, with " + r.Status.String()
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
		before, i, o := parseLine(r.line)
		_, _ = r.said.Write(before)
		r.line = r.line[:0]
		if o == nil || i >= uint(len(r.outcomes)) || r.outcomes[i] != nil {
			continue
		}
		if r.outcomes[i], r.missing = o, r.missing-1; r.missing == 0 {
			close(r.progress)
		} else if len(r.progress) == 0 {
			r.progress <- struct{}{}
		}
	}
	return len(output), nil
}

// parseLine finds the number and outcome of a case at the end of a line. An emulator may have printed something before them.
func parseLine(line []byte) (before []byte, i uint, o *outcome) {
	before, rest, _ := bytes.Cut(line, []byte(marker))
	var signal, advance, changed uint32
	if _, err := fmt.Sscanf(string(rest), " %d signal=%8x ip=+%8x changed=%8x", &i, &signal, &advance, &changed); err != nil {
		return line, 0, nil
	}
	return before, i, &outcome{signal: signal, advance: int32(advance), changed: changed}
}
