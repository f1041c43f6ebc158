package proc

import (
	"slices"
	"time"
)

// A shrinker looks for a simpler witness of one failure.
type shrinker[C, A any] struct {
	*job[C, A]
	failure  *Failure[C]
	patience func() time.Duration
	runsLeft int
}

// shrink returns the failure of a run, with the simplest witness that it finds.
// It first does without earlier cases. If one case is left, it goes on to simpler cases, for about mostRuns runs.
func (j *job[C, A]) shrink(cases []C, life Life[A], mostRuns int, patience func() time.Duration) *Failure[C] {
	f := &Failure[C]{Fault: life.Fault, Words: life.Words, Witness: cases}
	s := &shrinker[C, A]{job: j, failure: f, patience: patience, runsLeft: mostRuns}
	done := s.dropEarlierCases()
	if len(f.Witness) == 1 && j.Simpler != nil {
		done = s.simplifyCase()
	}
	f.Unshrunk = !done || j.err != nil
	return f
}

func (s *shrinker[C, A]) dropEarlierCases() (done bool) {
	cases := s.failure.Witness
	earlier, culprit := cases[:len(cases)-1], cases[len(cases)-1:]
	_, done = ShrinkSequence(earlier, func(fewer []C) bool {
		witness := slices.Concat(fewer, culprit)
		return s.adopt(witness, s.run(witness, s.patience()))
	})
	return done
}

// simplifyCase moves to the simplest candidate that fails in the same way, until there is none.
// It finds that candidate as it found the case: by bisecting runs of many.
func (s *shrinker[C, A]) simplifyCase() (done bool) {
	candidates := s.Simpler(s.failure.Witness[0])
	for len(candidates) > 0 {
		if s.mustStop() {
			return false
		}
		i, life := s.bisect(len(candidates), func(from, to int) Life[A] {
			s.runsLeft--
			return s.run(candidates[from:to], s.patience())
		})
		switch {
		case i < 0:
			return true
		case s.adopt([]C{candidates[i]}, life):
			candidates = s.Simpler(candidates[i])
		default: // it fails in another way
			candidates = candidates[i+1:]
		}
	}
	return true
}

// mustStop also leaves the time before a deadline to wait for the witness of a hang.
func (s *shrinker[C, A]) mustStop() bool {
	return s.runsLeft <= 0 || s.failure.Fault == Hangs && s.timeLeft() < 2*leastWait
}

// adopt makes some cases the witness if their run failed in the same way, and reports whether it did.
func (s *shrinker[C, A]) adopt(cases []C, life Life[A]) bool {
	if !s.failed(life) || !sameWay(s.failure, life) {
		return false
	}
	s.failure.Witness = cases
	s.failure.Words = life.Words
	return true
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
