package panel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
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

// Report adds the oracles, the subjects and their faults to r.
func (p *Panel) Report(r *report.Report, stance Stance) error {
	err := p.Settle()
	r.Join(p.counts(), &p.absorbed)
	for i := 0; err == nil && i < len(p.members); i++ {
		err = p.reportMember(r, p.members[i], stance)
	}
	return err
}

func (p *Panel) reportMember(r *report.Report, m *member, stance Stance) error {
	if m.trial != nil && m.trial.respondent != nil {
		own, err := m.trial.respondent.Drain()
		if err != nil {
			return err
		}
		r.Join(own)
	}
	emitted, err := m.emittedCauses()
	if err != nil {
		return err
	}
	for c, g := range m.causes {
		var witness gen.Emitted // the commonest that real toolchains emit, or else the smallest of any
		if i := slices.Index(emitted[c.mode], c); i >= 0 {
			witness = gen.EmittedIn(c.mode)[i]
		} else if witness.Code, err = m.shrink(g.least, c); err != nil {
			return err
		}
		f, err := p.finding(m, c, g, witness.Code)
		if err != nil {
			return err
		}
		f.EmittedBy, f.Advisory = witness.By, !f.Known && stance.excuses(m, f.Rule, p.list)
		r.Findings = append(r.Findings, f)
	}
	return nil
}

// ReportStale adds to r the known divergences whose witness a decoder now gets right.
func (p *Panel) ReportStale(r *report.Report) error {
	for _, m := range p.members {
		for _, d := range m.known {
			if p.testifies(m) {
				break
			}
			symptoms, err := m.examine(d.Mode, oracle.NewInput(d.WitnessBytes()))
			if err != nil {
				return err
			}
			if symptoms[0].fault != fault(d.Departures[0]) && !m.broken {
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
	conflicts:            {rules.ModelAgreesWithCPU, "and the model differ on %s", "", ""},
	falseYes:             {rules.ReferenceIsNop, "is true for %s", "", ""},
	falseNo:              {rules.ReferenceIsNop, "is false for %s", "", ""},
}

// claim says what a member does wrong, and so names the finding.
func (m *member) claim(c cause) string {
	if m.trial != nil && c.fault == fault(oracle.InventsEffect) { // not only on 90
		return "gives an effect to " + c.what
	}
	return fmt.Sprintf(verdicts[c.fault].claim, c.what)
}

func (p *Panel) finding(m *member, c cause, g *group, witness []byte) (report.Finding, error) {
	answers, err := p.Answers(c.mode, witness)
	if err != nil {
		return report.Finding{}, err
	}
	claim := m.claim(c)
	id := claim
	if c.known != nil {
		id, claim = c.known.ID, c.known.Summary
	}
	message := strings.TrimSpace(m.label+" "+m.info.Version) + " " + claim + p.grounds(m, witness)
	f := report.NewFinding(verdicts[c.fault].rule, m.label, c.mode, id, witness, message)
	f.Subject, f.Count, f.Answers, f.Rank = m.info.Name, g.count, answers, fmt.Sprintf("%02d %x", g.size, g.least.Code())
	f.Reproduce = fmt.Sprintf("echo %s | diffrun diff - --mode %d%s", f.Bytes, c.mode, p.Flags)
	if c.known != nil {
		f.Known, f.KnownAs, f.Reason = true, c.known.ID, c.known.Reason
	}
	if m.trial != nil {
		m.cite(&f, witness, p.truth[0])
	}
	return f, nil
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
