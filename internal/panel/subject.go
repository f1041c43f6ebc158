package panel

import (
	"cmp"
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
	m.trial = &trial{flags: flags, ids: map[cause]string{}}
	m.trial.respondent, _ = o.(Respondent)
	p.members, p.hasSubject = append(p.members, m), true
}

// KeepWitnesses makes each finding on a subject show one of the cases as it was asked, and not a plainer form of it.
func (p *Panel) KeepWitnesses() {
	for _, m := range p.members {
		m.keepsWitnesses = m.trial != nil
	}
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
	Cite(f *report.Finding, witness []byte)
	// CiteHistory is Cite for a witness that is right alone, and was given a wrong answer after some other inputs.
	CiteHistory(f *report.Finding, before []oracle.Input, witness []byte, wrong oracle.Result)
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

func (m *member) isRespondent() bool { return m.trial != nil && m.trial.respondent != nil }

// A trial is what only a subject has: a record of each case, for baselines.
type trial struct {
	flags      string
	respondent Respondent // or nil

	coverage [3]report.Coverage // by mode/32
	ids      map[cause]string   // of the findings
	knows    [3]map[string]bool // by mode/32: which of gen.UnpaddedIn it accepts, once that has been asked
	err      error              // with which it broke when it was asked that
}

// knowsUnpadded reports whether an input is an ordinary instruction that toolchains pad with
// prefixes, and the subject accepts it without them. A decoder need not know the instruction at all.
func (m *member) knowsUnpadded(input *oracle.Input, inst *model.Inst) bool {
	unpadded := gen.Unpadded(input.Code(), inst)
	if unpadded == "" {
		return false
	}
	knows := &m.trial.knows[inst.Mode/32]
	if *knows == nil {
		*knows = map[string]bool{}
		batch := oracle.Batch{Mode: inst.Mode, Inputs: gen.UnpaddedIn(inst.Mode)}
		results, err := m.judge(batch)
		m.trial.err = cmp.Or(m.trial.err, err)
		for i, got := range results {
			(*knows)[string(batch.Inputs[i].Code())] = got.Status == oracle.Accepted
		}
	}
	return (*knows)[unpadded]
}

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

// recordFailure records a case, now that its cause is known.
func (m *member) recordFailure(input *oracle.Input, c cause) {
	if m.trial.ids[c] == "" {
		m.trial.ids[c] = report.ID(verdicts[c.fault].rule.Name, m.label, c.mode, m.claim(c))
	}
	m.trial.record(c.mode, input, layout.Sized, m.trial.ids[c])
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
