package panel

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// AddSubject puts a user's decoder or emulator on trial. Each of its faults
// fails the run, whatever the stance and the known list. The other decoders
// then only testify beside it. Flags name it in a command, as in " --emulator=env".
func (p *Panel) AddSubject(o oracle.Oracle, flags string) {
	m := newMember(o, nil)
	m.trial = &trial{flags: flags, failed: map[symptomKey][]oracle.Input{}}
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

// A trial is what only a subject has: a record of each case, for baselines.
type trial struct {
	flags      string
	respondent Respondent // or nil

	coverage [3]report.Coverage            // by mode/32
	failed   map[symptomKey][]oracle.Input // which wait for the cause that names their finding
	waiting  int
}

// mostWaiting keeps memory flat: past it, the causes are sought.
const mostWaiting = 1 << 18

// record counts a case. Any status that is an answer will do for one that passed or has a finding.
func (t *trial) record(mode oracle.Mode, input *oracle.Input, status layout.Status, finding string) {
	request, reply := layout.NewDecode(mode, input.Code()), layout.Reply{Status: status}
	t.coverage[mode/32].Count(&request, &reply, finding)
}

// recordFaultless counts a case in which no fault was found.
func (t *trial) recordFaultless(mode oracle.Mode, input *oracle.Input, truth, got oracle.Status) {
	switch {
	case got == oracle.Abstained && t.respondent != nil:
	case got == oracle.Abstained, truth == oracle.Abstained, truth == oracle.Sized && got == oracle.Refused:
		t.record(mode, input, layout.Skip, "") // nobody here knows whether that is right
	default:
		t.record(mode, input, layout.Sized, "")
	}
}

// recordFailures records the cases of a symptom, now that its cause is known.
func (m *member) recordFailures(key symptomKey, c cause) {
	cases := m.trial.failed[key]
	delete(m.trial.failed, key)
	id := report.ID(verdicts[c.fault].rule.Name, m.label, c.mode, m.claim(c))
	for i := range cases {
		m.trial.record(c.mode, &cases[i], layout.Sized, id)
	}
	m.trial.waiting -= len(cases)
}

// isFairReading reports an answer that departs from the model only in how it reads the words of the protocol.
func isFairReading(inst *model.Inst, got *oracle.Result) bool {
	switch {
	case inst.Status != oracle.Accepted:
		return false
	case got.Status == oracle.Refused: // UD2 is there to fault as an invalid opcode
		return inst.Is(1, 0x0b)
	case got.Length != inst.Length || got.Effect != 0:
		return false
	case got.Class == oracle.Nop: // a jump to the next instruction changes nothing
		return inst.Effect&^oracle.Varies == oracle.Jumps && inst.Disp == 0
	}
	return got.Class == oracle.Other && inst.Class == oracle.Hint && inst.Opcode == 0x90 // PAUSE is there for its effect on time
}
