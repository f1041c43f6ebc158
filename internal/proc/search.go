package proc

// investigate finds the case for which the run of a batch failed, and blames it.
// It returns how many cases of the batch lie before that one, or half of them if it finds none.
func (j *job[C, A]) investigate(batch []int, failed Life[A]) int {
	patience := j.patienceToFind(failed.Fault)

	// Usually the cause is a case that has no answer yet, and that fails alone too. So first try those in pieces.
	answered := failed.answered()
	rest := batch[answered:]
	i, life := j.bisect(len(rest), func(from, to int) Life[A] { return j.try(rest[from:to], patience()) })
	if i >= 0 {
		j.blame(rest[i:i+1], life)
		return answered + i
	}
	if failed.Fault == Refuses {
		return len(batch) / 2 // No case is refused alone, so the program only minds them together, as when its tables are full.
	}

	// Otherwise earlier cases matter, or the program failed after it answered the cause.
	// So bisect again, but start each run with the first case of the batch.
	i, life = j.bisect(len(batch), func(from, to int) Life[A] {
		life := j.try(batch[:to], patience())
		life.Answers = life.Answers[from:] // bisect counts the answers from there
		return life
	})
	if i >= 0 {
		j.blame(batch[:i+1], life)
		return i
	}

	// The failure did not happen again, or the time is up. A silence proves nothing then, but a death is still a fault.
	noErrorButTheEnd := j.err == nil || j.ctx.Err() != nil
	if failed.Fault == Dies && noErrorButTheEnd {
		suspect := min(answered, len(batch)-1)
		j.settle(batch[suspect], failed, &Failure[C]{Fault: Dies, Words: failed.Words, Once: true})
	}
	return len(batch) / 2
}

// bisect returns the first of n cases that fails, and the run that shows it; or -1 if none does.
// Try runs the cases from one index up to another. The cause is seldom far from the
// start, so the runs begin with one case and grow, until one fails and is divided. If all
// the parts of that pass, the failure did not recur, and the runs grow again.
func (j *job[C, A]) bisect(n int, try func(from, to int) Life[A]) (int, Life[A]) {
	good := 0  // the cases before this one have not failed
	bad := 0   // while it is above good, a run that ended here has failed
	parts := 2 // into which a run that has failed is divided
	for step := 1; good < n && j.err == nil; {
		to := min(good+step, n)
		if bad > good {
			to = min(to, good+max(1, (bad-good)/parts))
		}
		life := try(good, to)
		if life.Silent {
			parts = 4 // a silent run costs far more than one that ends, so fewer should hold the cause
		}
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
