package proc

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Worker gets answers of type A to cases of type C from a program that takes many cases in
// one run. If a run fails, it finds the case to blame and goes on with the rest.
type Worker[C, A any] struct {
	Timeout time.Duration // for one case: only a silence this long is a hang
	Hangs   int           // how many to wait out. Later cases that seem to hang get no answer.

	// Stateful says that a case may fail because of those before it, so a
	// search keeps them. Otherwise only a case that fails alone is blamed.
	Stateful bool

	// Kind, if set, groups the cases that are given up together if too many of them fail.
	Kind func(C) any
	// Severity, if above 1, gives a kind up that many times sooner.
	Severity float64

	Haste[C]

	suspects  bool          // a case has seemed to hang
	quickest  time.Duration // the least quiet of a run with every answer: about the time that it takes to start
	window    int           // how many cases a run gets, or 0 for all
	hangs     int
	penalties map[any]float64 // by Kind
	hung      map[string]*A   // cases that hang it alone, and need not be waited for again
}

// Haste spares a Worker some waiting.
type Haste[C any] struct {
	Hasty func(C) bool // if set, picks the cases that are not waited out: one that seems to hang is blamed for it
	Once  bool         // after the first of those, the rest is given up
}

// A Runner starts the program on some cases, or none, and kills it if it is silent for as long as patience.
type Runner[C, A any] func(ctx context.Context, cases []C, patience time.Duration) (Life[A], error)

// A Life is what one run gave.
type Life[A any] struct {
	End
	Answers []*A // for each case, nil where there was none; or empty

	// Blame makes the answer to the case for which this run failed. Given is the program's own, if any.
	Blame func(fault Fault, given *A) A
}

// A Fault is a way in which a case makes a program fail.
type Fault int

// Only a Stateful program has those after Hangs.
const (
	Dies        Fault = iota // it ends without the answer
	Hangs                    // it is silent for the whole timeout
	DiedOnce                 // it ended here, but not in the search
	FailsAfter               // it answers, but then ends with a failure
	FailsAlways              // it does that with no case at all, and this one is the first
)

// Bounds on the work that a failing program causes.
const (
	maxPenalty     = 48 // for one kind, so that it does not keep the others from being asked
	crashPenalty   = 1
	hastyPenalty   = 1 // or suspectPenalty, for a Stateful program
	suspectPenalty = 4 // for a case that seems to hang, past Worker.Hangs
	hangPenalty    = 16

	// A Stateful program repeats much work in each search, so it also gives up a
	// kind at its first suspect, and everything after this many starts in one Ask.
	maxStarts = 1000
	// Any other earns back a point with this many answers, so a few percent of failures never end it.
	// Its penalties last, but for the few points that each Ask gives it.
	answersPerPoint, freshPoints = 4, 8
)

// Ask returns the answer to each case, or nil for one that was given up. Calls must not overlap.
func (w *Worker[C, A]) Ask(ctx context.Context, cases []C, run Runner[C, A]) ([]*A, error) {
	answers, pending := make([]*A, len(cases)), make([]int, len(cases))
	for i := range pending {
		pending[i] = i
	}
	if w.hung == nil {
		w.hung, w.penalties = map[string]*A{}, map[any]float64{}
	}
	penalties := w.penalties
	if w.Stateful {
		clear(penalties)
	}
	for kind, penalty := range penalties {
		penalties[kind] = min(penalty, maxPenalty-freshPoints)
	}
	settled := func(i int) bool {
		if answer, ok := w.hungOn(cases[i]); ok {
			answers[i] = answer
			return true
		}
		return answers[i] != nil || len(penalties) > 0 && penalties[w.Kind(cases[i])] >= maxPenalty
	}
	for starts := 0; starts < maxStarts || !w.Stateful; {
		if pending = slices.DeleteFunc(pending, settled); len(pending) == 0 {
			break
		}
		n := len(pending)
		if w.window > 0 {
			n = min(n, w.window)
		}
		b := &batch[C, A]{Worker: w, run: run, cases: make([]C, n), answers: make([]*A, n)}
		for i, index := range pending[:n] {
			b.cases[i] = cases[index]
		}
		if err := b.ask(ctx); err != nil {
			return nil, err
		}
		for i, index := range pending[:n] {
			if answers[index] = b.answers[i]; answers[index] != nil && (b.penalty == 0 || i != b.culprit) && w.Kind != nil && !w.Stateful {
				penalties[w.Kind(cases[index])] -= 1.0 / answersPerPoint
			}
		}
		if b.suspected && w.Once {
			break
		}
		if b.penalty == 0 {
			continue // a slow program is started as often as it needs
		}
		if starts += b.starts; w.Kind != nil {
			penalties[w.Kind(b.cases[b.culprit])] += b.penalty * max(1, w.Severity)
		}
		if !w.Stateful {
			w.window = b.culprit + 1 // the next may be as near
		}
	}
	return answers, nil
}

func (w *Worker[C, A]) hungOn(c C) (*A, bool) {
	if len(w.hung) == 0 {
		return nil, false
	}
	answer, ok := w.hung[fmt.Sprintf("%#v", c)]
	return answer, ok
}
