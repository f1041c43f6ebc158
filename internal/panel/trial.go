package panel

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A trial is what only a subject has: a record of each case, for baselines.
type trial struct {
	flags      string
	respondent Respondent // or nil

	coverage [3]report.Coverage // by mode/32
	waiting  int                // failed cases, which are recorded once their cause is known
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
func (m *member) recordFailures(cases []oracle.Input, c cause) {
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
