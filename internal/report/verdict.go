package report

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
