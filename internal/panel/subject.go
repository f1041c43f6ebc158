package panel

import (
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// AddSubject puts a user's decoder or emulator on trial. Each of its faults
// fails the run, whatever the stance and the known list. The other decoders
// then only testify beside it. Flags name it in a command, as in " --emulator=env".
func (p *Panel) AddSubject(o oracle.Oracle, flags string) {
	m := newMember(o, nil)
	m.trial = &trial{flags: flags}
	m.trial.respondent, _ = o.(Respondent)
	p.members, p.hasSubject = append(p.members, m), true
}

// A Demonstrator is a subject that can show its fault on some code without nopdiff.
type Demonstrator interface {
	Demonstrate(mode oracle.Mode, code []byte, truth oracle.Result) *report.Demo
}

// A Respondent is a subject that is asked through the protocol. It keeps its own count of the cases to which it gives no answer.
type Respondent interface {
	// Respond is Judge for cases. Judge is for the experiments on them.
	Respond(batch oracle.Batch, out []oracle.Result) error
	// Cite gives a finding its request, and the command that repeats it.
	Cite(f *report.Finding, witness []byte, rightAlone bool)
	// Drain returns its own count, and starts anew.
	Drain() (*report.Report, error)
}

// testifies reports whether a member's faults are of no concern.
func (p *Panel) testifies(m *member) bool {
	return p.hasSubject && m.trial == nil && m.info.Role == oracle.Decoder && !m.predicate
}

// askHardwareInDoubt asks the CPU about the inputs that some subject answered, unless it and the
// model agree that they fault. Faults are most of the CPU's time, and a sweep without a subject tries them.
func (p *Panel) askHardwareInDoubt(batch oracle.Batch) error {
	subjects := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.trial == nil })
	doubted, indexes := oracle.Batch{Mode: batch.Mode, Inputs: make([]oracle.Input, 0, len(batch.Inputs))}, make([]int, 0, len(batch.Inputs))
	for i := range batch.Inputs {
		if slices.ContainsFunc(subjects, func(m *member) bool {
			status := m.results[i].Status
			return status != oracle.Abstained && (status != oracle.Refused || p.truth[i].Status != oracle.Refused)
		}) {
			doubted.Inputs, indexes = append(doubted.Inputs, batch.Inputs[i]), append(indexes, i)
		}
	}
	seen, err := p.hardware.judge(doubted)
	for n, i := range indexes {
		p.hardware.results[i] = seen[n]
	}
	return err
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

// emittedCauses diagnoses a subject on each of [gen.EmittedIn], in the modes in which it has any fault.
func (m *member) emittedCauses() (map[oracle.Mode][]cause, error) {
	causes := map[oracle.Mode][]cause{}
	for c := range m.causes {
		if m.trial == nil || causes[c.mode] != nil {
			continue
		}
		symptoms, err := m.examine(c.mode, gen.DecodingsIn(c.mode, true)...)
		if err == nil {
			causes[c.mode], err = m.diagnose(symptoms)
		}
		if err != nil {
			return nil, err
		}
	}
	return causes, nil
}

// cite adds to a subject's finding how to repeat it. The witness was the last batch.
func (m *member) cite(f *report.Finding, witness []byte, truth oracle.Result) {
	f.Reproduce += m.trial.flags
	if d, ok := m.oracle.(Demonstrator); ok {
		f.Demo = d.Demonstrate(f.Mode, witness, truth)
	}
	if m.trial.respondent != nil {
		m.trial.respondent.Cite(f, witness, m.results[0].Status != oracle.Abstained && m.faults[0] == noFault)
	}
}
