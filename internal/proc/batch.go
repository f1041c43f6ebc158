package proc

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A batch is the cases that one life of a program should answer.
//
// If it does not, the first missing answer need not be the cause: a buffer or
// an output file dies with the program. So the cause is the last case of the
// shortest prefix of the batch that is not answered in full.
type batch[C, A any] struct {
	*Worker[C, A]
	run     Runner[C, A]
	cases   []C
	answers []*A

	culprit   int     // if there is a penalty
	penalty   float64 // or 0
	suspected bool    // the culprit was not waited out
	starts    int
	quiet     time.Duration // the longest wait in a run that was answered in full
}

// A trial is a Life on a prefix of the batch.
type trial[A any] struct {
	Life[A]
	whole bool // it answered all that it was given
	pins  bool // it failed, and nothing but the last case can be the cause
}

// ask gets answers, at least up to the first case that the program fails on, or up to where it proves slow.
func (b *batch[C, A]) ask(ctx context.Context) error {
	n, patience := len(b.cases), b.firstPatience()
	first, err := b.try(ctx, n, patience)
	switch {
	case err != nil:
		return err
	case first.whole:
		if b.window == n && !b.slow() {
			b.window *= 2
		}
		return b.blameExit(ctx, n, first)
	case n == 1 && first.Silent && patience == b.Timeout:
		b.blameHang(0, first, true)
		return nil
	case b.quickest == 0 && b.Stateful:
		b.quiet = first.Quiet
	case b.quickest == 0: // it may be that no case gets an answer, so time its start without one
		idle, err := b.run(ctx, nil, b.Timeout)
		if b.quickest = idle.Quiet; err != nil {
			return err
		}
	}
	if n == 1 && !b.Stateful {
		return b.confirm(ctx, 0, first)
	}
	suspect := b.firstMissing()
	if err := b.search(ctx, first.Silent); err != nil {
		return err
	}
	if b.Stateful && b.penalty == 0 && !first.Silent {
		b.blame(suspect, DiedOnce, first, crashPenalty)
	}
	return nil
}

// search looks for the culprit after a failed run. It steps forward from the
// first missing answer, since the cause is seldom far, and then bisects.
func (b *batch[C, A]) search(ctx context.Context, silent bool) error {
	failing, step := len(b.cases), 1 // failing is the shortest prefix that seems to fail
	parts := 2
	if silent { // then a run that fails costs far more than one that does not
		parts = 4
	}
	for answered := b.firstMissing(); answered < len(b.cases) && b.penalty == 0; answered = b.firstMissing() {
		if failing <= answered { // it was only late
			failing, step = len(b.cases), 1
		}
		n := answered + max(1, min(step, (failing-answered)/parts))
		t, err := b.try(ctx, n, b.shortPatience(n))
		switch {
		case err != nil:
		case t.pins:
			err = b.confirm(ctx, n-1, t)
		case !t.whole:
			failing = n
		case silent && b.slow():
			if err = b.confirmSlow(ctx, n); b.slow() {
				b.window = n
				return err
			}
			fallthrough
		default:
			step = min(4*step, len(b.cases))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirmSlow times n cases again, each time beside a single one. One stall of
// the machine must not pass for slowness: smaller batches could hide a hang that needs a long one.
func (b *batch[C, A]) confirmSlow(ctx context.Context, n int) error {
	for i := 0; i < 2 && b.slow(); i++ {
		one, err := b.run(ctx, b.cases[:1], b.Timeout)
		if err != nil {
			return err
		}
		again, err := b.run(ctx, b.cases[:n], b.Timeout)
		if err != nil {
			return err
		}
		b.quiet = min(b.quiet, b.quickest+max(0, again.Quiet-one.Quiet))
	}
	return nil
}

// confirm blames case i for a trial that pins it, unless the program was only
// late, or also fails after its answer to an earlier case.
func (b *batch[C, A]) confirm(ctx context.Context, i int, t trial[A]) error {
	switch {
	case t.Silent && b.hasty(i):
		if b.blame(i, Hangs, t, hastyPenalty); b.Stateful {
			b.penalty = suspectPenalty
		}
		b.suspected, b.suspects = true, true
		return nil
	case t.Silent:
		return b.confirmHang(ctx, i)
	}
	if b.Stateful && t.Status != 0 && i > 0 {
		before, err := b.try(ctx, i, b.Timeout)
		if err == nil {
			err = b.blameExit(ctx, i, before)
		}
		if err != nil || b.penalty > 0 {
			return err
		}
	}
	b.blame(i, Dies, t, crashPenalty)
	return nil
}

// confirmHang gives case i the whole timeout: alone, and if state matters, after those before it.
func (b *batch[C, A]) confirmHang(ctx context.Context, i int) (err error) {
	if b.hangs >= b.Hangs {
		if b.culprit, b.penalty = i, maxPenalty; !b.Stateful {
			b.hung[fmt.Sprintf("%#v", b.cases[i])], b.penalty = nil, suspectPenalty
		}
		return nil
	}
	var t trial[A]
	if b.Stateful {
		if t.Life, err = b.run(ctx, b.cases[i:i+1], b.Timeout); err != nil {
			return err
		}
	}
	answeredAlone := len(t.Answers) > 0 && t.Answers[0] != nil
	if answeredAlone || !b.Stateful {
		if t, err = b.try(ctx, i+1, b.Timeout+b.quiet); err != nil || b.answers[i] != nil {
			return err
		}
	}
	if t.Silent {
		b.blameHang(i, t, !answeredAlone)
	} else {
		b.blame(i, Dies, t, crashPenalty)
	}
	return nil
}

// blameExit finds the cause if the program failed after it answered the first n cases, as when one of them corrupts its heap.
func (b *batch[C, A]) blameExit(ctx context.Context, n int, failed trial[A]) error {
	if !b.Stateful || failed.Status == 0 {
		return nil
	}
	// The first case is tried first: a leak shows there. Only if that fails is no case at all tried.
	for lives, middle := -1, min(1, n-1); n-lives > 1; middle = (lives + n) / 2 {
		t, err := b.try(ctx, middle, b.Timeout)
		switch {
		case err != nil:
			return err
		case t.Status == 0:
			lives = middle
		case middle == 0:
			b.blame(0, FailsAlways, failed, 0)
			return nil
		default:
			n, failed = middle, t
		}
	}
	b.blame(n-1, FailsAfter, failed, crashPenalty)
	return nil
}

func (b *batch[C, A]) blameHang(i int, t trial[A], alone bool) {
	b.hangs++
	if b.blame(i, Hangs, t, hangPenalty); alone {
		b.hung[fmt.Sprintf("%#v", b.cases[i])] = b.answers[i]
	}
}

func (b *batch[C, A]) blame(i int, fault Fault, t trial[A], penalty float64) {
	b.answers[i], b.culprit, b.penalty = new(t.Blame(fault, b.answers[i])), i, penalty
}

// try runs the program on the first n cases, and keeps the answers that are new. Only a Stateful one is given a case again.
func (b *batch[C, A]) try(ctx context.Context, n int, patience time.Duration) (trial[A], error) {
	from := 0
	if !b.Stateful {
		from = b.firstMissing()
	}
	b.starts++
	life, err := b.run(ctx, b.cases[from:n], patience)
	for i, answer := range life.Answers {
		if b.answers[from+i] == nil {
			b.answers[from+i] = answer
		}
	}
	t := trial[A]{Life: life, whole: len(life.Answers) == n-from && !slices.Contains(life.Answers, nil)}
	t.pins = !t.whole && b.firstMissing() == n-1 && (b.Stateful || from == n-1)
	if t.whole && n > 0 {
		if b.quiet = max(b.quiet, t.Quiet); b.quickest == 0 || t.Quiet < b.quickest {
			b.quickest = t.Quiet
		}
	}
	return t, err
}

func (b *batch[C, A]) hasty(i int) bool { return b.Hasty != nil && b.Hasty(b.cases[i]) }

func (b *batch[C, A]) firstMissing() int {
	if i := slices.Index(b.answers, nil); i >= 0 {
		return i
	}
	return len(b.answers)
}

// firstPatience is the whole timeout for a Stateful program that has never seemed to hang. Any other is soon suspected.
func (b *batch[C, A]) firstPatience() time.Duration {
	switch {
	case b.hangs > 0, b.Stateful && b.suspects, !b.Stateful && b.quickest > 0:
		return b.shortPatience(len(b.cases))
	case b.Stateful:
		return b.Timeout
	}
	return b.Timeout / 8 // it has not been timed yet
}

// shortPatience is enough to suspect a hang in the first n cases, and never
// to report one. It allows for a prefix four times as long as the last.
func (b *batch[C, A]) shortPatience(n int) time.Duration {
	slack := 25 * time.Millisecond
	switch {
	case b.hasty(n - 1):
	case b.Stateful: // a wrong suspicion costs it more
		slack = max(slack, b.Timeout/50)
	case b.hangs >= b.Hangs && n == b.firstMissing()+1:
		// A stall of the machine must not drop a case. Each gets less than the last, which keeps the sum small.
		slack += b.Timeout / time.Duration(16*max(1, len(b.hung)))
	}
	return min(b.Timeout, 2*b.quickest+4*max(0, b.quiet-b.quickest)+slack)
}

// slow reports whether plain work takes enough of the timeout to explain a silence.
func (b *batch[C, A]) slow() bool { return b.quiet-b.quickest > b.Timeout/4 }
