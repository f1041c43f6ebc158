package check

import (
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A form is one distinct instruction that a batch of replies holds.
type form struct {
	rules.Instruction
	inst  model.Inst
	count int64
	isNop *trial // the target's own opinion of it, if that was asked
}

// A use is a run of one form in one reply.
type use struct {
	*form
	times int
}

// A census collects the forms, so that the oracles are asked about each once.
type census struct {
	forms  map[rules.Instruction]*form
	byMode map[oracle.Mode][]*form
	uses   []use
}

func newCensus() *census {
	return &census{forms: map[rules.Instruction]*form{}, byMode: map[oracle.Mode][]*form{}}
}

func (c *census) record(code []byte, inst *model.Inst, times int) {
	key := rules.Instruction{Input: oracle.NewInput(code), Mode: inst.Mode}
	f := c.forms[key]
	if f == nil {
		f = &form{Instruction: key, inst: *inst}
		c.forms[key] = f
		c.byMode[key.Mode] = append(c.byMode[key.Mode], f)
	}
	f.count += int64(times)
	c.uses = append(c.uses, use{f, times})
}

// take returns the uses recorded since the last call.
func (c *census) take() []use {
	taken := c.uses
	c.uses = c.uses[len(taken):]
	if cap(c.uses) < 16 {
		c.uses = make([]use, 0, 1024)
	}
	return taken
}

// confirm puts the forms before the oracles, and adds to overruled those on which the CPU contradicts the model.
func (c *census) confirm(bench *Bench, overruled map[rules.Instruction]oracle.Result) error {
	bench.mu.Lock()
	defer bench.mu.Unlock()
	for mode, forms := range c.byMode {
		batch := oracle.Batch{Mode: mode, Inputs: make([]oracle.Input, len(forms))}
		weights := make([]int64, len(forms))
		for i, f := range forms {
			batch.Inputs[i], weights[i] = f.Input, f.count
		}
		truths, err := bench.Panel.Judge(batch, weights)
		if err != nil {
			return err
		}
		for i, f := range forms {
			if truths[i].Class != f.inst.Class || truths[i].Length != f.inst.Length {
				overruled[f.Instruction] = truths[i]
			}
		}
	}
	return nil
}
