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
	c := compare(job, r)
	return slices.DeleteFunc(c.findings, func(f Finding) bool { return f.Plan != c.plan })
}

// Accept marks the findings of r as known, and returns the baseline that follows old, which may be nil.
func (r *Report) Accept(old *Report) (*Report, error) {
	if !r.isWhole() || r.JudgedNothing() {
		return nil, errors.New("the baseline is left as it was: only a whole run without errors can replace it, so merge any shards first")
	}
	r.trimRecords()
	r.Advice, r.Findings = nil, slices.DeleteFunc(r.Findings, isLoss)
	r.excuseAll()
	next, c := *r, compare(r, cmp.Or(old, new(Report)))
	next.Findings, next.Fixed, next.Earlier = slices.Clone(r.Findings), nil, nil
	indexes := map[string]int{}
	for i, f := range r.Findings {
		indexes[f.ID] = i
	}
	for _, before := range c.findings {
		i, again := indexes[before.ID]
		switch {
		case c.fate(&before) != unjudged:
		case !again:
			next.Findings = append(next.Findings, before)
		case before.Place == nil && !strings.HasPrefix(before.Plan, fuzz):
			next.Findings[i] = before // only the plan that found it first can see it fixed
		}
	}
	next.excuseAll()
	for _, row := range c.rows {
		replaced := row.Plan == c.plan && row.now != nil
		if lost, _ := c.loss(row); lost == 0 && !replaced && row.Judged() > 0 {
			row.Subject.Coverage = []Coverage{c.kept(row)}
			next.Earlier = append(next.Earlier, row.Subject)
		}
	}
	if r.Scan != nil {
		next.Scan = new(*r.Scan)
		next.Files = slices.Concat(r.Files, slices.DeleteFunc(c.files, func(file ScannedFile) bool {
			_, met := r.file(file.Name)
			return met
		}))
	}
	return &next, nil
}

// kept is a row of the baseline that the run does not replace. A named request that has failed no longer counts as passed there.
func (c *comparison) kept(row oldRow) Coverage {
	kept := *row.Coverage
	if c.now.namesRequests() && row.Record != nil {
		kept.Record = new(*row.Record)
		kept.Record.Accepted = slices.Concat(row.Record.Accepted, row.now.record().allFailing().without(row.Record.Accepted))
	}
	return kept
}

func (r *Report) excuseAll() {
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Fails() {
			f.Known, f.KnownAs, f.Spread = true, Baseline, ""
		} else if f.KnownAs == Baseline {
			f.Reason = ""
		}
	}
}

// A fate is what a run shows of a finding of its baseline.
type fate int

const (
	unjudged fate = iota
	judged        // so that the run's own findings take its place
	passed        // its witness was among the cases, and is right now
)

func passedIf(wasJudged bool) fate {
	if wasJudged {
		return passed
	}
	return unjudged
}

// fate is for a finding that the run has not made again. For one that it has, only unjudged or not matters.
func (c *comparison) fate(before *Finding) fate {
	switch {
	case !c.now.isWhole() || before.Plan != c.plan:
		return unjudged
	case c.now.Command == fuzz:
		return passedIf(IndexOfCause(slices.Concat(c.now.Fixed, c.now.Findings), before) >= 0)
	case before.Place != nil:
		file, _ := c.now.file(c.respell(before.Place.File))
		return passedIf(file.Examined > 0)
	case slices.ContainsFunc(c.now.Oracles, func(o Oracle) bool { return o.Title() == before.Subject && o.Judged > 0 }):
		return passedIf(c.now.Cases >= c.old.Cases)
	case before.Rule == rules.IsNopAgreement.Name && !c.now.Checks(before.Subject, layout.IsNop, before.Mode):
		return unjudged // it takes both a padding and IsNop to break that rule
	}
	result, witness := unjudged, before.witnessName()
	for _, row := range c.rows {
		cases := row.record().Failing[before.ID]
		if row.Name != before.Subject || row.Mode != before.Mode || row.Plan != c.plan || cases == nil && row.Op != before.op() {
			continue
		}
		record := row.now.record()
		fails, isUnjudged := record.allFailing().lookup(), slices.Concat(record.Skips, record.Drops).lookup()
		isLeft := func(name string) bool { return isUnjudged(name) && !fails(name) }
		if row.now == nil || row.now.Judged() == 0 || isLeft(witness) || slices.ContainsFunc(cases, isLeft) {
			return unjudged
		}
		if row.Op != before.op() {
			continue
		}
		result = judged
		wasAsked := row.hasSameList() || before.isReleased() && c.now.Command == "check" // whose list has only grown
		// What 1bd53fa called a refusal or an acceptance may today be counted under the wrong length that causes it.
		mayLiveOn := before.isReleased() && before.IsOnDecoding() && slices.ContainsFunc(c.now.Findings, func(f Finding) bool {
			return f.Subject == before.Subject && f.Mode == before.Mode && strings.Contains(f.Message, " wrong length ")
		})
		if wasAsked && !fails(witness) && !mayLiveOn && !before.mayBeMisread() {
			result = passed
		}
	}
	return result
}
