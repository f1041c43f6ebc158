package proc

import (
	"strconv"
	"time"
)

// A Stopwatch measures one silence of a process, so that a loaded or stalled machine does not look like a hang.
//
// It counts the time for which the process computed or slept. It leaves out the time
// for which the process waited for a core or a disk, or for which we were suspended.
// Its user sleeps for one Nap, calls RanOut, and repeats that until the process speaks.
type Stopwatch struct {
	pid   int
	limit time.Duration

	lastLook time.Time
	napped   time.Duration // the sum of the naps, each at the length that was asked for
	slept    time.Duration // the naps after which the process was idle
	computed time.Duration // its CPU time since the first look
	cpu      time.Duration // its CPU time at the last look
}

// NewStopwatch starts to time a process and its descendants.
func NewStopwatch(pid int, limit time.Duration) Stopwatch {
	return Stopwatch{pid: pid, limit: limit, lastLook: time.Now()}
}

// Nap is how long to wait before the next call of RanOut.
func (s *Stopwatch) Nap() time.Duration {
	return min(max(s.limit/8, 4*time.Millisecond), 100*time.Millisecond)
}

// RanOut looks at the process after a nap, and reports whether its silence has reached the limit.
func (s *Stopwatch) RanOut() bool {
	cpu, busy := usage(strconv.Itoa(s.pid))
	if s.napped > 0 {
		s.computed += max(0, cpu-s.cpu)
	}
	if !busy {
		s.slept += s.Nap()
	}
	s.cpu = cpu
	s.napped += s.Nap()
	s.lastLook = time.Now()

	// A process that waits for a disk for ever must run out too.
	const worstLoad = 100
	return s.counted() >= s.limit || s.napped >= worstLoad*s.limit
}

// Elapsed is the length of the silence so far.
func (s *Stopwatch) Elapsed() time.Duration {
	return s.counted() + min(time.Since(s.lastLook), s.Nap())
}

// counted is never more than the naps, although several threads may compute at once.
func (s *Stopwatch) counted() time.Duration { return min(s.napped, s.slept+s.computed) }
