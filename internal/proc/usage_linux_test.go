package proc

import (
	"syscall"
	"testing"
	"time"
)

func TestPatienceEndsASpinAndASleep(t *testing.T) {
	const patience = 200 * time.Millisecond
	for script, spins := range map[string]bool{"(while :; do :; done) & wait": true, "while :; do :; done": true, "sleep 3600": false} {
		end, err := Run(t.Context(), Shell(script), Watch{Patience: patience})
		// However loaded the machine is, a program that spins has had most of its patience as CPU time.
		if err != nil || !end.Silent || spins != (end.Work > patience/2) {
			t.Errorf("%s: %+v, %v", script, end, err)
		}
	}
}

func TestAStallOfOursCountsAsOneNap(t *testing.T) {
	s := NewStopwatch(syscall.Getpid(), time.Second)
	s.lastLook = s.lastLook.Add(-time.Hour)
	if s.Elapsed() > s.Nap() || s.RanOut() {
		t.Errorf("%+v", s)
	}
}
