package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// One baseline may serve several commands, such as check and fuzz. So accepting a run
// replaces only what that run has judged again, and the baseline keeps the rest.

// A Run is what a baseline keeps of a run that was accepted before its latest.
type Run struct {
	Command  string        `json:"command"`
	Job      string        `json:"job"`
	Subjects []Subject     `json:"subjects,omitempty"`
	Files    []ScannedFile `json:"files,omitempty"`
}

// fuzz is the command that has no fixed list of cases.
const fuzz = "fuzz"

// neutralFlags say who is judged, by whom or for how long. They change neither the rules nor the cases of one operation.
var neutralFlags = []string{
	"--exec", "--emulator", "--label", "--tool", "--matrix", "--ops", "--oracles", "--known", "--timeout", "--seed", "--cases", "--time", "--extract",
}

// plan names the cases of a run and the rules that they are held to, as in "check --cpu=i586".
func (r *Report) plan() string {
	words, _ := shellquote.Split(r.Job)
	plan := []string{r.Command}
	for _, word := range words {
		flag, _, _ := strings.Cut(word, "=")
		switch {
		case flag == "--mode" && (len(r.Subjects) > 0 || r.Command == fuzz): // each mode has rows and witnesses of its own
		case strings.HasPrefix(word, "--") && !slices.Contains(neutralFlags, flag):
			plan = append(plan, word)
		case r.Command == "diff" && !strings.HasPrefix(word, "--"): // its files are its cases
			plan = append(plan, word)
		}
	}
	return strings.Join(plan, " ")
}

// FindingsOf returns the findings of a baseline that were made by the same command and rules as a job's.
func (r *Report) FindingsOf(job *Report) []Finding {
	own, wanted := r.plan(), job.plan()
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return isLoss(f) || cmp.Or(f.FoundBy, own) != wanted })
}

// Accept marks the findings of r as known, and returns the baseline that follows old, which may be nil.
func (r *Report) Accept(old *Report) (*Report, error) {
	if !r.isWhole() || r.JudgedNothing() {
		return nil, errors.New("the baseline is left as it was: only a whole run without errors can replace it, so merge any shards first")
	}
	r.trimRecords()
	r.Advice, r.Findings = nil, slices.DeleteFunc(r.Findings, isLoss)
	r.excuseAll()
	next := *r
	next.Findings, next.Fixed, next.Earlier = slices.Clone(r.Findings), nil, nil
	if old == nil {
		return &next, nil
	}

	c, oldPlan := compare(r, old), old.plan()
	found := map[string]int{}
	for i, f := range r.Findings {
		found[f.ID] = i
	}
	for _, before := range old.Findings {
		before.FoundBy = cmp.Or(before.FoundBy, oldPlan)
		if isLoss(before) || c.isJudgedAgain(&before) || c.isSettledByCampaign(&before) {
			continue
		}
		if i, again := found[before.ID]; !again {
			next.Findings = append(next.Findings, before)
		} else if before.Place == nil && !strings.HasPrefix(before.FoundBy, fuzz) {
			next.Findings[i] = before // the run that found it first is the one that can see it fixed
		}
	}
	next.excuseAll()
	for _, run := range c.runs {
		if rest := c.restOf(run); rest.Subjects != nil || rest.Files != nil {
			next.Earlier = append(next.Earlier, rest)
		}
	}
	return &next, nil
}

func (r *Report) excuseAll() {
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Fails() {
			f.Known, f.KnownAs, f.Spread = true, Baseline, ""
		}
	}
}

// restOf returns the records of a run of the baseline that this run does not replace.
func (c *comparison) restOf(run *Report) Run {
	rest, samePlan := Run{Command: run.Command, Job: run.Job}, run.plan() == c.now.plan()
	for _, s := range run.Subjects {
		kept := Subject{Name: s.Name, Mode: s.Mode}
		s.Name = c.names.now(s.Name)
		for _, oldRow := range s.Coverage {
			replaced := samePlan && c.now.row(s.Name, s.Mode, oldRow.Op) != nil
			if lost, _ := c.loss(run, &s, &oldRow); lost == 0 && !replaced && oldRow.Judged() > 0 {
				kept.Coverage = append(kept.Coverage, oldRow)
			}
		}
		if kept.Coverage != nil {
			rest.Subjects = append(rest.Subjects, kept)
		}
	}
	for _, file := range cmp.Or(run.Scan, new(Scan)).Files {
		if c.now.Scan == nil || c.names.file(file.Name) == nil && !c.now.passedOver(file.Name) {
			rest.Files = append(rest.Files, file)
		}
	}
	return rest
}

// isJudgedAgain reports whether this run has judged, by the same rules, every case of a finding of the baseline.
func (c *comparison) isJudgedAgain(before *Finding) bool {
	subject := c.names.now(before.Subject)
	switch {
	case !c.now.isWhole() || c.now.Command == fuzz || isLoss(*before) || cmp.Or(before.FoundBy, c.old.plan()) != c.now.plan():
		return false
	case before.Place != nil:
		file := c.names.file(before.Place.File)
		return file != nil && file.Examined > 0
	case slices.ContainsFunc(c.now.Oracles, func(o Oracle) bool { return o.Title() == subject && o.Judged > 0 }):
		return c.now.Cases >= c.old.Cases
	case before.Rule == rules.IsNopAgreement.Name && !c.now.Checks(subject, layout.IsNop, before.Mode):
		return false // it takes both a padding and IsNop to break that rule
	}
	for op, cases := range c.casesOf(before) {
		row := c.now.row(subject, before.Mode, op)
		if row == nil || row.Judged() == 0 || slices.ContainsFunc(cases, row.record().unjudged().lookup()) {
			return false
		}
	}
	return true
}

// isSettledByCampaign reports whether this run is the campaign that made a finding of the baseline, and has seen it fixed or has found it again.
func (c *comparison) isSettledByCampaign(before *Finding) bool {
	same := func(f Finding) bool {
		return f.Subject == c.names.now(before.Subject) && f.HasCauseOf(before) && !f.Unshrunk || f.ID == before.ID
	}
	return c.now.Command == fuzz && before.FoundBy == c.now.plan() && slices.ContainsFunc(slices.Concat(c.now.Fixed, c.now.Findings), same)
}

// isFixed reports whether the cases of a finding of the baseline were asked again, and all passed.
func (c *comparison) isFixed(before *Finding) bool {
	if !c.isJudgedAgain(before) {
		return false
	}
	subject := Subject{Name: c.names.now(before.Subject), Mode: before.Mode}
	for op, cases := range c.casesOf(before) {
		row := c.now.row(subject.Name, subject.Mode, op)
		if row == nil { // of a file or an oracle
			continue
		}
		asked := before.isReleased() && c.now.Command == "check" // whose list has only grown
		for _, oldRow := range c.oldRows(&subject, row) {
			asked = asked || sameList(row, oldRow)
		}
		if !asked || slices.ContainsFunc(cases, row.record().allFailing().lookup()) {
			return false
		}
	}
	return true
}

// casesOf gives the cases of a finding of the baseline by operation: its witness, and all that are recorded.
func (c *comparison) casesOf(before *Finding) map[string]Cases {
	cases := map[string]Cases{before.op(): {before.witnessName()}}
	for _, run := range c.runs {
		for _, row := range run.rows() {
			if failing := row.record().Failing[before.ID]; failing != nil && run.plan() == c.now.plan() {
				cases[row.Op] = append(cases[row.Op], failing...)
			}
		}
	}
	return cases
}
