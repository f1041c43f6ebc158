package panel

import (
	"github.com/nopdiff/nopdiff/internal/panel/feature"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A sweep has millions of failures, and experiments on each would take longer than the sweep.
// Nearly all are known divergences, or on opcodes that a decoder lacks. These are counted by their shape.

// A shapeKey is a fault on a shape in one word, which a map takes quickly: the key of the shape, and 4 bits of fault.
type shapeKey uint64

// mostShapes keeps memory flat.
const mostShapes = 24_000

// countIfKnown counts failure i of the last batch if a known divergence covers it. The list is searched once a shape.
func (m *member) countIfKnown(i int, input *oracle.Input, inst *model.Inst, weight int64) bool {
	if len(m.known) == 0 {
		return false
	}
	key := shapeKey(shape.KeyOf(inst))<<4 | shapeKey(m.faults[i])
	g, searched := m.excused[key]
	grade := gradeOf(inst, input)
	switch {
	case searched && g == nil:
		return false
	case searched && !g.comesAfter(grade, input):
		g.count += weight
		return true
	case len(m.excused) > mostShapes:
		clear(m.excused)
	}
	s := symptom{*input, m.results[i], m.faults[i], m.known.Find(oracle.Departure(m.faults[i]), shape.Of(inst))}
	if s.known != nil {
		g = m.causes.add(m.causeOf(inst.Mode, &s), group{count: weight, grade: grade, least: s})
	}
	m.excused[key] = g
	return g != nil
}

// bareKey is the same for failures of which [feature.Bare] makes the same. It is 0 where the shape does not tell.
func bareKey(inst *model.Inst, f fault) shapeKey {
	if inst.Flaw != model.Sound || inst.Encoding != model.Legacy || inst.Prefixes&model.REX2 != 0 {
		return 0
	}
	return shapeKey(shape.KeyOf(inst).WithoutTraits())<<4 | shapeKey(f)
}

// countIfOnBare counts a failure if the experiments are known to lead to its bare opcode, which has been counted before.
func (m *member) countIfOnBare(inst *model.Inst, f fault, weight int64) bool {
	g := m.onBare[bareKey(inst, f)]
	if g != nil {
		g.count += weight
	}
	return g != nil
}

// learnBare notes which of some failures, whose causes have been counted, show on the bare opcode.
func (m *member) learnBare(mode oracle.Mode, symptoms []symptom, causes []cause) error {
	var keys []shapeKey
	var firsts []symptom
	for i, s := range symptoms {
		inst := model.Decode(s.input.Code(), mode)
		key := bareKey(&inst, s.fault)
		if _, seen := m.onBare[key]; !seen && key != 0 && inst.Prefixes != 0 {
			m.onBare[key] = m.causes[causes[i]]
			keys, firsts = append(keys, key), append(firsts, s)
		}
	}
	moved, err := m.take(mode, feature.Bare, firsts, isSameFault)
	for i, key := range keys {
		if !moved[i] {
			m.onBare[key] = nil
		}
	}
	return err
}
