package panel

import (
	"fmt"
	"strings"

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

// Report adds the oracles and their faults to r.
func (p *Panel) Report(r *report.Report, stance Stance) error {
	r.Oracles, r.Distinct = append(r.Oracles, p.Oracles()...), r.Distinct.Union(p.distinct)
	p.maps.report(p, r)
	if err := p.Settle(); err != nil {
		return err
	}
	for _, m := range p.members {
		if m.trial != nil {
			if err := p.reportSubject(r, m); err != nil {
				return err
			}
			continue
		}
		for c, g := range m.causes {
			witness, err := m.shrink(g.least.Input, c)
			if err != nil {
				return err
			}
			finding, err := p.finding(m, c, g, witness)
			if err != nil {
				return err
			}
			finding.Advisory = !finding.Known && stance.excuses(m, finding.Rule, p.list)
			r.Findings = append(r.Findings, finding)
		}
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
			symptoms, err := m.examine(oracle.Batch{Mode: d.Mode, Inputs: []oracle.Input{oracle.NewInput(d.WitnessBytes())}})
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

func (p *Panel) finding(m *member, c cause, g *group, witness oracle.Input) (report.Finding, error) {
	answers, err := p.Answers(c.mode, witness.Code())
	if err != nil {
		return report.Finding{}, err
	}
	verdict := verdicts[c.fault]
	claim := m.claim(c)
	id := claim
	if c.known != nil {
		id, claim = c.known.ID, c.known.Summary
	}
	f := report.NewFinding(verdict.rule, m.label, c.mode, id, witness.Code(), strings.TrimSpace(m.label+" "+m.info.Version)+" "+claim)
	f.Subject, f.Count, f.Answers, f.Rank = m.info.Name, g.count, answers, fmt.Sprintf("%02d %x", g.least.size, g.least.Code())
	if c.known != nil {
		f.Known, f.KnownAs, f.Reason = true, c.known.ID, c.known.Reason
	}
	face := m.fault(&p.insts[0], &p.truth[0], &m.results[0]) // a known divergence may have several
	if grounds := m.grounds(&p.insts[0], witness.Code(), face); grounds != "" {
		f.Message += grounds
	} else if truth := verdicts[face].byRule; truth != "" {
		if p.hardware != nil && p.hardware.results[0].Status != oracle.Abstained {
			truth = verdicts[face].cpu
		}
		f.Message += "; " + truth
	}
	f.Reproduce = fmt.Sprintf("echo %s | diffrun diff - --mode %d%s", f.Bytes, c.mode, p.Flags)
	return f, nil
}
