// Package cost times padding on this CPU, and searches for the cheapest.
package cost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Longest is the last length that is timed.
const Longest = 63

// Spreads at which more rounds are taken, and at which the machine is too noisy.
const calmSpread, noisySpread = 0.05, 0.10

// A Table is one encoder's padding in one mode. It holds only what has passed the rules.
type Table struct {
	Name     string
	Mode     oracle.Mode
	Paddings [Longest + 1][]byte // by length; nil where there is none
}

// Measure times the subjects. The rivals only compete for the best split. After
// the budget it stops as soon as it has enough timings for any answer.
func Measure(ctx context.Context, timer native.Timer, subjects, rivals []Table, budget time.Duration) ([]report.Cost, *report.Timing, error) {
	deadline := time.Now().Add(budget)
	var fields []*field
	var rows []*row
	for i, table := range slices.Concat(subjects, rivals) {
		at := slices.IndexFunc(fields, func(f *field) bool { return f.mode == table.Mode })
		if at < 0 && i >= len(subjects) {
			continue
		} else if at < 0 {
			at, fields = len(fields), append(fields, newField(table.Mode))
			if _, err := fields[at].enter(timer, []byte{0x90}); err != nil { // so that every length has a split
				return nil, nil, err
			}
		}
		if r := newRow(timer, fields[at], &table); i < len(subjects) {
			rows = append(rows, r)
		}
	}

	var all []*padding
	for _, f := range fields {
		if _, err := visitAll(ctx, timer, f.singles, deadline, func() bool { return true }); err != nil {
			return nil, nil, err
		}
		if err := f.enterRivals(timer); err != nil {
			return nil, nil, err
		}
		for _, p := range f.singles {
			p.visits = [regimes][]float64{} // a race is fair only if all run as often
		}
		all = append(all, f.all...)
	}
	within := func(limit float64) bool {
		return !slices.ContainsFunc(rows, func(r *row) bool { return r.spread() > limit })
	}
	rounds, err := visitAll(ctx, timer, all, deadline, func() bool { return within(calmSpread) })
	if err != nil {
		return nil, nil, err
	}

	timing := &report.Timing{CPU: timer.Info().Version, Rounds: rounds, Noisy: !within(noisySpread)}
	for _, f := range fields {
		timing.Modes = append(timing.Modes, f.cheapest())
	}
	var costs []report.Cost
	for _, r := range rows {
		if len(r.paddings) == 0 {
			err = errors.Join(err, fmt.Errorf("%s has no %d-bit padding to time: %s", r.name, r.mode, r.untimed))
		} else {
			costs = append(costs, r.cost())
		}
	}
	return costs, timing, err
}

// A row is the paddings of one table that may run.
type row struct {
	*field
	name, untimed string
	paddings      []*padding
}

func newRow(timer native.Timer, f *field, table *Table) *row {
	r := &row{field: f, name: table.Name}
	for n, code := range table.Paddings {
		if len(code) == 0 {
			if n > 0 && r.untimed == "" {
				r.untimed = fmt.Sprintf("it gave no right padding of length %d", n)
			}
			continue
		}
		if p, err := f.enter(timer, code); err == nil {
			r.paddings = append(r.paddings, p)
		} else if r.untimed == "" {
			r.untimed = fmt.Sprintf("at length %d, %v", n, err)
		}
	}
	return r
}

func (r *row) mean(of func(*padding, regime) float64, in regime) (sum float64) {
	for _, p := range r.paddings {
		sum += of(p, in) / float64(len(r.paddings))
	}
	return sum
}

// spread is the greater of the two regimes'.
func (r *row) spread() (spread float64) {
	for in := range regimes {
		if cycles := r.mean((*padding).cycles, in); cycles > 0 {
			spread = max(spread, r.mean((*padding).spread, in)/cycles)
		}
	}
	return spread
}

func (r *row) cost() report.Cost {
	overBest := func(in regime) float64 {
		least := r.mean(func(p *padding, in regime) float64 { return min(p.cycles(in), r.least(len(p.code), in)) }, in)
		return round(r.mean((*padding).cycles, in)/least - 1)
	}
	c := report.Cost{
		Style: r.name, Mode: r.mode, Untimed: r.untimed, Spread: round(r.spread()),
		Cycles: round(r.mean((*padding).cycles, warm)), ColdCycles: round(r.mean((*padding).cycles, cold)),
		OverBest: overBest(warm), ColdOverBest: overBest(cold),
	}
	for _, p := range r.paddings {
		c.Lengths = append(c.Lengths, p.timed())
	}
	return c
}
