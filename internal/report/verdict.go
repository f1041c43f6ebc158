package report

import (
	"maps"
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

func (r *Report) isPart() bool { return r.Shard != nil && r.Shard.Count > 1 }

// RefuseEmpty adds an error for each subject that skipped all it was asked,
// and if every oracle abstained on everything. A shard is only judged once merged.
// Diagnoses holds, by subject, what to add to its error.
func (r *Report) RefuseEmpty(diagnoses map[string]func() string) {
	if r.isPart() || r.Partial || len(r.Errors) > 0 {
		return
	}
	judged := map[string]int64{}
	for _, s := range r.Subjects {
		for _, row := range s.Coverage {
			judged[s.Name] += row.Passed + row.Failed
		}
	}
	for _, name := range slices.Sorted(maps.Keys(judged)) {
		if judged[name] == 0 {
			message := name + ": it replied skip to every request, so nothing was checked"
			if diagnose := diagnoses[name]; diagnose != nil {
				message += diagnose()
			}
			r.Errors = append(r.Errors, message)
		}
	}
	if r.BoundaryDisagreements != nil && r.Cases > 0 && !slices.ContainsFunc(r.Oracles, func(o Oracle) bool { return o.Judged > 0 }) {
		r.Errors = append(r.Errors, "every oracle abstained on every case, so nothing was judged")
	}
}
