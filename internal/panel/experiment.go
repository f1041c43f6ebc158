package panel

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel/feature"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A symptom is an oracle's answer on one input, and what is wrong with it.
type symptom struct {
	input  oracle.Input
	answer oracle.Result
	fault  fault
	known  *known.Divergence // that covers the fault, or nil
}

// examine holds this one oracle against the model, without tallying.
func (m *member) examine(mode oracle.Mode, inputs ...oracle.Input) ([]symptom, error) {
	symptoms := make([]symptom, len(inputs))
	if len(inputs) == 0 {
		return nil, nil
	}
	results, err := m.judge(oracle.Batch{Mode: mode, Inputs: inputs})
	for i := range results {
		s, code := &symptoms[i], inputs[i].Code()
		inst := model.Decode(code, mode)
		truth := inst.Verdict(code)
		*s = symptom{input: inputs[i], answer: results[i], fault: m.fault(&inputs[i], &inst, &truth, &results[i])}
		if s.fault != noFault {
			s.known = m.known.Find(oracle.Departure(s.fault), shape.Of(&inst))
		}
	}
	return symptoms, err
}

// plainest takes each symptom through some steps. Those that meet on the way go on as one.
func (m *member) plainest(mode oracle.Mode, symptoms []symptom, steps []feature.Step) ([]symptom, error) {
	if len(steps) == 0 {
		return symptoms, nil
	}
	var distinct numbering[symptom]
	numbers := make([]int32, len(symptoms))
	for i, s := range symptoms {
		numbers[i] = distinct.of(s)
	}
	_, err := m.take(mode, steps[0], distinct.values, isSameFault)
	ends := distinct.values
	if err == nil {
		ends, err = m.plainest(mode, distinct.values, steps[1:])
	}
	forms := make([]symptom, len(symptoms))
	for i, n := range numbers {
		forms[i] = ends[n]
	}
	return forms, err
}

// isSameFault reports whether a plainer form shows the fault of a symptom. A wrong length also explains why
// a decoder refuses what it takes for cut off or too long, or accepts what is. A known divergence explains nothing new.
func isSameFault(s, plainer *symptom) bool {
	followsFromLength := s.fault == fault(oracle.Refuses) || s.fault == fault(oracle.Accepts)
	return plainer.known == nil && (plainer.fault == s.fault || plainer.fault == fault(oracle.Missizes) && followsFromLength)
}

// take asks the trials of one step for all the symptoms in one batch, and moves each to the first of its trials that is alike.
func (m *member) take(mode oracle.Mode, step feature.Step, symptoms []symptom, alike func(s, plainer *symptom) bool) (moved []bool, err error) {
	type numberedTrial struct {
		owner, input, control int32
		onlyForLength         bool
	}
	var inputs numbering[oracle.Input]
	var all []numberedTrial
	var trials []feature.Trial
	for i := range symptoms {
		trials = step(trials[:0], &symptoms[i].input, mode)
		for _, t := range trials {
			if t.Input == symptoms[i].input {
				break // The later ones are no plainer.
			}
			if t.Input.Len == 0 {
				continue
			}
			n := inputs.of(t.Input)
			control := n
			if t.Control.Len > 0 {
				control = inputs.of(t.Control)
			}
			all = append(all, numberedTrial{int32(i), n, control, t.OnlyForLength})
		}
	}
	seen, err := m.examine(mode, inputs.values...)
	moved = make([]bool, len(symptoms))
	for _, t := range all {
		s, plainer := &symptoms[t.owner], &seen[t.input]
		counts := !t.onlyForLength || plainer.fault == fault(oracle.Missizes)
		if err == nil && !moved[t.owner] && counts && alike(s, plainer) && alike(s, &seen[t.control]) {
			*s, moved[t.owner] = *plainer, true
		}
	}
	return moved, err
}

// shrink makes witnesses short and tidy, byte by byte. Each keeps its fault, its cause and its part of the padding family.
func (m *member) shrink(mode oracle.Mode, witnesses []symptom) error {
	smaller := func(trials []feature.Trial, input *oracle.Input, _ oracle.Mode) []feature.Trial {
		if input.Len == oracle.MaxLength+1 && model.Decode(input.Code(), mode).Flaw == model.TooLong {
			return trials // With a byte less, a reader could not see that it is too long.
		}
		for _, candidate := range gen.SimplifyInput(*input) {
			trials = append(trials, feature.Trial{Input: candidate})
		}
		return trials
	}
	// The zeros after an instruction may go, although a fault that needs that has a name of its own.
	kindOf := func(s symptom) (cause, model.Family) {
		s.input = feature.Padded(&s.input, mode)
		inst := model.Decode(s.input.Code(), mode)
		return m.causeOf(mode, &s), inst.Family()
	}
	moved, err := m.take(mode, smaller, witnesses, func(s, plainer *symptom) bool {
		if plainer.fault != s.fault {
			return false
		}
		want, family := kindOf(*s)
		got, plainerFamily := kindOf(*plainer)
		return got == want && plainerFamily == family
	})
	if err != nil || !slices.Contains(moved, true) {
		return err
	}
	return m.shrink(mode, witnesses)
}

// A numbering gives each distinct value its index in values.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int32
}

func (n *numbering[T]) of(value T) int32 {
	number, ok := n.numbers[value]
	if !ok {
		if n.numbers == nil {
			n.numbers = map[T]int32{}
		}
		number = int32(len(n.values))
		n.numbers[value] = number
		n.values = append(n.values, value)
	}
	return number
}
