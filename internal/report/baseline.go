package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// Baseline is the KnownAs of a finding that an earlier report holds.
const Baseline = "baseline"

// A comparison holds a report to its baseline.
type comparison struct {
	now, old         *Report
	job, oldJob      jobFlags
	nowName, oldName spelling
	sameJob          bool
	byID, byWords    map[string]*Finding // of the baseline
}

func compare(now, old *Report) *comparison {
	c := &comparison{
		now: now, old: old, job: parseJob(now.Job), oldJob: parseJob(old.Job), nowName: spell(old, now), oldName: spell(now, old),
		byID: map[string]*Finding{}, byWords: map[string]*Finding{},
	}
	c.sameJob = maps.EqualFunc(c.job, c.oldJob, sameValues) && !old.isPart()
	for i := range old.Findings {
		f := &old.Findings[i]
		c.byID[f.ID], c.byWords[f.wordsAs(f.Subject)] = f, f
	}
	return c
}

// earlier returns the baseline's finding of the same cause, or nil.
func (c *comparison) earlier(f *Finding) *Finding {
	subject := c.oldName.of(f.Subject)
	before := c.byID[f.ID]
	if before == nil && f.ID == ID(f.Rule, f.Subject, f.Mode, f.cause) {
		before = c.byID[ID(f.Rule, subject, f.Mode, f.cause)]
	}
	if before == nil && (f.Place != nil || subject != f.Subject) {
		before = c.byWords[f.wordsAs(subject)]
	}
	return before
}

// oldRow returns the baseline's row for one of this run, or nil.
func (c *comparison) oldRow(s *Subject, row *Coverage) *Coverage {
	return c.old.row(c.oldName.of(s.Name), s.Mode, row.Op)
}

// wordsAs stands in for the cause of a finding that was read from a file, under a name of its subject.
func (f *Finding) wordsAs(subject string) string {
	return fmt.Sprint(subject, f.Rule, f.Mode, strings.TrimPrefix(f.Message, f.Subject+" "))
}

// ApplyBaseline makes the findings that old holds count as known, unless they
// have spread to cases that passed there. What passed there and is skipped now
// is a finding. Those that are gone are fixed, if this run could have seen them.
func (r *Report) ApplyBaseline(old *Report) {
	c := compare(r, old)
	if !old.Recorded {
		r.Advice = append(r.Advice, "The baseline has no record of what passed, so it excuses every case of its causes: renew it with --accept.")
	}
	r.Findings = slices.DeleteFunc(r.Findings, isLoss)
	gone := maps.Clone(c.byID)
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.KnownAs == Baseline { // by an earlier baseline
			f.Known, f.KnownAs = false, ""
		}
		before := c.earlier(f)
		if before == nil {
			continue
		}
		if delete(gone, before.ID); !f.Known {
			if f.Spread = cmp.Or(c.spread(f, before), f.retried); f.Spread == "" {
				f.Known, f.KnownAs = true, Baseline
			}
		}
	}
	r.Fixed = nil
	for _, f := range gone {
		if r.isWhole() && !isLoss(*f) && c.isFixed(f) {
			r.Fixed = append(r.Fixed, *f)
		}
	}
	if r.Recorded && old.Recorded {
		r.Findings = append(r.Findings, c.losses()...)
	}
	sortFindings(r.Findings)
	sortFindings(r.Fixed)
}

// Accept makes r fit to be the next baseline: its findings are known, and it lacks nothing.
func (r *Report) Accept() error {
	if !r.isWhole() || r.JudgedNothing() {
		return errors.New("the baseline is left as it was: only a whole run without errors can replace it, so merge any shards first")
	}
	r.Advice, r.Findings = nil, slices.DeleteFunc(r.Findings, isLoss)
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Fails() {
			f.Known, f.KnownAs, f.Spread = true, Baseline, ""
		}
	}
	return nil
}

func isLoss(f Finding) bool { return f.Rule == rules.LostCoverage.Name }

const nowHits = "it now hits requests that passed in the baseline"

// spread says how a finding has grown beyond what the baseline excuses, or is "".
func (c *comparison) spread(f, before *Finding) string {
	if !c.now.Recorded || !c.old.Recorded || f.Advisory {
		return ""
	}
	grew := ""
	if f.Count > before.Count {
		grew = fmt.Sprintf("the count was %d in the baseline, and is %d now", before.Count, f.Count)
	}
	if f.Place != nil {
		return cmp.Or(c.newPlace(f, before, grew != ""), grew)
	}
	recorded := false
	for s, row := range c.now.rows() {
		failed, ok := row.record().Failed[f.ID]
		if !ok {
			continue
		}
		recorded = true
		oldRow := c.oldRow(s, row)
		same := row.Record.Asked == oldRow.record().Asked
		if !same && (f.NeedsHistory || before.NeedsHistory) {
			continue // in another order, other requests fail
		}
		if n, first := passedIn(oldRow.apartFrom(row), &failed, same); n > 0 {
			return nowHits + example(s, row, first, failed.names[first].text)
		}
		if same && grew != "" && row.Passed < oldRow.Passed { // beyond the samples
			return grew
		}
	}
	// A witness that was shrunk is in no record of this run.
	witness, err := layout.ParseRequestIn(f.Request, f.Context)
	if err == nil && !f.NeedsHistory && !before.NeedsHistory && c.old.Passed(c.oldName.of(f.Subject), witness) {
		return fmt.Sprintf("%s, such as '%s'", nowHits, f.Request)
	}
	// Findings on oracles have no record. Their counts compare if the input does, and a fuzzer's follows the answers.
	if !recorded && c.sameJob && c.now.Cases == c.old.Cases && c.now.Command != "fuzz" {
		return grew
	}
	return ""
}

// newPlace names a place of a finding in a file that the baseline lacks, or is "".
func (c *comparison) newPlace(f, before *Finding, grew bool) string {
	// Only a symbol tells a place that has moved from a new one.
	if !grew && (f.Place.Symbol == "" || before.Place == nil || before.Place.Symbol == "") {
		return ""
	}
	for _, key := range f.Places.tidy() {
		place := f.Places.names[key]
		if place.file != "" {
			key = placeKey(c.oldName.of(place.file), place.symbol, place.nth)
		} else if filepath.Clean(f.Subject) != filepath.Clean(before.Subject) {
			break // a report that was read has only hashes, of its own spelling
		}
		if before.Places.lacks(key) {
			return strings.TrimSuffix("it is in a place where the baseline does not have it: "+place.text, ": ")
		}
	}
	return ""
}

// passedIn counts the requests of a set that passed in an earlier row, and gives the simplest.
func passedIn(old *Coverage, set *Set, sameRequests bool) (n int64, first Key) {
	for _, key := range slices.Backward(set.tidy()) {
		if old.record().passed(key, sameRequests) {
			n, first = n+1, key
		}
	}
	return n, first
}

func example(s *Subject, row *Coverage, key Key, name string) string {
	if request, ok := row.request(key, s.Mode); ok {
		name = string(layout.AppendRequest(nil, request))
	}
	if name == "" {
		return ""
	}
	return fmt.Sprintf(", such as '%s'", name)
}

// renamed follows the one --exec target of the baseline to a command that is spelt otherwise now.
func (c *comparison) renamed(subject string) string {
	if len(c.now.Scopes) == 1 && len(c.old.Scopes) == 1 && c.job["--exec"] != nil && c.oldJob["--exec"] != nil {
		return c.now.Scopes[0].Target
	}
	return c.nowName.of(subject)
}

// losses finds what passed in the baseline and was not judged now.
func (c *comparison) losses() (found []Finding) {
	for s, oldRow := range c.old.rows() {
		row := c.now.row(c.renamed(s.Name), s.Mode, oldRow.Op)
		record := row.record()
		same := record.Asked == oldRow.record().Asked
		n, first := passedIn(oldRow, &record.Skipped, same)
		if same { // with other requests, a known crash drops others
			newly := Set{keys: slices.DeleteFunc(slices.Clone(record.Dropped.tidy()), func(key Key) bool { return !oldRow.record().Dropped.lacks(key) })}
			dropped, firstDropped := passedIn(oldRow, &newly, same)
			if n += dropped; n == dropped {
				first = firstDropped
			}
		}
		var what string
		switch wasChecked := oldRow.checked() && oldRow.Passed > 0; {
		case row == nil && wasChecked && c.now.isWhole() && c.sameJob && c.now.Command != "fuzz":
			n, what = oldRow.Passed, "and none is asked now"
		case row == nil:
			continue
		case wasChecked && record.judgedNothing() && record.Dropped.IsZero() && row.Skipped > 0 && !c.now.isPart() && c.job["--request"] == nil:
			n, what = oldRow.Passed, "and all are skipped now"
		case n > 0:
			what = "and are not judged now" + example(s, row, first, "")
		case same && row.Passed < oldRow.Passed && row.Skipped > oldRow.Skipped: // beyond the samples
			n, what = oldRow.Passed-row.Passed, "and are skipped now"
		default:
			continue
		}
		f := NewFinding(rules.LostCoverage, c.renamed(s.Name), s.Mode, oldRow.Op, nil, fmt.Sprintf("requests of %s passed in the baseline, %s", oldRow.Op, what))
		f.Count = n
		found = append(found, f)
	}
	if c.now.Scan == nil || c.old.Scan == nil {
		return found
	}
	unread := map[string]bool{}
	for _, file := range c.now.Files {
		unread[file.Name] = file.Examined == 0 && file.Code > 0
	}
	for _, file := range c.old.Files {
		if file.Examined > 0 && (unread[c.nowName.of(file.Name)] || c.now.passedOver(file.Name)) {
			f := NewFinding(rules.LostCoverage, file.Name, 0, "", nil, "its code was examined in the baseline, and none of it is now")
			f.Place = &Place{File: file.Name}
			found = append(found, f)
		}
	}
	return found
}

// isFixed reports whether this run did the work that gave a finding of the baseline, and it passed.
func (c *comparison) isFixed(f *Finding) bool {
	subject := c.nowName.of(f.Subject)
	if slices.ContainsFunc(c.now.Oracles, func(o Oracle) bool { return o.Title() == subject && o.Judged > 0 }) {
		return c.sameJob && c.now.Cases >= c.old.Cases
	}
	for _, flag := range []string{"--cpu", "--expect", "--bundle", "--jcc", "--cross-check", "--min-examined", "--fail-on"} { // these add rules
		if c.oldJob[flag] != nil && !slices.Equal(c.oldJob[flag], c.job[flag]) {
			return false
		}
	}
	if f.Place != nil {
		name := c.nowName.of(f.Place.File)
		return c.now.Scan != nil && slices.ContainsFunc(c.now.Files, func(file ScannedFile) bool { return file.Name == name && file.Examined > 0 })
	}
	recorded := false
	for s, oldRow := range c.old.rows() {
		if failed, ok := oldRow.record().Failed[f.ID]; ok {
			row := c.now.row(c.nowName.of(s.Name), s.Mode, oldRow.Op)
			same := row.record().Asked == oldRow.Record.Asked
			if n, _ := passedIn(row.apartFrom(oldRow), &failed, same); n < int64(len(failed.keys)) || !same && (f.NeedsHistory || failed.limit != 0) {
				return false
			}
			recorded = true
		}
	}
	// A rule that is broken by two operations together needs both to be asked.
	if f.Rule == rules.IsNopAgreement.Name && !c.now.Checks(subject, layout.IsNop, f.Mode) {
		return false
	}
	witness, err := layout.ParseRequestIn(f.Request, f.Context)
	return recorded || err == nil && c.now.Passed(subject, witness) && (c.sameJob || c.job["--request"] == nil)
}
