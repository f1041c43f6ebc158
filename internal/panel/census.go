package panel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// mostForms keeps the memory of a census flat.
const mostForms = 1 << 16

// A Census counts the distinct instructions of some images, so that the oracles
// judge each once. Several censuses, on as many goroutines, may share a panel.
type Census struct {
	panel    *Panel
	forms    map[formKey]*Form
	fresh    []*Form // that the CPU has yet to see
	counting bool
}

type formKey struct {
	oracle.Input
	mode oracle.Mode
}

// A Form is one distinct instruction. Its Result is the truth, once Confirm has returned.
type Form struct {
	oracle.Input
	Inst  model.Inst
	count int64
}

// NewCensus returns an empty census.
func (p *Panel) NewCensus() *Census {
	return &Census{panel: p, forms: map[formKey]*Form{}, counting: true}
}

// Meet counts an instruction, and corrects inst where the CPU is known to contradict the model.
func (c *Census) Meet(code []byte, inst *model.Inst, times int) *Form {
	key := formKey{oracle.NewInput(code), inst.Mode}
	form := c.forms[key]
	if form == nil {
		form = &Form{Input: key.Input, Inst: *inst}
		c.forms[key], c.fresh = form, append(c.fresh, form)
	}
	if c.counting {
		form.count += int64(times)
	}
	inst.Result = form.Inst.Result
	return form
}

// Confirm runs a pass that calls Meet, and shows the CPU what is new. If that
// overrules the model, the pass runs again. What it meets is counted once, or with count false not at all.
func (c *Census) Confirm(count bool, pass func()) error {
	defer func() { c.counting = true }()
	for c.counting = count; ; c.counting = false {
		pass()
		if overruled, err := c.settle(); err != nil {
			return err
		} else if !overruled {
			return c.Trim()
		}
	}
}

func (c *Census) settle() (overruled bool, err error) {
	fresh := c.fresh
	if c.fresh = nil; c.panel.hardware == nil {
		return false, nil
	}
	err = c.inBatches(fresh, func(batch oracle.Batch, forms []*Form) error {
		seen, err := c.panel.hardware.judge(batch)
		for i, form := range forms {
			if truth, _ := oracle.Arbitrate(form.Inst.Result, seen[i]); err == nil && (truth.Class != form.Inst.Class || truth.Length != form.Inst.Length) {
				form.Inst.Result, overruled = truth, true
			}
		}
		return err
	})
	return overruled, err
}

// Trim is Tally if the census has grown large, and then forgets every form.
func (c *Census) Trim() error {
	if len(c.forms) < mostForms {
		return nil
	}
	defer clear(c.forms)
	c.fresh = nil
	return c.Tally()
}

// Tally puts what has been counted before every oracle, for the panel's report.
func (c *Census) Tally() error {
	var counted []*Form
	for _, form := range c.forms {
		if form.count > 0 {
			counted = append(counted, form)
		}
	}
	return c.inBatches(counted, func(batch oracle.Batch, forms []*Form) error {
		weights := make([]int64, len(forms))
		for i, form := range forms {
			weights[i], form.count = form.count, 0
			c.panel.distinct.Add(report.Hash(string(form.Code()), uint64(batch.Mode)))
		}
		_, err := c.panel.Tally(batch, weights)
		return err
	})
}

// inBatches gives ask the forms of each mode, with the panel to itself.
func (c *Census) inBatches(forms []*Form, ask func(oracle.Batch, []*Form) error) error {
	if len(forms) == 0 {
		return nil
	}
	c.panel.mu.Lock()
	defer c.panel.mu.Unlock()
	for _, mode := range modes {
		batch, inMode := oracle.Batch{Mode: mode}, []*Form(nil)
		for _, form := range forms {
			if form.Inst.Mode == mode {
				batch.Inputs, inMode = append(batch.Inputs, form.Input), append(inMode, form)
			}
		}
		if inMode != nil {
			if err := ask(batch, inMode); err != nil {
				return err
			}
		}
	}
	return nil
}

// Vet is for a fuzz target, which must fail on the very input that shows a fault. It puts the
// forms that are new before every oracle, tallies nothing, and returns the findings that fail a run.
func (c *Census) Vet(stance Stance) error {
	fresh, p := c.fresh, c.panel
	c.fresh = fresh[:0]
	err := c.inBatches(fresh, func(batch oracle.Batch, _ []*Form) error {
		if _, err := p.Ask(batch); err != nil || !slices.ContainsFunc(p.members, func(m *member) bool { return p.suspects(m, stance) }) {
			return err
		}
		return p.try(batch, stance)
	})
	if err != nil || len(c.forms) >= mostForms {
		clear(c.forms) // so that a fault shows again while the fuzzer shrinks it
	}
	return err
}

// suspects reports whether a member has a fault in the last batch that is neither known nor excused.
func (p *Panel) suspects(m *member, stance Stance) bool {
	for i, f := range m.faults {
		if f != noFault && m.known.Find(oracle.Departure(f), shape.Of(&p.insts[i])) == nil && !stance.excuses(m, verdicts[f].rule.Name, p.list) {
			return true
		}
	}
	return false
}

// try gives the verdict of diffrun diff on one batch. It shrinks each fault, which is slow.
func (p *Panel) try(batch oracle.Batch, stance Stance) error {
	var oracles []oracle.Oracle
	for _, m := range p.members {
		oracles = append(oracles, m.oracle)
	}
	empty, r := New(oracles, p.list), new(report.Report)
	_, err := empty.Tally(batch, nil)
	faults := []error{err, empty.Report(r, stance)}
	for _, f := range r.Findings {
		if f.Fails() {
			faults = append(faults, fmt.Errorf("%s: %s\n\t%s", f.Rule, f.Message, f.Reproduce))
		}
	}
	return errors.Join(faults...)
}
