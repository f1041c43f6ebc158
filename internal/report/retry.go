package report

import (
	"slices"
	"strconv"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// Doubts reports whether a baseline has the cause of a finding on a target, but from other requests.
// It then cannot tell from r alone whether the fault has grown. Only a campaign has other requests each time.
func (r *Report) Doubts(old *Report) bool {
	if !old.Recorded || r.Partial || len(r.Errors) > 0 || r.Command == old.Command && r.Command != "fuzz" {
		return false
	}
	c := compare(r, old)
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		for s, row := range r.rows() {
			if _, failed := row.record().Failed[f.ID]; failed && row.Record.Asked != c.oldRow(s, row).record().Asked {
				return f.Fails() && c.earlier(&f) != nil
			}
		}
		return false
	})
}

// Unretried lists the requests that passed in a baseline, as far as its records spell them, and that r has not judged.
func (r *Report) Unretried(old *Report) (requests []layout.Request) {
	c, seen := compare(r, old), map[layout.Key]bool{}
	for s, row := range r.rows() {
		before := c.oldRow(s, row).record()
		if before.Asked == row.record().Asked {
			continue
		}
		for _, key := range before.Passed.tidy() {
			if request, ok := row.request(key, s.Mode); ok && !seen[request.Key()] && !row.record().judged(key) {
				seen[request.Key()], requests = true, append(requests, request)
			}
		}
	}
	return requests
}

// Retry takes again, a report of the baseline's own requests. ApplyBaseline will not excuse a finding of r that has spread there.
func (r *Report) Retry(again, old *Report) {
	r.Partial, r.Errors = r.Partial || again.Partial, append(r.Errors, again.Errors...)
	again.Recorded = true
	again.ApplyBaseline(old)
	for _, f := range again.Findings {
		if i := slices.IndexFunc(r.Findings, func(own Finding) bool { return own.ID == f.ID }); i >= 0 {
			r.Findings[i].retried = f.Spread
		}
	}
}

// Modes lists those in which the subjects were to be checked, in the order of the job.
func (r *Report) Modes() (modes []oracle.Mode) {
	for _, scope := range r.Scopes {
		modes = union(modes, scope.Modes...)
	}
	return slices.DeleteFunc(modes, func(mode oracle.Mode) bool {
		return mode != oracle.Mode16 && mode != oracle.Mode32 && mode != oracle.Mode64
	})
}

// JobNumber returns the value of a flag of the job, such as --seed, or else a preset.
func (r *Report) JobNumber(flag string, preset uint64) uint64 {
	for _, text := range parseJob(r.Job)[flag] {
		preset, _ = strconv.ParseUint(text, 10, 64)
	}
	return preset
}
