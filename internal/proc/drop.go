package proc

import (
	"maps"
	"slices"
)

// This file decides which cases are not worth asking.
//
// A case resembles a failure if it has all that the witness has, and every trait that the failed cases have in
// common. That is only a guess, so the worker keeps score, and drops such cases once the guess has proved good.
// A dropped case may hide another fault, so a poor guess is followed only when the budget is spent.

var (
	// leads says by how many the failed cases must outnumber the answered ones that resemble them.
	leads = [faults]int{Refuses: 16, Dies: 16, Hangs: 4}
	// budgets has the number of failures of each kind that a worker can afford. A restart is cheap, and a silence is not.
	budgets = [faults]int{Refuses: 256, Dies: 512, Hangs: 8, TooSlow: 1}
)

// evidence is what the cases so far have shown about a failure.
type evidence struct {
	common  map[any]bool // the traits of the witness that every failed case has too
	lead    int          // the failed cases less the answered ones that resemble them, since common last changed
	largest int          // the size of the largest failed case
}

// drops reports whether a case is not worth asking because of a failure.
func (w *Worker[C, A]) drops(f *Failure[C], c C) bool {
	if w.spent[f.Fault] >= budgets[f.Fault] {
		return w.resembles(f, c)
	}
	// The fault may end at some size, so a case that is far larger than those that failed is asked.
	return f.lead >= leads[f.Fault] && w.size(c) <= 2*f.largest && w.resembles(f, c)
}

func (w *Worker[C, A]) resembles(f *Failure[C], c C) bool {
	if !w.shares(f, c) {
		return false
	}
	traits := w.traits(c)
	for trait := range f.common {
		if !traits[trait] {
			return false
		}
	}
	return true
}

// countFailure records that a case failed, and takes that from the budget.
func (w *Worker[C, A]) countFailure(f *Failure[C], c C) {
	if !slices.Contains(w.witnessed, f) {
		w.witnessed = append(w.witnessed, f)
		if f.Fault != TooSlow { // Slowness goes by size, and one more try would cost the whole timeout.
			f.common = w.traits(f.Witness[len(f.Witness)-1])
		}
	}
	traits, before := w.traits(c), len(f.common)
	maps.DeleteFunc(f.common, func(trait any, _ bool) bool { return !traits[trait] })
	if len(f.common) < before {
		f.lead = 0 // The guess now covers more cases, and has to prove good again.
	}
	f.lead++
	f.largest = max(f.largest, w.size(c))
	w.spent[f.Fault]++
}

// countAnswer holds an answered case against the failures that it resembles.
func (w *Worker[C, A]) countAnswer(c C) {
	for _, f := range w.witnessed {
		if w.resembles(f, c) {
			f.lead--
		}
	}
}

func (w *Worker[C, A]) traits(c C) map[any]bool {
	if w.Traits == nil {
		return nil
	}
	return w.Traits(c)
}

func (w *Worker[C, A]) size(c C) int {
	if w.Size == nil {
		return 0
	}
	return w.Size(c)
}
