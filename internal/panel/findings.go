package panel

import (
	"encoding/hex"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// Report adds the oracles and their faults to r. With advisory, a decoder's
// fault does not fail the run; the model against the CPU always does.
func (p *Panel) Report(r *report.Report, advisory bool) error {
	for _, s := range p.seats {
		if !s.predicate {
			used := report.Oracle{Name: s.info.Name, Version: s.info.Version, Judged: s.judged}
			if s.label != s.info.Name {
				used.Label = s.label
			}
			r.Oracles = append(r.Oracles, used)
		}
	}
	p.maps.report(p, r)
	if err := p.settle(); err != nil {
		return err
	}
	for _, s := range p.seats {
		for c, g := range s.causes {
			finding, err := p.finding(s, c, g)
			if err != nil {
				return err
			}
			finding.Advisory = advisory && !finding.Known && BlamesDecoder(finding.Rule)
			r.Findings = append(r.Findings, finding)
		}
	}
	return nil
}

// BlamesDecoder reports whether a finding of this rule is a decoder's fault.
func BlamesDecoder(rule string) bool {
	return rule == rules.SameBoundaries.Name || rule == rules.SameMeaning.Name || rule == rules.DecoderCrash.Name
}

// ReportStale adds to r the known divergences whose witness a decoder now gets right.
func (p *Panel) ReportStale(r *report.Report) error {
	for _, s := range p.seats {
		for _, d := range s.known {
			symptoms, err := s.examine(oracle.Batch{Mode: d.Mode, Inputs: []oracle.Input{oracle.NewInput(d.WitnessBytes())}})
			if err != nil {
				return err
			}
			if symptoms[0].fault != fault(d.Departures[0]) && !s.broken {
				r.Stale = append(r.Stale, report.Stale{ID: d.ID, Oracle: s.label, Version: s.info.Version})
			}
		}
	}
	return nil
}

var verdicts = [faultKinds]struct {
	rule        rules.Rule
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

func (p *Panel) finding(s *seat, c cause, g *group) (report.Finding, error) {
	witness, err := s.shrink(g.least.Input, c)
	if err != nil {
		return report.Finding{}, err
	}
	answers, err := p.Answers(c.mode, witness.Code())
	if err != nil {
		return report.Finding{}, err
	}
	verdict := verdicts[c.fault]
	f := report.Finding{
		Rule: verdict.rule.Name, Subject: s.info.Name, Mode: c.mode, Count: g.count,
		Bytes: hex.EncodeToString(witness.Code()), Answers: answers,
		Rank: fmt.Sprintf("%02d %x", g.least.size, g.least.Code()),
	}
	claim := fmt.Sprintf(verdict.claim, c.what)
	f.ID = report.ID(f.Rule, s.label, c.mode, claim)
	if c.known != nil {
		f.Known, f.KnownAs, f.Reason, claim = true, c.known.ID, c.known.Reason, c.known.Summary
		f.ID = report.ID(f.Rule, s.label, c.mode, c.known.ID)
	}
	f.Message = fmt.Sprintf("%s %s %s", s.label, s.info.Version, claim)
	shown := verdicts[s.fault(p.modelled[0], p.truth[0], s.results[0])] // a known divergence may have several faces
	if truth := shown.byRule; truth != "" {
		if p.hardware != nil && p.hardware.results[0].Status != oracle.Abstained {
			truth = shown.cpu
		}
		f.Message += "; " + truth
	}
	f.Reproduce = fmt.Sprintf("echo %s | diffrun diff - --mode %d%s", f.Bytes, c.mode, p.Flags)
	return f, nil
}
