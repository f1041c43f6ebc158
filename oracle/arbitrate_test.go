package oracle

import "testing"

var (
	nop3     = Result{Status: Accepted, Length: 3, Class: Nop}
	harmful3 = Result{Status: Accepted, Length: 3, Class: Other}
	ran3     = Result{Status: Accepted, Length: 3}
	changed3 = Result{Status: Accepted, Length: 3, Class: Other, Effect: ChangesRegisters}
	sized3   = Result{Status: Sized, Length: 3, Class: Other}
	faults   = Result{Status: Refused, Class: Invalid}
	varies   = Result{Status: Accepted, Length: 3, Class: Hint, Effect: Varies}
	jump     = Result{Status: Accepted, Length: 2, Class: Other, Effect: Jumps, Next: 7}
)

func TestArbitrate(t *testing.T) {
	landed := func(next int32) Result { return Result{Status: Accepted, Class: Other, Effect: Jumps, Next: next} }
	for name, c := range map[string]struct {
		model, cpu, truth Result
		conflict          bool
	}{
		"no CPU":                    {nop3, Result{}, nop3, false},
		"the model names the class": {nop3, ran3, nop3, false},
		"both see an effect":        {harmful3, changed3, changed3, false},
		"both refuse":               {faults, faults, faults, false},
		"the CPU sees an effect":    {nop3, changed3, changed3, true},
		"the CPU sees none":         {harmful3, ran3, harmful3, true},
		"the CPU faults":            {nop3, faults, faults, true},
		"the CPU runs it":           {faults, ran3, ran3, true},
		"another length":            {nop3, Result{Status: Accepted, Length: 4}, Result{Status: Accepted, Length: 4, Class: Nop}, true},
		"the model only sizes":      {sized3, faults, faults, false},
		"vendors differ":            {varies, faults, varies, false},
		"the jump lands":            {jump, landed(7), jump, false},
		"the jump lands elsewhere":  {jump, landed(8), Result{Accepted, 2, Other, Jumps, 8}, true},
	} {
		if truth, conflict := Arbitrate(c.model, c.cpu); truth != c.truth || conflict != c.conflict {
			t.Errorf("%s: got %#v, %v; want %#v, %v", name, truth, conflict, c.truth, c.conflict)
		}
	}
}

func TestDepart(t *testing.T) {
	for _, c := range []struct {
		truth, decoder Result
		want           Departure
	}{
		{nop3, nop3, Agrees},
		{nop3, Result{}, Agrees},
		{harmful3, ran3, Agrees},
		{sized3, faults, Agrees},
		{varies, faults, Agrees},
		{Result{Class: Invalid}, ran3, Agrees},
		{nop3, faults, Refuses},
		{faults, nop3, Accepts},
		{sized3, Result{Status: Accepted, Length: 2}, Missizes},
		{harmful3, nop3, HidesEffect},
		{nop3, harmful3, InventsEffect},
		{Result{}, Result{Status: Crashed}, Crashes},
	} {
		if got := Depart(c.truth, c.decoder); got != c.want {
			t.Errorf("truth %v, decoder %v: got %v, want %v", c.truth, c.decoder, got, c.want)
		}
	}
}
