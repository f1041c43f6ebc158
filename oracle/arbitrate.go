package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// Arbitrate joins the answers of the model and the CPU into the truth that
// encoders and decoders are held to. The CPU decides what it can see, and the
// model the rest. A conflict between the two is always worth a finding.
func Arbitrate(model, cpu Result) (truth Result, conflict bool) {
	if cpu.Status == Abstained || model.Effect&Varies != 0 {
		return model, false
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
	HidesEffect             // calls harmless what changes state
	InventsEffect           // calls an exchange what changes nothing
	Crashes                 // dies or hangs
)

var departureNames = []string{"agrees", "refuses", "accepts", "missizes", "hides-effect", "invents-effect", "crashes"}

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

// Depart holds a decoder's answer against the truth.
func Depart(truth, decoder Result) Departure {
	switch {
	case decoder.Status == Crashed:
		return Crashes
	case truth.Status == Abstained, truth.Effect&Varies != 0:
		return Agrees
	case decoder.Status != Accepted:
		if decoder.Status == Refused && truth.Status == Accepted {
			return Refuses
		}
		return Agrees
	case truth.Status == Refused:
		return Accepts
	case decoder.Length != truth.Length:
		return Missizes
	case truth.Status == Sized, decoder.Class == Unknown:
		return Agrees
	case truth.Class == Other && decoder.Class != Other:
		return HidesEffect
	case truth.Class != Other && decoder.Class == Other:
		return InventsEffect
	}
	return Agrees
}
