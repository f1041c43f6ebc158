package proc

import "slices"

// investigate finds the case for which the run of a batch failed, and blames it.
// It returns how many cases of the batch lie before that one, or half of them if it finds none.
func (j *job[C, A]) investigate(batch []int, failed Life[A]) int {
	j.timeStart()
	if failed.complete() && j.endsAsIfIdle(failed) {
		return len(batch)
	}

	// Most cases fail alone, and have no answer. Those are quick to find.
	answered := failed.answered()
	rest := batch[answered:]
	i, life := j.bisect(len(rest), func(from, to int) Life[A] { return j.try(rest[from:to], j.patience()) })
	if i >= 0 {
		j.blame(rest[i:i+1], life)
		return answered + i
	}
	if failed.Fault == Refuses {
		return len(batch) / 2 // only the size of the input was refused
	}

	// Otherwise earlier cases matter, or the program failed after its answer. So each run starts as the failed one did.
	i, life = j.bisect(len(batch), func(from, to int) Life[A] {
		life := j.try(batch[:to], j.patience())
		life.Answers = life.Answers[from:]
		return life
	})
	if i >= 0 {
		j.blame(batch[:i+1], life)
		return i
	}

	// The failure did not happen again, or the time is up. A silence proves nothing then, but a death is still a fault.
	if failed.Fault == Dies && (j.err == nil || j.ctx.Err() != nil) {
		suspect := min(answered, len(batch)-1)
		j.settle(batch[suspect], failed, &Failure[C]{Fault: Dies, Words: failed.Words, Once: true})
	}
	return len(batch) / 2
}

// timeStart runs the program once with no case, to learn how long it takes to start and how it ends.
func (j *job[C, A]) timeStart() {
	if j.idle == nil {
		j.idle = new(j.run(nil, j.Timeout))
	}
}

// bisect returns the first of n cases that fails, and the run that shows it; or -1 if none does.
// Try runs the cases from one index up to another. The cause is seldom far from the
// start, so the runs begin with one case and grow, until one fails and is halved.
func (j *job[C, A]) bisect(n int, try func(from, to int) Life[A]) (int, Life[A]) {
	good, bad := 0, 0 // the cases before good are right; if bad lies after it, one between them fails
	for step := 1; good < n && j.err == nil; {
		to := min(good+step, n)
		if bad > good {
			to = min(to, good+max(1, (bad-good)/2))
		}
		life := try(good, to)
		switch {
		case !j.failed(life):
			good = to
			step = min(growth*step, n)
		case to == good+1:
			return good, life
		case !life.complete() && life.answered() > 1:
			// The answers show how far it got, though it may have died of the last one.
			good, bad = good+life.answered()-1, to
			step = 1
		default:
			bad = to
		}
	}
	return -1, Life[A]{}
}

// ShrinkSequence returns a part of some earlier cases after which a later one still fails.
// It tries none first, and then drops halves, quarters and so on. It reports whether it got to the end of that.
func ShrinkSequence[C any](earlier []C, failsAfter func([]C) bool) (_ []C, done bool) {
	const mostTries = 128
	tries := 0
	for size := len(earlier); size > 0; size = min(size-1, (size+1)/2) {
		for from := 0; from < len(earlier); tries++ {
			if tries == mostTries {
				return earlier, false
			}
			if fewer := slices.Concat(earlier[:from], earlier[min(from+size, len(earlier)):]); failsAfter(fewer) {
				earlier = fewer
			} else {
				from += size
			}
		}
	}
	return earlier, true
}
