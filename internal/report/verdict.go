package report

import (
	"slices"
)

// ExitCode is 0 if there is nothing new, 1 if a finding fails the run, and 2
// if the job could not be done. An interrupted run is never 0.
func (r *Report) ExitCode() int {
	switch {
	case len(r.Errors) > 0, r.JudgedNothing():
		return 2
	case r.Failing() > 0:
		return 1
	case r.Partial:
		return 2
	}
	return 0
}

// JudgedNothing reports whether the run had no case. One of several shards
// may own none; if all do, their merged report has judged nothing.
func (r *Report) JudgedNothing() bool { return r.Cases == 0 && !r.isPart() }

// Failing counts the findings that fail the run.
func (r *Report) Failing() int {
	n := 0
	for i := range r.Findings {
		if r.Findings[i].Fails() {
			n++
		}
	}
	return n
}

func (r *Report) isWhole() bool { return !r.isPart() && !r.Partial && len(r.Errors) == 0 }

func (r *Report) isPart() bool { return r.Shard != nil && r.Shard.Count > 1 }

// CheckedNothing reports whether the run shows nothing of any subject.
func (r *Report) CheckedNothing() bool {
	for _, c := range r.rows() {
		if c.checked() {
			return false
		}
	}
	return r.Cases == 0 || len(r.Subjects) > 0
}

// Conclude adds an error for what a whole run should have judged and did not. A shard is only judged once merged.
func (r *Report) Conclude() {
	if !r.isWhole() {
		return
	}
	for i, scope := range r.Scopes { // not every style has every mode
		r.Scopes[i].Subjects = slices.DeleteFunc(scope.Subjects, func(name string) bool {
			return !slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.Name == name })
		})
	}
	r.refuseGaps()
	if r.BoundaryDisagreements != nil && r.Cases > 0 && !slices.ContainsFunc(r.Oracles, func(o Oracle) bool { return o.Judged > 0 }) {
		r.Errors = append(r.Errors, "every oracle abstained on every case, so nothing was judged")
	}
	for _, c := range r.rows() {
		if record := c.record(); record.judgedNothing() {
			record.Skipped, c.Items = Set{}, nil // which says no more than the count
		}
	}
}
