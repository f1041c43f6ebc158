package proc

import (
	"testing"
	"time"
)

func TestWorkEndsASpinAndPatienceASleep(t *testing.T) {
	const work = 200 * time.Millisecond
	for script, watch := range map[string]Watch{
		"(while :; do :; done) & wait": {Patience: time.Hour, Work: work},
		"while :; do :; done":          {Patience: work / 4, Work: work},
		"sleep 3600":                   {Patience: work, Work: time.Hour},
	} {
		end, err := Run(t.Context(), Shell(script), watch)
		if spins := watch.Work == work; err != nil || !end.Silent || spins != (end.Work > work*3/4) {
			t.Errorf("%s: %+v, %v", script, end, err)
		}
	}
}
