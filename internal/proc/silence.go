package proc

import (
	"context"
	"errors"
	"slices"
	"time"
)

// This file decides what a suspected hang is: a real one, a delay, or a program that is too slow for a huge case.

// leastWait is the silence of a witness that counts as a hang if a deadline cuts the timeout short.
const leastWait = time.Second

// waitOut gives the witness of a suspected hang the whole timeout, and reports whether it stays silent.
// In two cases less is enough: the witness shares the cause of an earlier hang, or the run's deadline comes first.
func (j *job[C, A]) waitOut(f *Failure[C]) bool {
	suspect := f.Witness[len(f.Witness)-1]
	if slices.ContainsFunc(j.waitedOut, func(hang *Failure[C]) bool { return hang == f || j.shares(hang, suspect) }) {
		return true
	}
	life := j.run(f.Witness, j.Timeout)
	switch {
	case life.Silent:
		j.waitedOut = append(j.waitedOut, f)
		return true
	case j.timeIsUp() && life.Quiet >= leastWait:
		// A campaign that is shorter than the timeout must not pass a program that hangs.
		f.Words = "no reply when the time of the run was up"
		return true
	}
	j.late = max(j.late, life.Quiet)
	return false
}

// noteOpenSuspicion marks a case if the deadline came while a long silence of its batch was still unexplained.
func (j *job[C, A]) noteOpenSuspicion(batch []int, life Life[A]) {
	explained := slices.ContainsFunc(batch, func(i int) bool { return j.outcomes[i].Failure != nil })
	if !j.timeIsUp() || !life.Silent || life.Quiet < leastWait/2 || explained {
		return
	}
	if open := slices.IndexFunc(batch, func(i int) bool { return !j.outcomes[i].settled() }); open >= 0 {
		j.outcomes[batch[open]].Suspected = true
	}
}

func (j *job[C, A]) timeIsUp() bool { return errors.Is(j.ctx.Err(), context.DeadlineExceeded) }

// isHuge reports whether a program may be excused for needing the whole timeout for a case.
func (w *Worker[C, A]) isHuge(c C) bool { return w.Size != nil && w.Size(c) >= 16<<10 }

// giveTime runs a batch that is suspected of hanging with the whole timeout, and settles its last case.
func (j *job[C, A]) giveTime(batch []int) {
	culprit := batch[len(batch)-1]
	life := j.try(batch, j.Timeout)
	if !life.Silent {
		j.late = max(j.late, life.Quiet)
		if j.failed(life) {
			j.blame(batch, life) // It dies or refuses, and takes long to do so. That is no silence, so blame does not come back here.
		}
		return
	}

	// The batch hangs or is too slow. To tell which, shrink it again, but only to cases that are
	// silent for a good part of the timeout. If the least of those ends, the time grows with the size.
	const mostRuns = 40
	f := j.shrink(j.casesOf(batch), life, mostRuns, func() time.Duration { return 2*j.shortest + j.Timeout/16 })
	hangs := j.waitOut(f)
	switch {
	case hangs: // The failure stands as it is.
	case j.err != nil:
		return
	case j.isHuge(j.cases[culprit]):
		f.Fault = TooSlow
		f.leastSize = j.Size(j.cases[culprit]) / 4 // so that the next one is not nearly as slow
	default: // no program may need the whole timeout for a small case
		f = &Failure[C]{Fault: Hangs, Words: life.Words, Witness: j.casesOf(batch), Unshrunk: true}
		j.waitedOut = append(j.waitedOut, f)
	}
	j.charge(f)
	j.settle(culprit, life, f)
	j.outcomes[culprit].Dropped = f.Fault == TooSlow
}
