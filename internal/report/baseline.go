package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/rules"
)

// A baseline excuses a finding if it has the same cause, and no case of the finding is known to have passed there.
// That is known where the baseline had the same list of cases, since a Record names all that did not pass.

// Baseline is the KnownAs of a finding that an earlier report holds.
const Baseline = "baseline"

// A comparison holds a report to its baseline.
type comparison struct {
	now, old *Report
	runs     []*Report // of the baseline, the latest first
	names    *names
}

func compare(now, old *Report) *comparison {
	c := &comparison{now: now, old: old, runs: []*Report{old}, names: newNames(now)}
	for _, run := range old.Earlier {
		c.runs = append(c.runs, &Report{Command: run.Command, Job: run.Job, Subjects: run.Subjects, Scan: &Scan{Files: run.Files}})
	}
	return c
}

// ApplyBaseline marks the findings that old excuses as known. It adds a finding for what
// passed there and is not judged now, and lists the findings of old that are fixed.
func (r *Report) ApplyBaseline(old *Report) {
	c := compare(r, old)
	bySubject := map[string][]*Finding{}
	for i := range old.Findings {
		subject := c.names.now(old.Findings[i].Subject)
		bySubject[subject] = append(bySubject[subject], &old.Findings[i])
	}

	r.Findings = slices.DeleteFunc(r.Findings, isLoss)
	met := map[*Finding]bool{}
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.KnownAs == Baseline { // by an earlier baseline
			f.Known, f.KnownAs = false, ""
		}
		var match *Finding
		for _, before := range bySubject[f.Subject] {
			if f.HasCauseOf(before) {
				match, met[before] = before, true
			}
		}
		if match != nil && !f.Known && !c.showNewCase(f, match) {
			f.Known, f.KnownAs = true, Baseline
		}
	}

	if r.Command != fuzz { // a campaign has asked the witnesses again, and listed those that pass
		r.Fixed = nil
	}
	for i := range old.Findings {
		if before := &old.Findings[i]; !met[before] && c.isFixed(before) {
			r.Fixed = append(r.Fixed, *before)
		}
	}
	r.Findings = slices.Concat(r.Findings, c.lostRequests(), c.lostFiles())
	if slices.ContainsFunc(old.Findings, func(f Finding) bool { return f.isReleased() && f.Place == nil && (f.Fails() || f.KnownAs == Baseline) }) {
		r.Advice = append(r.Advice, "The baseline is from an older release, and excuses more than it need: run its command again, and renew it with --accept.")
	}
	if r.isPart() {
		r.Advice = append(r.Advice, "One shard is held only to the causes in the baseline: give --baseline to merge.")
	}
	sortFindings(r.Findings)
	sortFindings(r.Fixed)
}

// HasCauseOf reports whether f has the cause of an earlier finding on the same subject, however that was spelt then.
func (f *Finding) HasCauseOf(before *Finding) bool {
	switch {
	case f.ID == before.ID:
		return true
	case f.Mode != before.Mode:
		return false
	case f.Subject != before.Subject && f.idAs(before.Subject) == before.ID:
		return true
	}
	return (before.isReleased() || before.Unshrunk || f.Unshrunk) && f.isAlike(before)
}

// showNewCase reports whether a finding with a known cause has a case that passed in the baseline. It makes that case the witness.
func (c *comparison) showNewCase(f, before *Finding) bool {
	switch {
	case f.Advisory:
		return false
	case f.Place != nil:
		return f.showNewSite(before)
	}
	var fresh Cases
	for s, row := range c.now.rows() {
		if failing := row.record().Failing[f.ID]; failing != nil {
			fresh = append(fresh, failing.those(c.passedBefore(s, row))...)
		}
	}
	if fresh != nil {
		f.Spread = "it now hits requests that passed in the baseline" + suchAs(fresh)
		f.showRequest(fresh)
		return true
	}
	// The cases of an oracle are only counted.
	sameCases := c.now.Command == c.old.Command && c.now.Command != fuzz && c.now.Cases == c.old.Cases
	return sameCases && len(c.now.Subjects) == 0 && !before.isReleased() && f.showGrowth(before)
}

// showGrowth reports whether a finding has more cases than before, so that one must be new.
func (f *Finding) showGrowth(before *Finding) bool {
	if f.Count > before.Count {
		f.Spread = fmt.Sprintf("the count was %d in the baseline, and is %d now", before.Count, f.Count)
	}
	return f.Count > before.Count
}

// passedBefore returns a test of whether a case of a row passed in the baseline.
func (c *comparison) passedBefore(s *Subject, row *Coverage) func(name string) bool {
	var same *Coverage
	for run, oldRow := range c.oldRows(s, row) {
		// With a fault of state, which requests fail depends on the whole list.
		if record := oldRow.record(); record.isReleased() && !slices.ContainsFunc(c.old.Findings, func(f Finding) bool { return f.NeedsHistory }) {
			return record.passed
		}
		if sameList(row, oldRow) && (same == nil || run.plan() == c.now.plan()) {
			same = oldRow
		}
	}
	if same == nil || same.Passed == 0 {
		return func(string) bool { return false }
	}
	return append(same.Record.allFailing(), same.Record.unjudged()...).complement()
}

func sameList(row, oldRow *Coverage) bool {
	return row.record().List != 0 && row.record().List == oldRow.record().List
}

// oldRows gives the rows of the baseline's runs that are on the same subject, mode and operation.
func (c *comparison) oldRows(s *Subject, row *Coverage) iter.Seq2[*Report, *Coverage] {
	return func(yield func(*Report, *Coverage) bool) {
		for _, run := range c.runs {
			for oldSubject, oldRow := range run.rows() {
				if oldRow.Op == row.Op && oldSubject.Mode == s.Mode && c.names.now(oldSubject.Name) == s.Name && !yield(run, oldRow) {
					return
				}
			}
		}
	}
}

func suchAs(cases Cases) string {
	if name := cases.simplest(); name != "" {
		return fmt.Sprintf(", such as '%.200s'", name)
	}
	return ""
}

// showRequest makes the simplest of some cases the witness, unless the witness is among them.
func (f *Finding) showRequest(cases Cases) {
	name := cases.simplest()
	if name == "" || cases.lookup()(f.witnessName()) {
		return
	}
	shown := Finding{ID: f.ID, Rule: f.Rule, Cause: f.Cause, Subject: f.Subject, Mode: f.Mode, Count: f.Count, Spread: f.Spread}
	shown.Reproduce, shown.Unshrunk = f.Reproduce, f.Unshrunk
	shown.Request, shown.Context = splitName(name)
	shown.Message = fmt.Sprintf("this request newly fails in the same way as '%.200s', where %s", f.witnessName(), f.Message)
	if shown.IsOnDecoding() {
		shown.Bytes, shown.Message = strings.Fields(shown.Request)[2], f.Message
	}
	if command, _, found := strings.Cut(f.Reproduce, " --request "); found {
		shown.Reproduce = command + " --request " + shellquote.Join(shown.Request)
		if shown.Context != "" {
			shown.Reproduce += " --contexts " + shown.Context
		}
	} else if rest, found := strings.CutPrefix(f.Reproduce, "echo "+f.Bytes); found { // of an emulator
		shown.Reproduce = "echo " + shown.Bytes + rest
		shown.Request = f.Request
	}
	*f = shown
}

// showNewSite reports whether a finding in a file has a site that it had not before. It makes that place the witness.
func (f *Finding) showNewSite(before *Finding) bool {
	had := before.Sites.lookup()
	if before.isReleased() {
		had = before.hadSite
	} else if before.Count > int64(len(before.Sites)) {
		return f.showGrowth(before)
	}
	fresh := f.Sites.those(func(site string) bool { return !had(site) })
	if fresh == nil {
		return !before.isReleased() && f.showGrowth(before)
	}
	f.Spread = "it is in a place where the baseline does not have it"
	file, symbol, nth, ok := f.readSite(fresh.simplest())
	if !ok {
		return true
	}
	// A site's symbol lacks the numbers that a compiler adds. Past the places that are listed, its address is not known.
	place, listed := Place{File: file, Symbol: symbol}, f.ListedPlaces()
	inSymbol := slices.DeleteFunc(slices.Clone(listed), func(p Place) bool {
		return p.File != file || p.Symbol != symbol && !strings.HasPrefix(p.Symbol, symbol+".")
	})
	if nth > 0 && nth <= uint64(len(inSymbol)) {
		place = inSymbol[nth-1]
	}
	f.Spread += ": " + place.String()
	if place != *f.Place {
		f.Place, f.Bytes = &place, ""
		f.listOtherPlaces(listed)
	}
	return true
}

func isLoss(f Finding) bool { return f.Rule == rules.LostCoverage.Name }

// lostRequests finds the requests that passed in the baseline, and are not judged now.
func (c *comparison) lostRequests() []Finding {
	var found Findings
	for _, run := range c.runs {
		for s, oldRow := range run.rows() {
			subject := Subject{Name: c.names.now(s.Name), Mode: s.Mode}
			if n, how := c.loss(run, &subject, oldRow); n > 0 {
				f := NewFinding(rules.LostCoverage, subject.Name, s.Mode, oldRow.Op, nil, "requests of "+oldRow.Op+" passed in the baseline, and "+how)
				f.Count = n
				found.Add(f)
			}
		}
	}
	return found.list
}

// loss counts the requests that passed in one row of the baseline and are not judged now, and says what became of them.
func (c *comparison) loss(run *Report, s *Subject, oldRow *Coverage) (n int64, how string) {
	row := c.now.row(s.Name, s.Mode, oldRow.Op)
	drawn, samePlan := c.now.Command == fuzz, run.plan() == c.now.plan()
	switch {
	case !oldRow.checked() || oldRow.Passed == 0 || !c.now.isWhole():
		return 0, ""
	case row == nil && !drawn && run.Job == c.now.Job:
		return oldRow.Passed, "none is asked now"
	case row == nil:
		return 0, ""
	case !row.checked() && row.Skipped > 0 && row.Dropped == 0 && (drawn || samePlan):
		return oldRow.Passed, "all are skipped now"
	}
	// Since 1bd53fa, diffrun itself leaves other layouts and decodings unjudged.
	isReleasedPadding := oldRow.record().isReleased() && row.Items == nil && row.Op != Decode
	if isReleasedPadding || sameList(row, oldRow) {
		if lost := row.record().Skips.those(c.passedBefore(s, row)); lost != nil {
			return int64(len(lost)), "are skipped now" + suchAs(lost)
		}
	}
	for _, oldItem := range oldRow.Items {
		isSkipped := func(item Coverage) bool { return item.Op == oldItem.Op && item.Judged()+item.Dropped == 0 }
		if samePlan && !drawn && oldItem.Passed > 0 && slices.ContainsFunc(row.Items, isSkipped) {
			return oldItem.Passed, "all with " + oldItem.Op + " are skipped now"
		}
	}
	return 0, ""
}

// lostFiles finds the files whose code was examined in the baseline, and is not now.
func (c *comparison) lostFiles() (found []Finding) {
	if c.now.Scan == nil {
		return nil
	}
	unread := map[string]bool{}
	for _, file := range c.now.Files {
		unread[file.Name] = file.Examined == 0 && file.Code > 0
	}
	for _, run := range c.runs {
		for _, file := range cmp.Or(run.Scan, new(Scan)).Files {
			if file.Examined > 0 && (unread[c.names.now(file.Name)] || c.now.passedOver(file.Name)) {
				f := NewFinding(rules.LostCoverage, file.Name, 0, "", nil, "its code was examined in the baseline, and none of it is now")
				f.Place = &Place{File: file.Name}
				found = append(found, f)
			}
		}
	}
	return found
}
