package proc

import "time"

// growth is how many times as many cases a run may get as the one before it.
const growth = 4

// A timing is what a worker has learned of the time that its program takes.
//
// To wait for the whole timeout in each step of a search would take minutes. So a run is
// killed as soon as it takes much longer than the last one that went well. That is only
// a suspicion, which waitOut then confirms or clears.
type timing struct {
	// These are silences in runs that went well.
	shortest time.Duration // about the time that the program takes to start
	longest  time.Duration
	latest   time.Duration

	// late is the longest silence of a case that was suspected, and then answered after all.
	late time.Duration
}

func (t *timing) note(quiet time.Duration) {
	if t.shortest == 0 || quiet < t.shortest {
		t.shortest = quiet
	}
	t.longest = max(t.longest, quiet)
	t.latest = quiet
}

// firstPatience is for a run of any size, before anything has gone wrong. It allows a fixed part of the
// timeout, since nothing may be known yet, and as much more as a larger run than any before could need. It leaves most of the time before a deadline for a search.
func (j *job[C, A]) firstPatience() time.Duration {
	return j.capped(min(j.Timeout/5, j.timeLeft()/8) + growth*j.longest)
}

// timeLeft is the time until the deadline, or a day if there is none.
func (j *job[C, A]) timeLeft() time.Duration {
	if deadline, ok := j.ctx.Deadline(); ok {
		return max(0, time.Until(deadline))
	}
	return 24 * time.Hour
}

// patience is for a run with up to growth times the cases of the latest. It allows twice the time to start, the
// work of that many cases, twice the longest delay that was wrongly suspected, and a little for the noise of the clock.
func (w *Worker[C, A]) patience() time.Duration {
	const slack = 15 * time.Millisecond
	start, work := w.shortest, w.latest-w.shortest
	return w.capped(2*start + growth*work + 2*w.late + slack)
}

// patienceToFind is for the runs that look for a fault. Unless that is a hang, few of them will be silent, so
// they can be given more time. A false suspicion would lead the search away from the fault.
func (w *Worker[C, A]) patienceToFind(fault Fault) func() time.Duration {
	if fault == Hangs {
		return w.patience
	}
	return func() time.Duration { return max(w.patience(), w.Timeout/16) }
}

// capped keeps a suspicion well below the timeout. So a program that is merely slow over
// many cases gets fewer of them, and still has time to spare when the timeout is waited out.
func (w *Worker[C, A]) capped(patience time.Duration) time.Duration {
	return min(patience, (w.shortest+w.Timeout)/2)
}
