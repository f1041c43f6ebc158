package panel

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A symptom is a fault on a shape.
type symptom struct {
	shape.Shape
	fault fault
}

// A symptomKey is a symptom in one word, which a map takes quickly: the key of its shape, and 4 bits of fault.
type symptomKey uint64

// A cause is what the symptoms of one finding share.
type cause struct {
	mode  oracle.Mode
	fault fault
	known *known.Divergence
	what  string // the encodings, as in "the register forms of 0F 1F"; "" if known
}

// mostTraits is how many features of the prefixes a cause may name.
const mostTraits = 2

// settle folds the tally of symptoms into the tally of causes.
func (m *member) settle() error {
	defer clear(m.symptoms)
	keys := slices.Collect(maps.Keys(m.symptoms))
	symptoms := make([]symptom, len(keys))
	for i, key := range keys {
		symptoms[i] = symptom{shape.Key(key >> 4).Shape(), fault(key & 0x0f)}
	}
	causes, err := m.diagnose(symptoms)
	for i, c := range causes {
		g := m.symptoms[keys[i]]
		if m.causes.add(c, g.count, g.size, &g.least); m.trial != nil {
			m.recordFailures(keys[i], c)
		}
	}
	return err
}

// diagnose finds the cause of each symptom that has a fault, by experiment: it asks the oracle
// about the bare instruction, then with each feature of the prefixes, then with
// each pair, until the fault is back. The answer depends on the symptom alone.
func (m *member) diagnose(symptoms []symptom) ([]cause, error) {
	causes := make([]cause, len(symptoms))
	var open []int
	for i, sym := range symptoms {
		if d := m.known.Find(oracle.Departure(sym.fault), sym.Shape); d != nil {
			causes[i] = cause{mode: sym.Mode, fault: fault(d.Departures[0]), known: d}
		} else if causes[i] = (cause{mode: sym.Mode, fault: sym.fault, what: evidentCause(sym)}); causes[i].what == "" && sym.fault != noFault {
			causes[i].what, open = "some encodings of "+familyName(sym.Shape), append(open, i)
		}
	}
	for size := range mostTraits + 1 {
		probes := map[shape.Shape]fault{}
		for _, i := range open {
			for _, probe := range symptoms[i].Keeping(size) {
				probes[probe] = noFault
			}
		}
		if err := m.probe(probes); err != nil {
			return nil, err
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			for _, probe := range symptoms[i].Keeping(size) {
				if probes[probe] == symptoms[i].fault {
					causes[i].what = provenCause(probe)
					return true
				}
			}
			return false
		})
	}
	return causes, nil
}

// probe records the fault on the plainest encoding of each shape.
func (m *member) probe(probes map[shape.Shape]fault) error {
	byMode := map[oracle.Mode][]shape.Shape{}
	for probe := range probes {
		byMode[probe.Mode] = append(byMode[probe.Mode], probe)
	}
	for mode, shapes := range byMode {
		inputs := make([]oracle.Input, len(shapes))
		for i, probe := range shapes {
			inputs[i] = probe.Instance()
		}
		symptoms, err := m.examine(mode, inputs...)
		for i, sym := range symptoms {
			probes[shapes[i]] = sym.fault
		}
		if err == nil && m.trial != nil {
			err = m.probeFurther(mode, shapes, probes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// probeFurther probes again where a prefix showed nothing on the plainest encoding. A subject may
// mishandle it only with some addresses, or only on a filler. A fault counts if it goes with the prefix.
func (m *member) probeFurther(mode oracle.Mode, shapes []shape.Shape, probes map[shape.Shape]fault) error {
	var inputs []oracle.Input
	var owners []shape.Shape // of each pair of inputs
	for _, s := range shapes {
		if probes[s] != noFault || s.Traits == 0 {
			continue
		}
		for _, operand := range operandsFor(s) {
			with, without := withOperand(s, operand), withOperand(s.Keeping(0)[0], operand)
			inputs, owners = append(inputs, with, without), append(owners, s)
			if s.Traits&shape.Traits(model.StaleREX) != 0 { // one that heeds a stale REX.B goes wrong only in its effects
				with.Bytes[0] = 0x41
				inputs, owners = append(inputs, with, without), append(owners, s)
			}
		}
	}
	symptoms, err := m.examine(mode, inputs...)
	for i := range len(symptoms) / 2 {
		if with, without := symptoms[2*i].fault, symptoms[2*i+1].fault; probes[owners[i]] == noFault && with != without {
			probes[owners[i]] = with
		}
	}
	return err
}

// operandsFor lists a shape's own ModRM, and for one prefix on a NOP or filler those that name another kind of operand.
func operandsFor(s shape.Shape) []byte {
	self := s.ModRM | s.ModRM>>3&7
	switch family := s.Family(); {
	case bits.OnesCount(uint(s.Traits&^shape.Traits(model.StaleREX))) > 1, s.Opcode == 0xbb, family != model.LongNop && family != model.LoadAddress && family != model.Move:
		return []byte{s.ModRM}
	case s.ModRM >= 0xc0:
		return []byte{s.ModRM, self}
	}
	return []byte{s.ModRM, self | 0x40, s.ModRM | 0x80, s.ModRM | 4, s.ModRM | 5, s.ModRM | 6}
}

func withOperand(s shape.Shape, modrm byte) oracle.Input {
	s.ModRM = modrm
	return s.Instance()
}

// examine holds this one oracle against the model, without tallying.
func (m *member) examine(mode oracle.Mode, inputs ...oracle.Input) ([]symptom, error) {
	results, err := m.judge(oracle.Batch{Mode: mode, Inputs: inputs})
	if err != nil {
		return nil, err
	}
	symptoms := make([]symptom, len(results))
	for i, got := range results {
		inst := model.Decode(inputs[i].Code(), mode)
		symptoms[i] = symptom{shape.Of(&inst), m.fault(&inst, &inst.Result, &got)}
	}
	return symptoms, nil
}

// evidentCause names a cause that needs no experiment, or is "".
func evidentCause(s symptom) string {
	switch {
	case s.fault == fault(oracle.HidesEffect) && s.HintName() != "":
		return s.HintName()
	case s.Flaw == model.IllegalREX2:
		return "a REX2 where APX allows none"
	case s.Flaw == model.CutOff:
		return "a cut-off instruction"
	case s.Flaw == model.TooLong:
		return "an instruction over 15 bytes"
	case s.Flaw == model.IllegalLock && s.Family() == model.LongNop:
		return "LOCK on 0F 1F"
	case s.Flaw == model.IllegalLock:
		return "LOCK on padding other than 0F 1F"
	case s.Flaw == model.NoAddress:
		return "LEA of a register"
	case s.Encoding != model.Legacy:
		return s.Encoding.String() + " instructions"
	}
	return ""
}

// provenCause names the encodings that share the fault of a probe.
func provenCause(probe shape.Shape) string {
	family := probe.Family()
	switch {
	case probe.Traits&shape.Traits(model.StaleREX) != 0:
		return "a REX before another prefix" // mishandled before the opcode is read
	case family == model.HintSpace:
		return "some encodings of " + familyName(probe) // decoders know a scatter of them
	case probe.Traits != 0:
		return fmt.Sprintf("%s with %s", familyName(probe), probe.Traits)
	case family == model.Outside:
		return fmt.Sprintf("opcode % X", probe.AppendOpcode(nil))
	case family != model.LongNop:
		return familyName(probe)
	case probe.ModRM >= 0xc0:
		return "register forms of " + familyName(probe)
	}
	return "memory forms of " + familyName(probe)
}

func familyName(s shape.Shape) string {
	return [...]string{
		model.Outside: "other instructions", model.OneByteNop: "90", model.LongNop: "0F 1F",
		model.HintSpace: "hints (0F 0D, 0F 18..1E)", model.LoadAddress: "LEA", model.Move: "MOV and XCHG",
		model.Traps: "traps", model.DirectJump: "jumps",
	}[s.Family()]
}

// shrink finds the smallest input that it can with the same fault and cause, in the same part of the family.
func (m *member) shrink(input oracle.Input, want cause) ([]byte, error) {
	start, err := m.examine(want.mode, input)
	if err != nil {
		return nil, err
	}
	input, err = gen.Shrink(input, gen.SimplifyInput, func(smaller []oracle.Input) (int, error) {
		symptoms, err := m.examine(want.mode, smaller...)
		for i, sym := range symptoms {
			if sym.fault != start[0].fault || sym.Family() != start[0].Family() {
				symptoms[i].fault = noFault
			}
		}
		causes, diagnoseErr := m.diagnose(symptoms)
		return slices.Index(causes, want), cmp.Or(err, diagnoseErr)
	})
	return input.Code(), err
}
