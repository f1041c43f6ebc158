package panel

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A trial is what only a subject has: a record of each case, for baselines.
type trial struct {
	flags      string
	respondent Respondent // or nil

	coverage [3]report.Coverage            // by mode/32
	failed   map[symptomKey][]oracle.Input // which wait for the cause that names their finding
	waiting  int
	absorbed report.Report // the rows of other workers
}

// mostWaiting keeps memory flat: past it, the causes are sought.
const mostWaiting = 1 << 18

// record counts a case. Any status that is an answer will do for one that passed or has a finding.
func (t *trial) record(mode oracle.Mode, input *oracle.Input, status layout.Status, finding string) {
	request, reply := layout.NewDecode(mode, input.Code()), layout.Reply{Status: status}
	t.coverage[mode/32].Count(&request, &reply, finding)
}

// try tallies and records each of a subject's answers to the last batch.
func (m *member) try(p *Panel, batch oracle.Batch) {
	t := m.trial
	for i := range batch.Inputs {
		inst, input, truth, got := &p.insts[i], &batch.Inputs[i], &p.truth[i], &m.results[i]
		switch f := m.fault(inst, truth, got); {
		case f != noFault:
			key := keyOf(f, shape.KeyOf(inst))
			m.symptoms.add(key, group{1, witness{sizeOf(inst, input), *input}})
			t.failed[key], t.waiting = append(t.failed[key], *input), t.waiting+1
		case got.Status == oracle.Abstained && t.respondent != nil:
		case got.Status == oracle.Abstained, truth.Status == oracle.Abstained, truth.Status == oracle.Sized && got.Status == oracle.Refused:
			t.record(batch.Mode, input, layout.Skip, "") // nobody here knows whether that is right
		default:
			t.record(batch.Mode, input, layout.Sized, "")
		}
	}
}

// recordFailures records the cases of a symptom, now that its cause is known.
func (m *member) recordFailures(key symptomKey, c cause) {
	t := m.trial
	id := report.ID(verdicts[c.fault].rule.Name, m.label, c.mode, m.claim(c))
	for i := range t.failed[key] {
		t.record(c.mode, &t.failed[key][i], layout.Sized, id)
	}
	t.waiting -= len(t.failed[key])
	delete(t.failed, key)
}

// rows takes away a subject's row for each mode, once its symptoms are settled.
func (m *member) rows() *report.Report {
	t, own := m.trial, new(report.Report)
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if row := t.coverage[mode/32]; row.Record != nil {
			row.Op = report.Decode
			own.Subjects = append(own.Subjects, report.Subject{Name: m.info.Name, Version: m.info.Version, Mode: mode, Coverage: []report.Coverage{row}})
		}
	}
	own.Join(&t.absorbed)
	t.coverage, t.absorbed = [3]report.Coverage{}, report.Report{}
	return own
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
