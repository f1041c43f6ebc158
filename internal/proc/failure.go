package proc

// A Failure is one way to make a program fail.
type Failure[C any] struct {
	Fault Fault
	Words string // of the run on the witness

	// Witness lists the cases of the simplest run that fails. Usually that is one case.
	// If there are more, the last one fails only after the others.
	// A failure has none if it is Once or Always, or is a refusal that was allowed.
	Witness  []C
	Unshrunk bool // a budget or the time ran out, so the witness may not be the least

	Once   bool // it was not seen again, so its case is a guess
	Always bool // the program ends in this way even with no case, so the first case only stands in

	leastSize int // for TooSlow: a smaller case does not share its cause
	evidence
}

// shares reports whether a case would probably fail as a witness does.
func (w *Worker[C, A]) shares(f *Failure[C], c C) bool {
	if w.Shares == nil || len(f.Witness) == 0 || f.leastSize > 0 && w.Size(c) < f.leastSize {
		return false
	}
	return w.Shares(f.Witness[len(f.Witness)-1], c)
}

// sameWay reports whether a run failed as the witness does.
func sameWay[C, A any](f *Failure[C], life Life[A]) bool {
	if f.Fault != life.Fault {
		return false
	}
	how, said := Cause(f.Words)
	lifeHow, lifeSaid := Cause(life.Words)
	return f.Fault == Hangs || how == lifeHow && said == lifeSaid
}

// blame settles the last case of a batch whose run failed because of that case.
func (j *job[C, A]) blame(batch []int, life Life[A]) {
	const mostRuns = 400
	culprit := batch[len(batch)-1]
	if life.Fault == Refuses && j.MayRefuse != nil && j.MayRefuse(j.cases[culprit]) {
		j.settle(culprit, life, &Failure[C]{Fault: Refuses, Words: life.Words})
		return
	}
	f := j.known(j.cases[culprit], life)
	if f == nil && life.Fault == Hangs && j.isHuge(j.cases[culprit]) {
		j.giveTime(batch) // a huge case is more often slow than stuck
		return
	}
	if f == nil && life.Fault == Hangs && len(batch) > 1 && j.endsInTwiceTheTime(batch, life) {
		return // The times of the cases only added up.
	}
	if f == nil {
		f = j.shrink(j.casesOf(batch), life, mostRuns, j.patienceToFind(life.Fault))
	}
	if f.Fault == Hangs {
		if hangs, _ := j.waitOut(f); !hangs {
			j.giveTime(batch) // that the witness was only late says nothing of the batch
			return
		}
	}
	j.countFailure(f, j.cases[culprit])
	j.settle(culprit, life, f)
}

// endsInTwiceTheTime runs a batch again that was silent, which is far cheaper than to shrink it.
func (j *job[C, A]) endsInTwiceTheTime(batch []int, silent Life[A]) bool {
	again := j.try(batch, min(j.Timeout, 2*silent.Quiet))
	return j.err == nil && !j.failed(again)
}

// known returns the earlier failure that explains why a run failed on a case, or nil.
func (j *job[C, A]) known(c C, life Life[A]) *Failure[C] {
	for _, f := range j.witnessed {
		if j.shares(f, c) && sameWay(f, life) {
			return f
		}
	}
	return nil
}

// settle gives a case its failure. If the program failed only after its last answer, the case keeps that answer.
func (j *job[C, A]) settle(i int, life Life[A], f *Failure[C]) {
	j.outcomes[i] = Outcome[C, A]{Failure: f, Words: life.Words}
	if life.complete() {
		j.outcomes[i].Answer = life.Answers[len(life.Answers)-1]
	}
}
