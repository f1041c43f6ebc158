package oracle

import "testing"

var (
	nop3     = Result{Status: Accepted, Length: 3, Class: Nop}
	harmful3 = Result{Status: Accepted, Length: 3, Class: Other}
	ran3     = Result{Status: Accepted, Length: 3}
	changed3 = Result{Status: Accepted, Length: 3, Class: Other, Effect: ChangesRegisters}
	sized3   = Result{Status: Sized, Length: 3, Class: Other}
	faults   = Result{Status: Refused, Class: Invalid}
	varies   = nop3.Or(faults)
	trap     = Result{Status: Accepted, Length: 3, Class: Trap}
	jump     = Result{Status: Accepted, Length: 2, Class: Other, Effect: Jumps, Next: 7}
)

func TestArbitrate(t *testing.T) {
	landed := func(next int32) Result { return Result{Status: Accepted, Class: Other, Effect: Jumps, Next: next} }
	for name, c := range map[string]struct {
		model, cpu, truth Result
		conflict          bool
	}{
		"no CPU":                            {nop3, Result{}, nop3, false},
		"the model names the class":         {nop3, ran3, nop3, false},
		"both see an effect":                {harmful3, changed3, changed3, false},
		"both refuse":                       {faults, faults, faults, false},
		"the CPU sees an effect":            {nop3, changed3, changed3, true},
		"the CPU sees none":                 {harmful3, ran3, harmful3, true},
		"the CPU faults":                    {nop3, faults, faults, true},
		"the CPU runs it":                   {faults, ran3, ran3, true},
		"another length":                    {nop3, Result{Status: Accepted, Length: 4}, Result{Status: Accepted, Length: 4, Class: Nop}, true},
		"the model only sizes":              {sized3, faults, faults, false},
		"vendors differ":                    {varies, faults, varies, false},
		"the first vendor":                  {varies, ran3, varies, false},
		"neither vendor":                    {varies, changed3, varies, true},
		"the CPU runs what the model sizes": {sized3, ran3, harmful3, false},
		"a jump to its start":               {nop3, Result{Status: Accepted, Effect: Jumps}, Result{Accepted, 3, Nop, Jumps, 0}, true},
		"a 16-bit jump lands anywhere":      {Result{Accepted, 4, Other, Jumps | CutsIP, 4}, landed(9), Result{Accepted, 4, Other, Jumps | CutsIP, 4}, false},
		"the jump lands":                    {jump, landed(7), jump, false},
		"the jump lands elsewhere":          {jump, landed(8), Result{Accepted, 2, Other, Jumps, 8}, true},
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
		{varies, nop3, Agrees},
		{varies, harmful3, InventsEffect},
		{varies, Result{Status: Accepted, Length: 2}, Missizes},
		{nop3.Or(harmful3), harmful3, Agrees},
		{nop3.Or(harmful3), faults, Refuses},
		{trap, harmful3, Agrees},
		{trap, Result{Status: Accepted, Class: Trap}, Agrees},
		{trap, Result{Status: Accepted, Length: 2, Class: Trap}, Missizes},
		{trap, nop3, HidesEffect},
		{harmful3, trap, Refuses},
		{nop3, Result{Status: Accepted}, Missizes},
		{jump, Result{Accepted, 0, Other, Jumps, 7}, Agrees},
		{jump, Result{Accepted, 0, Other, Jumps, 8}, Missizes},
		{jump, Result{Accepted, 2, Other, 0, 0}, Agrees},
		{Result{Accepted, 4, Other, Jumps | CutsIP, 7}, Result{Accepted, 0, Other, Jumps, 8}, Agrees},
		{sized3, nop3, Agrees},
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

func TestAnswersUndoesOr(t *testing.T) {
	cut := Result{Accepted, 4, Other, Jumps | CutsIP, 0}
	if first, second := changed3.Or(cut).Answers(); first != changed3 || second != cut {
		t.Errorf("got %#v and %#v", first, second)
	}
	if first, second := jump.Answers(); first != jump || second != jump {
		t.Errorf("one answer became %#v and %#v", first, second)
	}
}
