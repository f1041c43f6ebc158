package panel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A symptom is a fault on a shape.
type symptom struct {
	fault fault
	shape.Shape
}

// A symptomKey is a symptom in one word, which a map takes quickly.
type symptomKey uint64

func keyOf(f fault, s shape.Key) symptomKey { return symptomKey(s)<<4 | symptomKey(f) }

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
		symptoms[i] = symptom{fault(key & 0x0f), shape.Key(key >> 4).Shape()}
	}
	causes, err := m.diagnose(symptoms)
	for i, c := range causes {
		if m.causes.add(c, *m.symptoms[keys[i]]); m.trial != nil {
			m.recordFailures(keys[i], c)
		}
	}
	return err
}

// diagnose finds the cause of each symptom by experiment: it asks the oracle
// about the bare instruction, then with each feature of the prefixes, then with
// each pair, until the fault is back. The answer depends on the symptom alone.
func (m *member) diagnose(symptoms []symptom) ([]cause, error) {
	causes := make([]cause, len(symptoms))
	var open []int
	for i, sym := range symptoms {
		if d := m.known.Find(oracle.Departure(sym.fault), sym.Shape); d != nil {
			causes[i] = cause{mode: sym.Mode, fault: fault(d.Departures[0]), known: d}
			continue
		}
		causes[i] = cause{mode: sym.Mode, fault: sym.fault}
		if causes[i].what = evidentCause(sym); causes[i].what == "" {
			open = append(open, i)
		}
	}
	for size := 0; size <= mostTraits && len(open) > 0; size++ {
		probes := map[shape.Shape]fault{}
		for _, i := range open {
			for _, traits := range symptoms[i].Traits.Subsets(size) {
				probes[symptoms[i].with(traits)] = noFault
			}
		}
		if err := m.probe(probes); err != nil {
			return nil, err
		}
		unexplained := open[:0]
		for _, i := range open {
			for _, traits := range symptoms[i].Traits.Subsets(size) {
				if probe := symptoms[i].with(traits); probes[probe] == symptoms[i].fault {
					causes[i].what = provenCause(probe)
					break
				}
			}
			if causes[i].what == "" {
				unexplained = append(unexplained, i)
			}
		}
		open = unexplained
	}
	for _, i := range open {
		causes[i].what = "some encodings of " + familyName(symptoms[i].Shape)
	}
	return causes, nil
}

func (sym symptom) with(traits shape.Traits) shape.Shape {
	sym.Traits = traits
	return sym.Shape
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
		symptoms, err := m.examine(oracle.Batch{Mode: mode, Inputs: inputs})
		if err != nil {
			return err
		}
		for i, probe := range shapes {
			probes[probe] = symptoms[i].fault
		}
		if m.trial != nil {
			if err := m.probeFurther(mode, shapes, probes); err != nil {
				return err
			}
		}
	}
	return nil
}

// examine holds this one oracle against the model, without tallying.
func (m *member) examine(batch oracle.Batch) ([]symptom, error) {
	results := make([]oracle.Result, len(batch.Inputs))
	if err := m.judge(batch, results); err != nil {
		return nil, err
	}
	symptoms := make([]symptom, len(results))
	for i, got := range results {
		inst := model.Decode(batch.Inputs[i].Code(), batch.Mode)
		symptoms[i] = symptom{m.fault(&inst, &inst.Result, &got), shape.Of(&inst)}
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
func (m *member) shrink(input oracle.Input, want cause) (oracle.Input, error) {
	start, err := m.examine(oracle.Batch{Mode: want.mode, Inputs: []oracle.Input{input}})
	if err != nil {
		return input, err
	}
	return gen.Shrink(input, gen.SimplifyInput, func(smaller []oracle.Input) (int, error) {
		symptoms, err := m.examine(oracle.Batch{Mode: want.mode, Inputs: smaller})
		var alike []symptom
		var indexes []int
		for i, sym := range symptoms {
			if sym.fault == start[0].fault && sym.fault != noFault && sym.Family() == start[0].Family() {
				alike, indexes = append(alike, sym), append(indexes, i)
			}
		}
		causes, diagnoseErr := m.diagnose(alike)
		if best := slices.Index(causes, want); best >= 0 {
			return indexes[best], diagnoseErr
		}
		return -1, cmp.Or(err, diagnoseErr)
	})
}
