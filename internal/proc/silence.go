package proc

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// This file decides what a suspected hang is: a real one, a delay, or a program that is too slow for a huge case.

// leastWait is the silence of a witness that counts as a hang if a deadline cuts the timeout short.
const leastWait = time.Second

// waitOut gives the witness of a suspected hang the whole timeout, and reports whether it stays silent, or else how long it took.
// In two cases less is enough: the witness shares the cause of an earlier hang, or the run's deadline comes first.
func (j *job[C, A]) waitOut(f *Failure[C]) (hangs bool, quiet time.Duration) {
	suspect := f.Witness[len(f.Witness)-1]
	if slices.ContainsFunc(j.waitedOut, func(hang *Failure[C]) bool { return hang == f || j.shares(hang, suspect) }) {
		return true, 0
	}
	life := j.run(f.Witness, j.Timeout)
	switch {
	case life.Silent:
		j.waitedOut = append(j.waitedOut, f)
		return true, 0
	case j.timeIsUp() && life.Quiet >= leastWait:
		// A campaign that is shorter than the timeout must not pass a program that hangs.
		f.Words = "no reply when the time of the run was up"
		return true, 0
	}
	j.late = max(j.late, life.Quiet)
	return false, life.Quiet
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
func (w *Worker[C, A]) isHuge(c C) bool { return w.size(c) >= 16<<10 }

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
	hangs, quiet := j.waitOut(f)
	switch {
	case hangs: // The failure stands as it is.
	case j.err != nil:
		return
	case j.isHuge(j.cases[culprit]) && j.isMerelySlow(j.cases[culprit], measure{j.size(f.Witness[len(f.Witness)-1]), quiet}):
		f.Fault = TooSlow
		f.leastSize = j.Size(j.cases[culprit]) / 4 // so that the next one is not nearly as slow
	default: // The case is small, or far slower than its size explains.
		f = &Failure[C]{Fault: Hangs, Words: life.Words, Witness: j.casesOf(batch), Unshrunk: true}
		j.waitedOut = append(j.waitedOut, f)
	}
	j.countFailure(f, j.cases[culprit])
	j.settle(culprit, life, f)
	j.outcomes[culprit].Dropped = f.Fault == TooSlow
}

// A measure is how long a program took for a case of some size.
type measure struct {
	size  int
	takes time.Duration
}

// isMerelySlow reports whether the times of simpler cases explain why a case is silent for the whole timeout.
// One such time is known, of a small case, and it looks for a second. If it finds none, the program is excused.
func (j *job[C, A]) isMerelySlow(silent C, small measure) bool {
	const mostRuns, mostSilences = 64, 2
	if j.Simpler == nil {
		return true
	}
	large := small
	candidates := j.Simpler(silent)
	for runs, silences := 0, 0; len(candidates) > 0 && runs < mostRuns && silences < mostSilences; runs++ {
		c := candidates[0]
		candidates = candidates[1:]
		life := j.run([]C{c}, j.Timeout)
		switch {
		case j.err != nil:
			return true
		case life.Silent:
			silences++
			silent, candidates = c, j.Simpler(c)
		case life.Quiet >= j.Timeout/2:
			return true
		case life.Quiet > large.takes:
			large = measure{j.size(c), life.Quiet}
		}
	}
	return large.size < 2*small.size || j.expectedTime(small, large, j.size(silent)) >= 0.75*j.Timeout.Seconds()
}

// expectedTime gives the seconds for a size, if the time after the start grows as a power of the size through two measures.
func (w *Worker[C, A]) expectedTime(small, large measure, size int) float64 {
	work := func(m measure) float64 { return max(m.takes-w.shortest, time.Millisecond).Seconds() }
	power := math.Log(work(large)/work(small)) / math.Log(float64(large.size)/float64(max(small.size, 1)))
	return w.shortest.Seconds() + work(large)*math.Pow(float64(size)/float64(large.size), power)
}
