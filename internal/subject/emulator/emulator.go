// Package emulator makes an emulator or binary translator an oracle under
// test. It writes static Linux programs that run padding and print what
// happened, and has the emulator's command run them.
package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
)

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
	timeout       time.Duration
	programs      int
	machines      map[oracle.Mode]*machine // of the modes that run
}

// A machine is the emulator in one mode.
type machine struct {
	mode   oracle.Mode
	worker proc.Worker[*candidate, outcome]
	seen   map[string]*outcome // by code, since shrinking asks much again and a start is slow
}

const mostSeen = 1 << 18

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
		ctx: ctx, name: name, command: command, dir: dir, timeout: timeout,
		Unable: map[oracle.Mode]error{}, machines: map[oracle.Mode]*machine{},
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
			e.machines[mode] = &machine{mode, proc.Worker[*candidate, outcome]{
				Timeout: timeout, Shares: func(witness, c *candidate) bool { return c.opcode == witness.opcode },
			}, map[string]*outcome{}}
		}
	}
	if len(e.machines) == 0 {
		return nil, errors.Join(fmt.Errorf("%s completed no test program:\n%w", name, errors.Join(failures...)), e.Close())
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
	return e.observe(batch.Mode, batch.Inputs, func(i int, c *candidate, o outcome) { out[i] = c.result(o) })
}

// Describe says what the emulator was seen to do.
func (e *Emulator) Describe(mode oracle.Mode, code []byte) (words string) {
	_ = e.observe(mode, []oracle.Input{oracle.NewInput(code)}, func(_ int, c *candidate, o outcome) { words = c.describe(o) })
	return words
}

// observe visits the inputs on which the emulator does not abstain.
func (e *Emulator) observe(mode oracle.Mode, inputs []oracle.Input, visit func(i int, c *candidate, o outcome)) error {
	m := e.machines[mode]
	if m == nil {
		return nil
	}
	if len(m.seen) > mostSeen {
		clear(m.seen)
	}
	all, queued := make([]*candidate, len(inputs)), map[string]bool{}
	var pending []*candidate
	for i, in := range inputs {
		c := newCandidate(in, mode)
		if all[i] = c; c != nil && m.seen[string(c.code)] == nil && !queued[string(c.code)] {
			pending, queued[string(c.code)] = append(pending, c), true
		}
	}
	outcomes, err := e.ask(m, pending)
	if err != nil || len(pending) > 0 && e.ctx.Err() != nil { // A run that was cut short must not pass for abstentions.
		return cmp.Or(err, e.ctx.Err())
	}
	for i, o := range outcomes {
		m.seen[string(pending[i].code)] = o
	}
	for i, c := range all {
		if c != nil {
			if o := m.seen[string(c.code)]; o != nil && c.result(*o).Status != oracle.Abstained {
				visit(i, c, *o)
			}
		}
	}
	return nil
}
