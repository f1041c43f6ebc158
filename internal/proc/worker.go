package proc

import (
	"context"
	"slices"
	"time"
)

// A Worker gets answers of type A to cases of type C, from a program that takes many cases in one run.
//
// When a run fails, the first case without an answer need not be the cause, because a
// buffer or an output file dies with the program. So the worker always takes these steps:
//
//  1. It bisects the run, down to one case that fails alone (search.go).
//  2. It shrinks that case to a witness, unless a known witness explains it (failure.go, shrink.go).
//     If the program was silent, it makes sure that the witness really hangs (silence.go).
//  3. It goes on with the cases that are left.
//
// To save time, the worker drops the cases that would very likely fail for a known cause (drop.go).
type Worker[C, A any] struct {
	// Timeout is how long the program may be silent. A hang is a silence this long, but for two cases that waitOut names.
	Timeout time.Duration

	// The rest is optional.

	// Simpler lists the cases to which one may shrink, the simplest first.
	Simpler func(C) []C
	// Shares reports whether a case has all that a witness has, so that it would probably fail too.
	Shares func(witness, c C) bool
	// Traits gives comparable values that describe a case. Those that all the cases of a failure have narrow what Shares says.
	Traits func(C) map[any]bool
	// Size is about how many bytes a case asks for.
	Size func(C) int
	// MayRefuse reports whether a refusal is a right answer to a case. Such a refusal costs no budget.
	MayRefuse func(C) bool
	// Window is how many cases the first run of each Ask gets, for a caller who knows that some fail. Zero is all.
	Window int

	timing
	idle      *Life[A]      // how the program ends when it is given no case
	witnessed []*Failure[C] // since the last Forget
	spent     [faults]int   // the failures of each kind since then
	waitedOut []*Failure[C] // the hangs, which are never forgotten
}

// A Runner starts the program on some cases, or on none, and kills it if it is silent for as long as patience.
// Its error means that no case can be asked.
type Runner[C, A any] func(ctx context.Context, cases []C, patience time.Duration) (Life[A], error)

// A Life is what one run gave.
type Life[A any] struct {
	End
	Answers []*A   // one for each case, with nil where there was none; or no list at all
	Fault   Fault  // must be set if an answer is missing
	Words   string // of a fault: how the program ended, and from the next line on what it printed
}

// A Fault is a way in which a program fails.
type Fault uint8

// A Runner reports the first four.
const (
	NoFault Fault = iota
	Refuses       // it rejects its input in good order
	Dies          // it crashes, exits with a failure, or ends with its work undone
	Hangs         // it is silent for too long
	TooSlow       // it would answer a huge case, but not within the timeout
	faults
)

// The worker gives up on a program at either of these limits.
const (
	mostWitnesses = 100 // different failures
	mostWaits     = 8   // hangs for which it has waited the whole timeout
)

// An Outcome is what became of one case. It is empty if the worker gave up before it got there.
type Outcome[C, A any] struct {
	Answer  *A          // it may have one although the program failed afterwards
	Failure *Failure[C] // that the case causes, or whose cause it shares
	Words   string      // of the run that failed on this very case
	Dropped bool        // it shares the cause of the Failure, and was not judged

	// Suspected says that the program fell silent near this case, and that the time ran out before the worker knew why.
	Suspected bool
}

func (o *Outcome[C, A]) settled() bool { return o.Answer != nil || o.Failure != nil }

// Forget renews the budgets, so that what follows does not depend on what was asked before.
func (w *Worker[C, A]) Forget() {
	w.witnessed = nil
	w.spent = [faults]int{}
}

// Stalls reports whether the program is known to fall silent on some cases.
func (w *Worker[C, A]) Stalls() bool { return w.spent[Hangs]+w.spent[TooSlow] > 0 }

// Ask returns the outcome of each case. With an error, it returns the outcomes so far. Calls must not overlap.
func (w *Worker[C, A]) Ask(ctx context.Context, cases []C, run Runner[C, A]) ([]Outcome[C, A], error) {
	j := &job[C, A]{Worker: w, ctx: ctx, runner: run, cases: cases, outcomes: make([]Outcome[C, A], len(cases))}
	window, patience := len(cases), j.firstPatience()
	if w.Window > 0 && len(cases) > 1 {
		j.runIdle()
		window, patience = w.Window, w.patience()
	}
	for batch := j.nextBatch(0, window); len(batch) > 0; batch = j.nextBatch(batch[0], window) {
		window = j.askBatch(batch, patience)
		patience = w.patience()
	}
	return j.outcomes, j.err
}

// A job is one call of Ask. A batch is a list of indexes into its cases, in ascending order and without repeats.
type job[C, A any] struct {
	*Worker[C, A]
	ctx      context.Context
	runner   Runner[C, A]
	cases    []C
	outcomes []Outcome[C, A]
	err      error // the first error. After it nothing is run, and no run counts as failed.
}

// askBatch runs a batch and deals with its failure, if it has one. It returns how many cases to run next.
func (j *job[C, A]) askBatch(batch []int, patience time.Duration) (window int) {
	const leastWindow = 16
	life := j.try(batch, patience)
	if life.Fault != NoFault {
		j.runIdle()
	}
	switch {
	case life.complete() && j.endsAsIfIdle(life):
		j.blameNoCase(life)
	case !life.complete() || life.Fault != NoFault:
		distance := j.investigate(batch, life)
		j.noteOpenSuspicion(batch, life)
		return max(leastWindow, distance) // the next failure may be as near as this one
	case growth*life.Quiet > j.Timeout/2:
		return len(batch) // more cases would look like a hang
	}
	return growth * len(batch)
}

// runIdle runs the program once with no case, to learn how long it takes to start and how it ends.
func (j *job[C, A]) runIdle() {
	if j.idle == nil {
		j.idle = new(j.run(nil, j.Timeout))
	}
}

// blameNoCase records that the program fails whatever it is given. The first case that it answered stands in for all.
func (j *job[C, A]) blameNoCase(life Life[A]) {
	i := slices.IndexFunc(j.outcomes, func(o Outcome[C, A]) bool { return o.Answer != nil })
	if i >= 0 && j.outcomes[i].Failure == nil {
		j.outcomes[i].Failure = &Failure[C]{Fault: Dies, Words: life.Words, Always: true}
		j.outcomes[i].Words = life.Words
	}
}

// nextBatch returns the next n cases to ask, from some index on. On its way it drops those
// that are not worth asking. It returns none if the worker has to give up.
func (j *job[C, A]) nextBatch(from, n int) (batch []int) {
	if j.err != nil || len(j.witnessed) >= mostWitnesses || len(j.waitedOut) >= mostWaits {
		return nil
	}
	for i := from; i < len(j.cases) && len(batch) < n; i++ {
		if j.outcomes[i].settled() {
			continue
		}
		shared := slices.IndexFunc(j.witnessed, func(f *Failure[C]) bool { return j.drops(f, j.cases[i]) })
		if shared >= 0 {
			j.outcomes[i] = Outcome[C, A]{Failure: j.witnessed[shared], Dropped: true}
		} else {
			batch = append(batch, i)
		}
	}
	return batch
}

// try runs the program on a batch, and keeps the answers that are new.
func (j *job[C, A]) try(batch []int, patience time.Duration) Life[A] {
	life := j.run(j.casesOf(batch), patience)
	for n, i := range batch {
		if !j.outcomes[i].settled() && life.Answers[n] != nil {
			j.outcomes[i].Answer = life.Answers[n]
			j.countAnswer(j.cases[i])
		}
	}
	return life
}

func (j *job[C, A]) casesOf(batch []int) []C {
	if len(batch) == len(j.cases) { // Then the batch is all of them.
		return j.cases
	}
	cases := make([]C, len(batch))
	for n, i := range batch {
		cases[n] = j.cases[i]
	}
	return cases
}

// run runs the program on any cases, and learns how long that takes.
func (j *job[C, A]) run(cases []C, patience time.Duration) (life Life[A]) {
	if j.err == nil {
		life, j.err = j.runner(j.ctx, cases, patience)
	}
	if len(life.Answers) == 0 {
		life.Answers = make([]*A, len(cases))
	}
	if j.err != nil {
		life.Fault = NoFault // We cut the run short, so its end says nothing of the program.
	}
	if life.Fault != NoFault {
		j.err = MachineFault(life.Words)
	}
	if j.err == nil && !life.Silent && life.complete() && life.Quiet > 0 {
		j.note(life.Quiet)
	}
	return life
}

// failed reports whether a run shows a fault of its cases. A status with which the program always ends does not.
func (j *job[C, A]) failed(life Life[A]) bool {
	return j.err == nil && (!life.complete() || life.Fault != NoFault && !j.endsAsIfIdle(life))
}

// endsAsIfIdle reports whether a run ended with the failing status that the program has even with no case.
func (j *job[C, A]) endsAsIfIdle(life Life[A]) bool {
	return j.idle != nil && j.idle.Fault == Dies && j.idle.Status == life.Status
}

// complete reports whether every case has an answer.
func (l *Life[A]) complete() bool { return !slices.Contains(l.Answers, nil) }

// answered counts the cases before the first that has no answer.
func (l *Life[A]) answered() int {
	if l.complete() {
		return len(l.Answers)
	}
	return slices.Index(l.Answers, nil)
}
