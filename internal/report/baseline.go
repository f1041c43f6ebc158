package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/rules"
)

// A baseline excuses a finding if it has the same cause, and no case of the finding is known to have passed there.
// That is known of every case where the baseline had the same list, since a Record names all that did not pass.
// Of another list it is known for the probes, the sizes and the short layouts, which a Record names too.

// Baseline is the KnownAs of a finding that an earlier report holds.
const Baseline = "baseline"

// A comparison holds a run to its baseline, whose subjects and files it spells as the run does.
type comparison struct {
	now, old *Report
	plan     string // of the run
	respell  func(name string) string
	findings []Finding
	rows     []oldRow
	files    []ScannedFile
}

// An oldRow is one operation of one subject and mode, in one of the runs that the baseline has accepted.
type oldRow struct {
	Subject
	*Coverage
	job string    // of an earlier run, only its plan is left
	now *Coverage // the same of the run, or nil
}

func compare(now, old *Report) *comparison {
	now.Normalize() // which sorts its files
	c := &comparison{now: now, old: old, plan: now.plan(), respell: now.respelling()}
	oldPlan := old.plan()
	for _, f := range slices.DeleteFunc(slices.Clone(old.Findings), isLoss) {
		f.rename(c.respell(f.Subject))
		f.Plan = cmp.Or(f.Plan, oldPlan)
		c.findings = append(c.findings, f)
	}
	for _, s := range slices.Concat(old.Subjects, old.Earlier) {
		subject := Subject{Name: c.respell(s.Name), Version: s.Version, Mode: s.Mode, Plan: cmp.Or(s.Plan, oldPlan)}
		job := cmp.Or(s.Plan, old.Job)
		for _, row := range s.Coverage {
			c.rows = append(c.rows, oldRow{subject, &row, job, now.row(subject.Name, s.Mode, row.Op)})
		}
	}
	c.findReleasedOps()
	for _, file := range cmp.Or(old.Scan, new(Scan)).Files {
		file.Name = c.respell(file.Name)
		c.files = append(c.files, file)
	}
	return c
}

// ApplyBaseline marks the findings that old excuses as known. It adds a finding for what
// passed there and is skipped now, and lists the findings of old that are fixed.
func (r *Report) ApplyBaseline(old *Report) {
	c := compare(r, old)
	r.Findings = slices.DeleteFunc(r.Findings, isLoss)
	isOld := slices.ContainsFunc(c.findings, func(f Finding) bool { return f.isReleased() && f.excusesAlike() })
	accepted, found := bySubject(c.findings), bySubject(r.Findings)
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.KnownAs == Baseline { // by an earlier baseline
			f.Known, f.KnownAs, f.Reason = false, "", ""
		}
		at := IndexOfCause(accepted[f.Subject], f)
		if at < 0 && r.Command == fuzz {
			at = slices.IndexFunc(accepted[f.Subject], f.hasKindsOf)
		}
		if at >= 0 && !f.Known && (f.Advisory || !c.showNewCase(f, &accepted[f.Subject][at])) {
			f.Known, f.KnownAs = true, Baseline
		} else if at < 0 && f.Fails() && c.predates(f) && !c.showNewCase(f, f) {
			f.Known, f.KnownAs, f.Reason = true, Baseline, "the release that wrote it did not judge such a layout"
			isOld = true
		}
	}
	if r.Command != fuzz { // a campaign has asked the witnesses again, and listed those that pass
		r.Fixed = slices.DeleteFunc(slices.Clone(c.findings), func(before Finding) bool {
			return IndexOfCause(found[before.Subject], &before) >= 0 || c.fate(&before) != passed
		})
	}
	r.Findings = slices.Concat(r.Findings, c.lostRequests(), c.lostFiles())
	if isOld {
		r.Advice = append(r.Advice, "The baseline is from an older release, and excuses too much: run its command again to renew it with --accept.")
	}
	r.Advice = union(r.Advice, slices.Concat(c.strangers(), c.changedLists())...)
	if r.isPart() {
		r.Advice = append(r.Advice, "One shard is held only to the causes in the baseline: give --baseline to merge.")
	}
	sortFindings(r.Findings)
	sortFindings(r.Fixed)
}

// strangers says which subject of the run the baseline knows nothing of.
func (c *comparison) strangers() (advice []string) {
	for _, s := range c.now.Subjects {
		if len(c.rows) > 0 && !slices.ContainsFunc(c.rows, func(row oldRow) bool { return row.Name == s.Name }) {
			return []string{fmt.Sprintf("The baseline has no subject named %q, so it excuses nothing of that. Its first is %q.", s.Name, c.rows[0].Name)}
		}
	}
	return nil
}

// changedLists says where the same command has asked other cases than in the baseline.
func (c *comparison) changedLists() (advice []string) {
	var ops []string
	for _, row := range c.rows {
		if row.Plan == c.plan && row.hasList() && row.Judged() > 0 && row.now.record().List != 0 && !row.hasSameList() {
			ops = union(ops, row.Op)
		}
	}
	if ops == nil || !c.now.isWhole() {
		return nil
	}
	return []string{
		"The list of " + strings.Join(ops, " and ") + " cases has changed, so for many only causes were compared.",
		"Run again with --accept to make the comparison with the baseline exact.",
	}
}

func bySubject(findings []Finding) map[string][]Finding {
	groups := map[string][]Finding{}
	for _, f := range findings {
		groups[f.Subject] = append(groups[f.Subject], f)
	}
	return groups
}

// IndexOfCause returns the index of the finding that has the cause of f, or -1.
func IndexOfCause(findings []Finding, f *Finding) int {
	alike := -1
	for i := range findings {
		if findings[i].ID == f.ID {
			return i
		} else if alike < 0 && f.isAlike(&findings[i]) {
			alike = i
		}
	}
	return alike
}

// hasKindsOf reports whether two layouts break one rule, and the cause of f names all that the other's does.
// A random layout does not always shrink as far as a short one, and then keeps items that play no part.
func (f *Finding) hasKindsOf(other Finding) bool {
	words := strings.Fields(f.Cause)
	isMissing := func(word string) bool { return !slices.Contains(words, word) }
	return f.Listing != nil && other.Listing != nil && f.Rule == other.Rule && f.Mode == other.Mode &&
		!other.isReleased() && !slices.ContainsFunc(strings.Fields(other.Cause), isMissing)
}

// showNewCase reports whether a finding with a known cause has a case that passed in the baseline. It makes that case the witness.
func (c *comparison) showNewCase(f, before *Finding) bool {
	if f.Place != nil {
		return f.showNewSite(before)
	}
	var fresh Cases
	for _, row := range c.rows {
		if failing := row.now.record().Failing[f.ID]; failing != nil {
			fresh = append(fresh, c.passedIn(row, failing)...)
		}
	}
	if fresh != nil {
		f.showRequest(fresh, "it now hits requests that passed in the baseline")
		return true
	}
	if unlisted := c.unlisted(f); unlisted != nil {
		f.showRequest(unlisted, "it hits requests that the baseline does not list as failing")
		return true
	}
	// The cases of an oracle are only counted.
	sameCases := c.now.Command == c.old.Command && c.now.Command != fuzz && c.now.Cases == c.old.Cases
	return sameCases && len(c.now.Subjects) == 0 && f.showGrowth(before)
}

// unlisted returns the named requests of a finding that the baseline has neither as failing nor as not judged.
// Whether they were in its list is not known. A baseline without a list, as that of a campaign, has only causes to go by.
func (c *comparison) unlisted(f *Finding) Cases {
	if !c.now.namesRequests() {
		return nil
	}
	hasList, listed := false, Cases(nil)
	for _, row := range c.rows {
		if row.Name == f.Subject && row.Mode == f.Mode {
			hasList = hasList || row.hasList()
			listed = append(listed, row.record().didNotPass()...)
		}
	}
	if !hasList {
		return nil
	}
	for _, before := range bySubject(c.findings)[f.Subject] {
		listed = append(listed, before.witnessName())
	}
	return c.now.FailingCases()[f.ID].without(listed)
}

func (row *oldRow) hasList() bool { return row.record().List != 0 && !row.record().isReleased() }

func (row *oldRow) hasSameList() bool {
	return row.record().List != 0 && row.record().List == row.now.record().List
}

// passedIn returns those of some cases of the run that a row of the baseline shows to have passed.
func (c *comparison) passedIn(row oldRow, cases Cases) Cases {
	record := row.record()
	didNotPass := record.didNotPass()
	cases = cases.without(record.Accepted)
	// Under other rules other cases pass, so the same plan has the last word.
	overrules := func(other oldRow) bool { return other.now == row.now && other.Plan == c.plan && row.Plan != c.plan }
	switch {
	case cases == nil, row.Passed == 0, slices.ContainsFunc(c.rows, overrules):
	case row.hasSameList():
		notAsked := row.now.Record.Beside.those(record.Beside.complement())
		return cases.those(append(didNotPass, notAsked...).complement())
	case slices.ContainsFunc(c.findings, func(f Finding) bool { return f.NeedsHistory }): // so in another list others fail
	case record.isReleased():
		return cases.those(record.passed)
	case row.Plan == c.plan:
		return cases.those(slices.Concat(record.Beside, record.Passing).lookup()).without(didNotPass)
	}
	return nil
}

// showGrowth reports whether a finding has more cases than before, so that one must be new.
func (f *Finding) showGrowth(before *Finding) bool {
	grew := f.Count > before.Count && !before.isReleased()
	if grew {
		f.Spread = fmt.Sprintf("the count was %d in the baseline, and is %d now", before.Count, f.Count)
	}
	return grew
}

// showRequest makes the simplest of some new cases the witness, unless the witness is among them.
func (f *Finding) showRequest(fresh Cases, why string) {
	f.Spread = why + fresh.suchAs()
	name := fresh.simplest()
	if name == "" || fresh.lookup()(f.witnessName()) {
		return
	}
	was := *f
	*f = Finding{ID: f.ID, Rule: f.Rule, Cause: f.Cause, Subject: f.Subject, Mode: f.Mode, Count: f.Count, Spread: f.Spread, Reproduce: f.Reproduce}
	f.Request, f.Context = splitName(name)
	f.Message = fmt.Sprintf("this request newly fails in the same way as '%.200s', where %s", was.witnessName(), was.Message)
	if f.IsOnDecoding() {
		f.Bytes, f.Message = strings.Fields(f.Request)[2], was.Message
	}
	if command, _, found := strings.Cut(was.Reproduce, " --request "); found {
		f.Reproduce = command + " --request " + shellquote.Join(f.Request)
		if f.Context != "" {
			f.Reproduce += " --contexts " + f.Context
		}
	} else if was.Request == "" { // an emulator is given the bytes
		f.Request, f.Reproduce = "", strings.Replace(was.Reproduce, was.Bytes, f.Bytes, 1)
	}
}

// showNewSite reports whether a finding in a file has a site that it had not before. It makes that place the witness.
func (f *Finding) showNewSite(before *Finding) bool {
	var fresh Cases
	if before.isReleased() {
		fresh = f.Sites.those(func(site string) bool { return !before.hadSite(site) })
	} else if before.Count == int64(len(before.Sites)) {
		fresh = f.Sites.those(before.Sites.complement())
	}
	if fresh == nil {
		return f.showGrowth(before)
	}
	f.Spread = "it is in a place where the baseline does not have it"
	if place, ok := f.placeOf(fresh.simplest()); ok {
		f.Spread += ": " + place.String()
		f.moveWitness(place)
	}
	return true
}

// CiteBaseline gives each loss of coverage its command. Only the whole job, held to the baseline in that file, shows one.
func (r *Report) CiteBaseline(file string) {
	for i := range r.Findings {
		if isLoss(r.Findings[i]) {
			r.Findings[i].Reproduce = r.Job + " --baseline " + shellquote.Join(file)
		}
	}
}

func isLoss(f Finding) bool { return f.Rule == rules.LostCoverage.Name }

// lostRequests finds the requests that passed in the baseline, and are skipped now.
func (c *comparison) lostRequests() []Finding {
	var found Findings
	for _, row := range c.rows {
		if n, how := c.loss(row); n > 0 {
			f := NewFinding(rules.LostCoverage, row.Name, row.Mode, row.Op, nil, "requests of "+row.Op+" passed in the baseline, and "+how)
			f.Count = n
			found.Add(f)
		}
	}
	return found.list
}

// loss counts the requests that passed in one row of the baseline and are skipped now, and says which they are.
func (c *comparison) loss(row oldRow) (n int64, how string) {
	sameFixedPlan := row.Plan == c.plan && c.now.Command != fuzz
	switch {
	case !row.checked() || !c.now.isWhole(), row.now == nil && (!sameFixedPlan || row.job != c.now.Job):
		return 0, ""
	case row.now == nil:
		return row.Passed, "none is asked now"
	case !row.now.checked() && row.now.Skipped > 0 && row.now.Dropped == 0 && (sameFixedPlan || c.now.Command == fuzz):
		return row.Passed, "all are skipped now"
	}
	// Since 1bd53fa, diffrun itself leaves other layouts and decodings unjudged.
	if row.record().isReleased() && (row.Items != nil || row.Op == Decode) {
		return 0, ""
	}
	if lost := c.passedIn(row, row.now.record().Skips); lost != nil {
		return int64(len(lost)), "are skipped now" + lost.suchAs()
	}
	return 0, ""
}

// lostFiles finds the files whose code was examined in the baseline, and is not now.
func (c *comparison) lostFiles() (found []Finding) {
	for _, file := range c.files {
		if now, met := c.now.file(file.Name); met && file.Examined > 0 && now.Examined == 0 && (now.Code > 0 || now.Name == "") {
			f := NewFinding(rules.LostCoverage, file.Name, 0, "", nil, "its code was examined in the baseline, and none of it is now")
			f.Place = &Place{File: file.Name}
			found = append(found, f)
		}
	}
	return found
}
