package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// Baseline is the KnownAs of a finding that an earlier report holds.
const Baseline = "baseline"

// A comparison holds a report to its baseline.
type comparison struct {
	now, old     *Report
	job, oldJob  jobFlags
	whole        bool // now is a whole run
	sameJob      bool
	bothRecorded bool
}

// ApplyBaseline makes the findings that old holds count as known, unless they
// have spread to cases that passed there. What passed there and is skipped now
// is a finding. Those that are gone are fixed, if this run could have seen them.
func (r *Report) ApplyBaseline(old *Report) {
	c := comparison{
		now: r, old: old, job: parseJob(r.Job), oldJob: parseJob(old.Job),
		whole: r.isWhole(), bothRecorded: r.Recorded && old.Recorded,
	}
	c.sameJob = maps.Equal(c.job, c.oldJob) && !old.isPart()
	if !old.Recorded {
		r.Advice = append(r.Advice, "The baseline has no record of what passed, so it excuses every case of its causes: renew it with --accept.")
	}
	r.Findings = slices.DeleteFunc(r.Findings, isLoss)
	gone, byPlace := map[string]*Finding{}, map[string]*Finding{}
	for i := range old.Findings {
		gone[old.Findings[i].ID] = &old.Findings[i]
		byPlace[placeKey(&old.Findings[i])] = &old.Findings[i]
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.KnownAs == Baseline { // by an earlier baseline
			f.Known, f.KnownAs = false, ""
		}
		before := gone[f.ID]
		if before == nil && f.Place != nil {
			before = byPlace[placeKey(f)]
		}
		if before != nil && !f.Known {
			if f.Spread = c.spread(f, before); f.Spread == "" {
				f.Known, f.KnownAs = true, Baseline
			}
		}
		if before != nil {
			delete(gone, before.ID)
		}
	}
	r.Fixed = nil
	for _, f := range gone {
		if c.whole && !isLoss(*f) && c.isFixed(f) {
			r.Fixed = append(r.Fixed, *f)
		}
	}
	if c.bothRecorded {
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

// placeKey is the same for a finding in a file, however its path is spelt.
func placeKey(f *Finding) string {
	return fmt.Sprint(filepath.Clean(f.Subject), f.Rule, f.Mode, f.Message)
}

func isLoss(f Finding) bool { return f.Rule == rules.LostCoverage.Name }

// spread says how a finding has grown beyond what the baseline excuses, or is "".
func (c *comparison) spread(f, before *Finding) string {
	if !c.bothRecorded || f.Advisory {
		return ""
	}
	grew := ""
	if f.Count > before.Count {
		grew = fmt.Sprintf("the count was %d in the baseline, and is %d now", before.Count, f.Count)
	}
	if f.Place != nil {
		for _, key := range f.Places.tidy() {
			// Only a symbol tells a place that has moved from a new one.
			if before.Places.lacks(key) && (grew != "" || f.Place.Symbol != "" && before.Place != nil && before.Place.Symbol != "") {
				return strings.TrimSuffix("it is in a place where the baseline does not have it: "+f.Places.names[key], ": ")
			}
		}
		return grew
	}
	recorded := false
	for s, row := range c.now.rows() {
		failed, ok := row.record().Failed[f.ID]
		if !ok {
			continue
		}
		recorded = true
		oldRow := c.old.row(s.Name, s.Mode, row.Op)
		same := row.Record.Asked == oldRow.record().Asked
		if !same && (f.NeedsHistory || before.NeedsHistory) {
			continue // in another order, other requests fail
		}
		if n, first := passedIn(oldRow.apartFrom(row), &failed, same); n > 0 {
			return "it now hits requests that passed in the baseline" + example(s, row, first, failed.names[first])
		}
		if same && grew != "" && row.Passed < oldRow.Passed { // beyond the samples
			return grew
		}
	}
	// Findings on oracles have no record. Their counts compare if the input does, and a fuzzer's follows the answers.
	if !recorded && c.sameJob && c.now.Cases == c.old.Cases && c.now.Command != "fuzz" {
		return grew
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
	if len(c.now.Scopes) == 1 && len(c.old.Scopes) == 1 && c.job["--exec"] != "" && c.oldJob["--exec"] != "" {
		return c.now.Scopes[0].Target
	}
	return subject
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
		case row == nil && wasChecked && c.whole && c.sameJob && c.now.Command != "fuzz":
			n, what = oldRow.Passed, "and none is asked now"
		case row == nil:
			continue
		case wasChecked && record.judgedNothing() && record.Dropped.IsZero() && row.Skipped > 0 && !c.now.isPart() && c.job["--request"] == "":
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
		unread[filepath.Clean(file.Name)] = file.Examined == 0 && file.Code > 0
	}
	for _, file := range c.old.Files {
		if name := filepath.Clean(file.Name); file.Examined > 0 && (unread[name] || c.now.PassedOver.has(Hash(name))) {
			f := NewFinding(rules.LostCoverage, file.Name, 0, "", nil, "its code was examined in the baseline, and none of it is now")
			f.Place = &Place{File: file.Name}
			found = append(found, f)
		}
	}
	return found
}

// isFixed reports whether this run did the work that gave a finding of the baseline, and it passed.
func (c *comparison) isFixed(f *Finding) bool {
	if slices.ContainsFunc(c.now.Oracles, func(o Oracle) bool { return cmp.Or(o.Label, o.Name) == f.Subject && o.Judged > 0 }) {
		return c.sameJob && c.now.Cases >= c.old.Cases
	}
	for _, flag := range []string{"--cpu", "--expect", "--bundle", "--jcc", "--cross-check", "--min-examined", "--fail-on"} { // these add rules
		if c.oldJob[flag] != "" && c.oldJob[flag] != c.job[flag] {
			return false
		}
	}
	if f.Place != nil {
		return c.now.Scan != nil && slices.ContainsFunc(c.now.Files, func(file ScannedFile) bool { return file.Name == f.Place.File && file.Examined > 0 })
	}
	recorded := false
	for s, oldRow := range c.old.rows() {
		if failed, ok := oldRow.record().Failed[f.ID]; ok {
			row := c.now.row(s.Name, s.Mode, oldRow.Op)
			same := row.record().Asked == oldRow.Record.Asked
			if n, _ := passedIn(row.apartFrom(oldRow), &failed, same); n < int64(len(failed.keys)) || !same && (f.NeedsHistory || failed.limit != 0) {
				return false
			}
			recorded = true
		}
	}
	// A rule that is broken by two operations together needs both to be asked.
	if f.Rule == rules.IsNopAgreement.Name && !c.now.Checks(f.Subject, layout.IsNop, f.Mode) {
		return false
	}
	witness, err := layout.ParseRequestIn(f.Request, f.Context)
	return recorded || err == nil && c.now.Passed(f.Subject, witness) && (c.sameJob || c.job["--request"] == "")
}

// jobFlags holds the values of each --flag=value of a Job, and its other words under "".
type jobFlags map[string]string

// parseJob leaves out the flags that change no case: another build of a decoder on the same input is how its fix is seen.
func parseJob(job string) jobFlags {
	words, err := shellquote.Split(job)
	if err != nil {
		return jobFlags{"": job}
	}
	flags := jobFlags{}
	for _, word := range words {
		name := ""
		if strings.HasPrefix(word, "--") {
			name, _, _ = strings.Cut(word, "=")
		}
		if name != "--oracles" && name != "--timeout" && name != "--tool" {
			flags[name] += word + "\n"
		}
	}
	if flags["--label"] != "" { // the same emulator, wherever it was built
		delete(flags, "--emulator")
	}
	return flags
}
