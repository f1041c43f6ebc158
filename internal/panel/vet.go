package panel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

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
