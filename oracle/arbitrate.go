package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// Arbitrate joins the answers of the model and the CPU into the truth that
// encoders and decoders are held to. The CPU decides what it can see, and the
// model the rest. A conflict between the two is always worth a finding.
// Where the model has two answers the CPU must give one, and both stay right.
func Arbitrate(model, cpu Result) (truth Result, conflict bool) {
	if cpu.Status == Abstained {
		return model, false
	}
	if model.Effect&Varies != 0 {
		first, second := model.Answers()
		_, notFirst := Arbitrate(first, cpu)
		_, notSecond := Arbitrate(second, cpu)
		return model, notFirst && notSecond
	}
	if cpu.Status != Accepted {
		if model.Status == Refused {
			return model, false
		}
		return cpu, model.Status == Accepted
	}
	if model.Status != Accepted && model.Status != Sized {
		return cpu, model.Status == Refused
	}

	truth = model
	truth.Status = Accepted
	truth.Effect |= cpu.Effect & ChangesState
	if cpu.Length != 0 && cpu.Length != model.Length {
		truth.Length, conflict = cpu.Length, true
	}
	if model.Effect&CutsIP == 0 && (cpu.Effect&Jumps != model.Effect&Jumps || cpu.Next != model.Next) {
		truth.Effect = truth.Effect&^Jumps | cpu.Effect&Jumps
		truth.Next, conflict = cpu.Next, true
	}
	switch {
	case cpu.Class == Trap, cpu.Class == Other:
		truth.Class = cpu.Class
		conflict = conflict || cpu.Class != model.Class
	case model.Class == Trap, model.Class == Other && model.Status == Accepted:
		// Seeing no change in some states proves none in all, so the class stays.
		conflict = true
	}
	return truth, conflict
}

// A Departure is a way in which a decoder is wrong.
type Departure uint8

// The departures.
const (
	Agrees        Departure = iota
	Refuses                 // refuses what runs
	Accepts                 // accepts what faults or is cut off
	Missizes                // gives another length
	HidesEffect             // calls harmless what changes state or traps
	InventsEffect           // sees an effect in what changes nothing
	Crashes                 // dies or hangs
	Misplaces               // an emulator faults as it should, but reports another address
)

var departureNames = []string{"agrees", "refuses", "accepts", "missizes", "hides-effect", "invents-effect", "crashes", "misplaces"}

func (d Departure) String() string { return departureNames[d] }

// UnmarshalText reads the name of a departure.
func (d *Departure) UnmarshalText(text []byte) error {
	i := slices.Index(departureNames, string(text))
	if i <= 0 {
		return fmt.Errorf("departure %q is none of %s", text, strings.Join(departureNames[1:], ", "))
	}
	*d = Departure(i)
	return nil
}

// Depart holds the answer of a decoder or emulator against the truth. Where
// CPUs differ it must be the answer of one of them.
func Depart(truth, decoder Result) Departure { return depart(&truth, &decoder) }

// depart takes pointers, since a Result that is passed on by value stalls: it is stored by fields and loaded whole.
func depart(truth, decoder *Result) Departure {
	switch {
	case decoder.Status == Crashed:
		return Crashes
	case truth.Status == Abstained:
		return Agrees
	case truth.Effect&Varies != 0:
		first, second := truth.Answers()
		if depart(&second, decoder) == Agrees {
			return Agrees
		}
		return depart(&first, decoder)
	case decoder.Effect&FaultsElsewhere != 0 && (truth.Status == Refused || truth.Class == Trap && decoder.Class == Trap):
		return Misplaces
	case decoder.Status != Accepted:
		if decoder.Status == Refused && truth.Status == Accepted {
			return Refuses
		}
		return Agrees
	case truth.Status == Refused:
		return Accepts
	case decoder.Length != truth.Length && !decoder.hidesLength():
		return Missizes
	case truth.Status == Sized, decoder.Class == Unknown:
		return Agrees
	case decoder.Class == Trap && truth.Class != Trap:
		return Refuses
	case truth.Class.acts() && !decoder.Class.acts():
		return HidesEffect
	case !truth.Class.acts() && decoder.Class.acts():
		return InventsEffect
	case decoder.Effect&Jumps != 0 && truth.Effect&CutsIP == 0 && decoder.Next != truth.Next:
		return Missizes
	}
	return Agrees
}

func (c Class) acts() bool { return c == Other || c == Trap }

// hidesLength reports a jump or trap that was executed, which need not show where it ends.
func (r *Result) hidesLength() bool { return r.Length == 0 && (r.Effect&Jumps != 0 || r.Class == Trap) }
