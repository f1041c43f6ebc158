// Package emulator makes an emulator or binary translator an oracle under
// test. It writes static Linux programs that run padding and print what
// happened, and has the emulator's command run them.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/oracle"
)

// Modes are those that a Linux program can have.
var Modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}

// An Emulator answers as a decoder does that knows each instruction's effect.
// It abstains on what no program can hold.
type Emulator struct {
	// Unable says why the emulator did not run the program of a mode.
	Unable map[oracle.Mode]error

	// Unblamed is a death of the emulator that no instruction causes alone, or "".
	Unblamed string

	ctx           context.Context
	name, command string
	dir           string
	patience      time.Duration
	hasHung       bool
	programs      int
	seen          map[oracle.Mode]map[string]outcome // by code; only for the modes that run
}

// Open tries the command in each mode, and fails if it works in none. The
// emulator counts as hung after it has been silent for the timeout.
func Open(ctx context.Context, name, command string, modes []oracle.Mode, timeout time.Duration) (*Emulator, error) {
	if strings.TrimSpace(command) == "" {
		return nil, errors.New("the emulator's command is empty; `env` runs the program on this CPU")
	}
	dir, err := os.MkdirTemp("", "nopdiff-emulator-")
	if err != nil {
		return nil, err
	}
	e := &Emulator{
		ctx: ctx, name: name, command: command, dir: dir, patience: timeout,
		Unable: map[oracle.Mode]error{}, seen: map[oracle.Mode]map[string]outcome{},
	}
	var failures []error
	for _, mode := range modes {
		err := errors.New("a Linux program has no such mode")
		if _, ok := abis[mode]; ok {
			err = e.try(mode)
		}
		if err != nil {
			e.Unable[mode] = err
			failures = append(failures, fmt.Errorf("%d-bit: %w", mode, err))
		} else {
			e.seen[mode] = map[string]outcome{}
		}
	}
	if len(e.seen) == 0 {
		return nil, errors.Join(fmt.Errorf("%s ran no test program:\n%w", name, errors.Join(failures...)), e.Close())
	}
	return e, nil
}

// Info names the emulator.
func (e *Emulator) Info() oracle.Info { return oracle.Info{Name: e.name, Role: oracle.Decoder} }

// Close removes the programs.
func (e *Emulator) Close() error { return os.RemoveAll(e.dir) }

// Judge runs each instruction that it has not run before.
func (e *Emulator) Judge(batch oracle.Batch, out []oracle.Result) error {
	clear(out)
	seen := e.seen[batch.Mode]
	if seen == nil {
		return nil
	}
	all := make([]*candidate, len(batch.Inputs))
	var pending []*candidate
	queued := map[string]bool{}
	for i, in := range batch.Inputs {
		if all[i] = newCandidate(in, batch.Mode); all[i] != nil {
			key := string(all[i].code)
			if _, known := seen[key]; !known && !queued[key] {
				pending, queued[key] = append(pending, all[i]), true
			}
		}
	}
	if err := e.settle(batch.Mode, pending); err != nil {
		return err
	}
	for i, c := range all {
		if c != nil {
			if o, known := seen[string(c.code)]; known {
				out[i] = c.result(o)
			}
		}
	}
	return nil
}

// Describe says what the emulator was seen to do.
func (e *Emulator) Describe(mode oracle.Mode, code []byte) string {
	if c, o := e.observe(mode, code); c != nil {
		return c.describe(o)
	}
	return ""
}

// observe returns nil where the emulator abstains.
func (e *Emulator) observe(mode oracle.Mode, code []byte) (*candidate, outcome) {
	if r, err := oracle.JudgeOne(e, mode, code); err != nil || r.Status == oracle.Abstained {
		return nil, outcome{}
	}
	c := newCandidate(oracle.NewInput(code), mode)
	return c, e.seen[mode][string(c.code)]
}
