package report

import (
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestExitCode(t *testing.T) {
	failing := []Finding{{ID: "a"}}
	for name, c := range map[string]struct {
		r    Report
		want int
	}{
		"clean":             {Report{Cases: 1}, 0},
		"excused":           {Report{Cases: 1, Findings: []Finding{{Known: true}, {Advisory: true}}, Notes: failing, Fixed: failing}, 0},
		"failing":           {Report{Cases: 1, Findings: failing}, 1},
		"nothing judged":    {Report{}, 2},
		"empty shard":       {Report{Shard: &Shard{1, 2}}, 0},
		"empty only shard":  {Report{Shard: &Shard{0, 1}}, 2},
		"error":             {Report{Cases: 1, Findings: failing, Errors: []string{"x"}}, 2},
		"partial":           {Report{Cases: 1, Partial: true}, 2},
		"partial shard":     {Report{Shard: &Shard{1, 2}, Partial: true}, 2},
		"partial, with one": {Report{Cases: 1, Partial: true, Findings: failing}, 1},
	} {
		if got := c.r.ExitCode(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestFindingsKeepTheLowestRank(t *testing.T) {
	var all Findings
	all.Add(Finding{ID: "known", Known: true, Count: 1})
	all.Add(Finding{ID: "a", Rank: "2", Bytes: "90", Count: 1})
	all.Add(Finding{ID: "a", Rank: "1", Bytes: "6690", Count: 2})
	all.Add(Finding{ID: "a", Rank: "0", Bytes: "cc", Count: 4, Advisory: true})
	if got := all.List(); len(got) != 2 || got[0].Bytes != "6690" || got[0].Count != 7 || !got[0].Fails() {
		t.Errorf("got %+v", got)
	}
}

func TestNormalizeOrdersNamesByNumber(t *testing.T) {
	r := Report{Subjects: []Subject{{Paddings: 1, Styles: []string{"v8", "llvm10", "llvm7"}}}}
	r.Normalize()
	if got := r.Subjects[0].Styles; !slices.Equal(got, []string{"llvm7", "llvm10", "v8"}) {
		t.Errorf("got %v", got)
	}
}

func TestWhatIsFixedAndWhatAcceptingKeeps(t *testing.T) {
	const job = "diffrun check gas --cpu=i586 --oracles=capstone=a"
	// run asks for the NOPs of 3 and 4 bytes. Fate is that of the first.
	run := func(status layout.Status, finding string) *Report {
		nop := Coverage{Op: "nop"}
		nop.Count(&layout.Request{Mode: 64, Length: 3}, &layout.Reply{Status: status}, finding)
		nop.Count(&layout.Request{Mode: 64, Length: 4}, &layout.Reply{Code: []byte{1}}, "")
		return &Report{
			Command: "check", Job: job, Cases: 2, Oracles: []Oracle{{Name: "capstone", Judged: 1}},
			Subjects: []Subject{{Name: "gas", Mode: 64, Coverage: []Coverage{nop}}},
			Scan:     &Scan{Files: []ScannedFile{{Name: "a.out", Examined: 1}}},
		}
	}
	old := run(layout.Bytes, "encoder")
	for _, f := range []Finding{
		{ID: "encoder", Subject: "gas", Mode: 64, Request: "nop 64 3"},
		{ID: "decoder", Subject: "capstone", Mode: 64},
		{ID: "file", Subject: "a.out", Place: &Place{File: "a.out"}},
		{ID: "other mode", Subject: "gas", Mode: 32, Request: "nop 32 3"},
		{ID: "other op", Subject: "gas", Mode: 64, Request: "trap 64 8 1"},
		{ID: "other command", Subject: "gas", Mode: 64, Request: "nop 64 4", Plan: "fuzz --cpu=i586"},
		{ID: "other decoder", Subject: "zydis", Mode: 64},
		{ID: "other file", Subject: "b.out", Place: &Place{File: "b.out"}},
	} {
		f.Cause = f.ID
		old.Findings = append(old.Findings, f)
	}
	for name, c := range map[string]struct {
		change func(*Report)
		fixed  []string
	}{
		"same job":      {func(*Report) {}, []string{"file", "decoder", "encoder"}},
		"another build": {func(r *Report) { r.Job = "diffrun check gas --cpu=i586 --oracles=capstone=b" }, []string{"file", "decoder", "encoder"}},
		"fewer rules":   {func(r *Report) { r.Job = "diffrun check gas" }, nil},
		"one request":   {func(r *Report) { r.Job += " --request='nop 64 3'" }, nil},
		"less input":    {func(r *Report) { r.Cases = 1 }, []string{"file", "encoder"}},
		"skipped":       {func(r *Report) { *r = *run(layout.Skip, "") }, []string{"file", "decoder"}},
		"dropped":       {func(r *Report) { *r = *run(layout.Unasked, "") }, []string{"file", "decoder"}},
		"partial":       {func(r *Report) { r.Partial = true }, nil},
		"shard":         {func(r *Report) { r.Shard = &Shard{0, 2} }, nil},
		"error":         {func(r *Report) { r.Errors = []string{"x"} }, nil},
	} {
		r := run(layout.Bytes, "")
		c.change(r)
		r.ApplyBaseline(old)
		var fixed []string
		for _, f := range r.Fixed {
			fixed = append(fixed, f.ID)
		}
		if !slices.Equal(fixed, c.fixed) {
			t.Errorf("%s: fixed %q, want %q", name, fixed, c.fixed)
		}
		if next, err := r.Accept(old); err == nil && len(next.Findings) != len(old.Findings)-len(c.fixed) {
			t.Errorf("%s: the next baseline has %+v", name, next.Findings)
		}
	}
}
