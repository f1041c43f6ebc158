package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Baseline is the KnownAs of a finding that an earlier report holds.
const Baseline = "baseline"

// ApplyBaseline makes the findings that old holds count as known. It lists
// those that are gone as fixed, but only where this run could have seen them.
func (r *Report) ApplyBaseline(old *Report) {
	gone := make(map[string]bool, len(old.Findings))
	for i := range old.Findings {
		gone[old.Findings[i].ID] = true
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		if gone[f.ID] && !f.Known {
			f.Known, f.KnownAs = true, Baseline
		}
		delete(gone, f.ID)
	}
	r.Fixed = nil
	if !r.Partial && !r.isPart() && len(r.Errors) == 0 {
		covers := r.coverage(old)
		for i := range old.Findings {
			if f := &old.Findings[i]; gone[f.ID] && covers(f) {
				r.Fixed = append(r.Fixed, *f)
			}
		}
	}
	sortFindings(r.Findings)
	sortFindings(r.Fixed)
}

// coverage returns a test of whether r did the work that gave a finding of old.
func (r *Report) coverage(old *Report) func(*Finding) bool {
	job, oldJob := parseJob(r.Job), parseJob(old.Job)
	// Another build of a decoder on the same input is how its fix is seen.
	delete(job, "--oracles")
	delete(oldJob, "--oracles")
	sameInput := maps.Equal(job, oldJob) && r.Cases >= old.Cases
	sameRules := r.Command == old.Command &&
		oldJob.agreesWith(job, "--cpu", "--expect", "--bundle", "--jcc", "--cross-check") && // these add rules
		job.agreesWith(oldJob, "--contexts", "--request") // and these leave out cases
	judged, scanned := map[string]bool{}, map[string]bool{}
	for _, o := range r.Oracles {
		judged[cmp.Or(o.Label, o.Name)] = o.Judged > 0
	}
	if r.Scan != nil {
		for _, file := range r.Files {
			scanned[file.Name] = file.Examined > 0
		}
	}
	return func(f *Finding) bool {
		switch {
		case judged[f.Subject]:
			return sameInput
		case f.Place != nil:
			return sameRules && scanned[f.Place.File]
		}
		// Only the default cases of check are the same from one job to another.
		return (sameInput || sameRules && r.Command == "check") && r.asked(f)
	}
}

// jobFlags holds the values of each --flag=value of a Job, and its other words under "".
type jobFlags map[string]string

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
		flags[name] += word + "\n"
	}
	return flags
}

// agreesWith reports whether other has the same value for each of these flags that j sets.
func (j jobFlags) agreesWith(other jobFlags, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return j[name] != "" && j[name] != other[name] })
}

// asked reports whether the finding's encoder answered requests of its operation in its mode.
func (r *Report) asked(f *Finding) bool {
	op, _, _ := strings.Cut(f.Request, " ")
	for i := range r.Subjects {
		if s := &r.Subjects[i]; s.Name == f.Subject && s.Mode == f.Mode {
			return slices.ContainsFunc(s.Coverage, func(c Coverage) bool { return (c.Op == op || op == "") && c.Passed > 0 })
		}
	}
	return false
}
