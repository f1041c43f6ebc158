package panel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Oracles lists the members that judge. Without a subject, that is the order of their answers.
func (p *Panel) Oracles() (oracles []report.Oracle) {
	for _, m := range p.members {
		if !m.predicate && m.trial == nil && (!p.SparesWitnesses || !p.testifies(m)) {
			used := report.Oracle{Name: m.info.Name, Version: m.info.Version, Judged: m.judged}
			if m.label != m.info.Name {
				used.Label = m.label
			}
			oracles = append(oracles, used)
		}
	}
	return oracles
}

// counts is the panel's report without its findings. Its symptoms must be settled.
func (p *Panel) counts() *report.Report {
	r := &report.Report{Oracles: p.Oracles(), Distinct: p.distinct}
	for _, m := range p.members {
		for _, mode := range modes {
			if rows := m.maps.drawn(mode); len(rows) > 0 {
				r.Maps = append(r.Maps, report.Map{Oracle: m.label, Mode: mode, Rows: rows})
			}
			if m.trial != nil && m.trial.coverage[mode/32].Record != nil {
				row := m.trial.coverage[mode/32]
				row.Op = report.Decode
				r.Subjects = append(r.Subjects, report.Subject{Name: m.info.Name, Version: m.info.Version, Mode: mode, Coverage: []report.Coverage{row}})
			}
		}
	}
	return r
}

// Report adds the oracles, the subjects and their faults to r. An oracle that breaks meanwhile loses no finding.
func (p *Panel) Report(r *report.Report, stance Stance) error {
	errs := []error{p.Settle()}
	r.Join(p.counts(), &p.absorbed)
	for _, m := range p.members {
		for _, mode := range modes {
			errs = append(errs, p.reportFaults(r, m, mode, stance))
		}
		if m.isRespondent() {
			own, err := m.trial.respondent.Drain()
			if err == nil {
				r.Join(own)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (p *Panel) reportFaults(r *report.Report, m *member, mode oracle.Mode, stance Stance) error {
	witnesses, err := m.witnesses(mode)
	for c, witness := range witnesses {
		f, findingErr := p.finding(m, c, witness)
		f.Advisory = !f.Known && stance.excuses(m, f.Rule, p.list)
		r.Findings = append(r.Findings, f)
		err = cmp.Or(err, findingErr)
	}
	return err
}

// witnesses picks what shows each cause of a mode: the commonest that real toolchains emit, or else the smallest of any.
func (m *member) witnesses(mode oracle.Mode) (map[cause]symptom, error) {
	witnesses := map[cause]symptom{}
	var open []cause
	traced := m.tracedRules(mode)
	for c, g := range m.causes {
		// Failures that were left untraced most likely have a cause that is known, and are no case for another finding.
		if c.mode != mode || c.what == untraced && traced[verdicts[c.fault].rule] {
			continue
		}
		witnesses[c] = g.least
		if !m.keepsWitnesses && c.what != afterEarlierRequests && c.what != untraced {
			open = append(open, c)
		}
	}
	if open == nil {
		return witnesses, nil
	}
	// The order is fixed for the sake of a decoder whose answers depend on it.
	slices.SortFunc(open, func(a, b cause) int { return cmp.Compare(m.causes[a].rank(), m.causes[b].rank()) })
	small := make([]symptom, len(open))
	for i, c := range open {
		small[i] = witnesses[c]
	}
	err := m.shrink(mode, small)
	emitted, emittedErr := m.emittedWitnesses(mode)
	for i, c := range open {
		witnesses[c] = cmp.Or(emitted[c], small[i])
	}
	return witnesses, cmp.Or(err, emittedErr)
}

// emittedWitnesses gives, for each cause that a subject shows on what real toolchains emit, the commonest such instruction.
func (m *member) emittedWitnesses(mode oracle.Mode) (map[cause]symptom, error) {
	if m.trial == nil {
		return nil, nil
	}
	var inputs []oracle.Input
	for _, form := range gen.EmittedIn(mode) {
		inputs = append(inputs, oracle.NewInput(form.Code), oracle.NewInput(form.Code))
		if form.Unpadded != nil {
			inputs[len(inputs)-1] = oracle.NewInput(form.Unpadded)
		}
	}
	seen, err := m.examine(mode, inputs...)
	var symptoms []symptom
	for pair := range slices.Chunk(seen, 2) {
		// A fault on an ordinary instruction is not one on padding, even if it stays when the instruction is padded.
		padded, unpadded := pair[0], pair[1]
		isOwnFinding := m.isRespondent() && padded.fault == fault(oracle.Crashes)
		if padded.fault != noFault && !isOwnFinding && (unpadded.input == padded.input || unpadded.fault == noFault) {
			symptoms = append(symptoms, padded)
		}
	}
	causes, _, diagnoseErr := m.diagnose(mode, symptoms)
	if m.broken {
		return nil, cmp.Or(err, diagnoseErr)
	}
	witnesses := map[cause]symptom{}
	for i, c := range slices.Backward(causes) {
		witnesses[c] = symptoms[i]
	}
	return witnesses, cmp.Or(err, diagnoseErr)
}

// ReportStale adds to r the known divergences whose witness a decoder now gets right.
func (p *Panel) ReportStale(r *report.Report) error {
	for _, m := range p.members {
		for _, d := range m.known {
			if p.testifies(m) {
				break
			}
			input := oracle.NewInput(d.WitnessBytes())
			answers, err := m.judge(oracle.Batch{Mode: d.Mode, Inputs: []oracle.Input{input}})
			if err != nil {
				return err
			}
			// A witness may have an operand that its opcode does not take, so the model's length is used even then.
			inst := model.Decode(input.Code(), d.Mode)
			if m.fault(&input, &inst, &inst.Result, &answers[0]) != fault(d.Departures[0]) && !m.broken {
				r.Stale = append(r.Stale, report.Stale{ID: d.ID, Oracle: m.label, Version: m.info.Version})
			}
		}
	}
	return nil
}

var verdicts = [faultKinds]struct {
	rule        *rules.Rule
	claim       string // about the cause
	cpu, byRule string // the truth, where the CPU saw it and where it did not
}{
	oracle.Refuses:       {rules.SameBoundaries, "refuses %s", "the CPU runs it", "by the model it runs"},
	oracle.Accepts:       {rules.SameBoundaries, "accepts %s", "the CPU faults", "by the model it faults"},
	oracle.Missizes:      {rules.SameBoundaries, "gives the wrong length for %s", "the CPU differs", "the model differs"},
	oracle.HidesEffect:   {rules.SameMeaning, "calls %s harmless", "the CPU changes registers", "by the model it has an effect"},
	oracle.InventsEffect: {rules.SameMeaning, "calls %s an exchange", "the CPU changes nothing", "by the model it changes nothing"},
	oracle.Crashes:       {rules.DecoderCrash, "crashes or hangs on %s", "", ""},
	oracle.Misplaces:     {rules.SameBoundaries, "reports the wrong address for the fault on %s", "the CPU reports the first byte", "a CPU reports the first byte"},
	conflicts:            {rules.ModelAgreesWithCPU, "and the model differ on %s", "", ""},
	falseYes:             {rules.ReferenceIsNop, "is true for %s", "", ""},
	falseNo:              {rules.ReferenceIsNop, "is false for %s", "", ""},
}

// claim says what a member does wrong, and so names the finding.
func (m *member) claim(c cause) string {
	switch {
	case c.what == afterEarlierRequests && c.fault.isAboutMeaning():
		return "gives a meaning that depends on what it was asked before"
	case c.what == afterEarlierRequests:
		return "gives a length or a refusal that depends on what it was asked before"
	case m.trial != nil && c.fault == fault(oracle.InventsEffect): // not only on 90
		return "gives an effect to " + c.what
	}
	return fmt.Sprintf(verdicts[c.fault].claim, c.what)
}

func (p *Panel) finding(m *member, c cause, witness symptom) (report.Finding, error) {
	g := m.causes[c]
	rightAlone, err := p.show(m, c.mode, &witness)
	if rightAlone && witness != g.least { // What else was asked has misled the shrinking.
		witness = g.least
		rightAlone, err = p.show(m, c.mode, &witness)
	}
	code, claim := witness.input.Code(), m.claim(c)
	id := claim
	if c.known != nil {
		id, claim = c.known.ID, c.known.Summary
	}
	message := strings.TrimSpace(m.label+" "+m.info.Version) + " " + claim
	if c.what != afterEarlierRequests {
		message += p.grounds(m, code)
	}
	f := report.NewFinding(verdicts[c.fault].rule, m.label, c.mode, id, code, message)
	f.Subject, f.Count, f.Rank = m.info.Name, g.count, g.rank()
	f.Unshrunk = c.what == untraced // Any other witness has been made plain, even if zeros still follow it.
	f.Answers = p.AppendAnswers(nil, 0)
	p.AddWords(f.Answers, c.mode, code)
	f.Reproduce = fmt.Sprintf("echo %s | diffrun diff - --mode %d%s", f.Bytes, c.mode, p.Flags)
	if c.known != nil {
		f.Known, f.KnownAs, f.Reason = true, c.known.ID, c.known.Reason
	}
	if m.trial == nil {
		return f, err
	}
	f.Reproduce += m.trial.flags
	f.EmittedBy = gen.EmittedBy(c.mode, string(code))
	if d, ok := m.oracle.(Demonstrator); ok && !m.broken {
		f.Demo = d.Demonstrate(c.mode, code, p.truth[0])
	}
	if m.isRespondent() && (rightAlone || m.broken && c.what == afterEarlierRequests) {
		m.trial.respondent.CiteHistory(&f, g.before, code, witness.answer)
	} else if m.isRespondent() {
		m.trial.respondent.Cite(&f, code)
	}
	return f, err
}

// show makes a witness the last batch, with the member's wrong answer even if it no longer gives that.
func (p *Panel) show(m *member, mode oracle.Mode, witness *symptom) (rightAlone bool, err error) {
	batch := oracle.Batch{Mode: mode, Inputs: []oracle.Input{witness.input}}
	for {
		// Each oracle that fails here abstains from then on, so this ends.
		_, askErr := p.Ask(batch)
		if askErr == nil {
			break
		}
		err = errors.Join(err, askErr)
	}
	rightAlone = m.faults[0] == noFault && !m.broken
	m.results[0], m.faults[0] = witness.answer, witness.fault
	return rightAlone, err
}

// grounds says on what a member's fault on a witness rests. That was the last batch.
func (p *Panel) grounds(m *member, witness []byte) string {
	inst, f := &p.insts[0], m.faults[0] // a known divergence may have faults other than its cause's
	var records string
	for _, r := range inst.Records() {
		if r.Covers(m.vendor) {
			records += fmt.Sprintf("; on %s it %s (%s)", r.CPUs, r.Does, r.Source)
		}
	}
	switch {
	case f == conflicts:
		return fmt.Sprintf("; here it %s%s. Please send this finding to nopdiff's maintainers", m.oracle.Describe(inst.Mode, witness), records)
	case f == fault(oracle.HidesEffect) && inst.Class == oracle.Hint:
		return "; it knows the extension, in which that is no NOP"
	case inst.NeedsAPX() && inst.Status == oracle.Accepted:
		return "; by the model it " + inst.Describe()
	case records != "" || verdicts[f].cpu == "":
		return records
	case p.hardware != nil && p.hardware.results[0].Status != oracle.Abstained:
		return "; " + verdicts[f].cpu
	}
	return "; " + verdicts[f].byRule
}
