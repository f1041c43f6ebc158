package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// checkOf is the report of a check of some requests of one operation. Those that start with "!" fail, all for one cause.
func checkOf(t *testing.T, requests ...string) *Report {
	t.Helper()
	var row Coverage
	var findings Findings
	for _, text := range requests {
		text, fails := strings.CutPrefix(text, "!")
		request, err := layout.ParseRequest(text)
		if err != nil {
			t.Fatal(err)
		}
		id := ""
		if fails {
			id = "fault"
			findings.Add(Finding{ID: id, Rule: "no-effect", Cause: id, Subject: "s", Mode: 64, Count: 1, Request: text, Rank: text})
		}
		row.Op = request.Op.String()
		row.Count(&request, &layout.Reply{Code: []byte{0x90}}, id)
	}
	return &Report{
		Command: "check", Recorded: true, Cases: 1, Findings: findings.List(),
		Subjects: []Subject{{Name: "s", Mode: 64, Coverage: []Coverage{row}}},
	}
}

// naming is checkOf with --request.
func naming(t *testing.T, request string) *Report {
	t.Helper()
	r := checkOf(t, request)
	request = strings.TrimPrefix(request, "!")
	r.Job, r.Scopes = "diffrun check --request='"+request+"'", []Scope{{Subjects: []string{"s"}, Requests: []string{request}}}
	return r
}

func advises(r *Report, words string) bool {
	return strings.Contains(strings.Join(r.Advice, " "), words)
}

func TestALayoutThatPassedIsKnownInAnotherList(t *testing.T) {
	const a, b, learnt = "layout 64 1 label:0 jne:0", "layout 64 2 label:0 jne:0", "layout 64 1 label:0 call:0"
	old := saved(t, checkOf(t, "!"+a, b))
	for _, c := range []struct {
		requests []string
		failing  int
	}{
		{[]string{"!" + a, b}, 0},
		{[]string{"!" + a, "!" + a, b, "!" + learnt}, 0},
		{[]string{"!" + a, "!" + b, learnt}, 1},
	} {
		r := checkOf(t, c.requests...)
		r.ApplyBaseline(old)
		if r.Failing() != c.failing || c.failing > 0 && r.Findings[0].Request != b || advises(r, "has changed") != (len(c.requests) > 2) {
			t.Errorf("%q: %+v, %q", c.requests, r.Findings, r.Advice)
		}
	}
}

func TestANamedRequestIsKnownOnlyIfTheBaselineListsIt(t *testing.T) {
	old := saved(t, checkOf(t, "!nop 64 3", "nop 64 4", "nop 64 4", "nop 64 5", "!nop 64 6"))
	campaign := checkOf(t, "!nop 64 3")
	campaign.Command = fuzz
	campaign.ForgetCases()
	accepted, err := saved(t, naming(t, "!nop 64 4")).Accept(old)
	if err != nil {
		t.Fatal(err)
	}
	accepted = saved(t, accepted)
	for name, c := range map[string]struct {
		r, baseline *Report
		failing     int
	}{
		"it failed":            {naming(t, "!nop 64 6"), old, 0},
		"it passed":            {naming(t, "!nop 64 4"), old, 1},
		"only fuzz":            {naming(t, "!nop 64 4"), campaign, 0},
		"accepted":             {naming(t, "!nop 64 4"), accepted, 0},
		"accepted, in a check": {checkOf(t, "!nop 64 3", "!nop 64 4", "!nop 64 4", "nop 64 5", "!nop 64 6"), accepted, 0},
		"accepted, and more":   {checkOf(t, "!nop 64 3", "!nop 64 4", "!nop 64 4", "!nop 64 5", "!nop 64 6"), accepted, 1},
	} {
		if c.r.ApplyBaseline(c.baseline); c.r.Failing() != c.failing {
			t.Errorf("%s: %+v", name, c.r.Findings)
		}
	}
}

func TestABaselineOfAnotherSubjectSaysSo(t *testing.T) {
	for name, want := range map[string]bool{"s": false, "mine": true} {
		r := checkOf(t, "nop 64 1")
		r.Subjects[0].Name = name
		if r.ApplyBaseline(checkOf(t, "nop 64 1")); advises(r, "no subject named") != want {
			t.Errorf("%s: %q", name, r.Advice)
		}
	}
}

// released is a baseline of 1bd53fa in which some layouts passed, and each finding had others among its cases.
func released(findings ...Finding) *Report {
	row := Coverage{Op: "layout", Passed: 1, Record: new(Record)}
	for _, kind := range strings.Fields("label jmp addr data align") {
		row.Items = append(row.Items, Coverage{Op: kind})
	}
	row.Record.Passed.Add(firstHash + 1)
	row.Record.Failed = map[string]Set{}
	for _, f := range findings {
		row.Record.Failed[f.ID] = Set{keys: []Key{firstHash + 2}}
	}
	return &Report{Command: "check", Recorded: true, Findings: findings, Subjects: []Subject{{Name: "s", Mode: 64, Coverage: []Coverage{row}}}}
}

func TestAReleasedBaselineExcusesOnlyWhatItsReleaseDidNotJudge(t *testing.T) {
	padding := Finding{ID: "old", Rule: "no-effect", Subject: "s", Mode: 64, Request: "align 64 2 1"}
	misread := Finding{ID: "old", Rule: "item-order", Subject: "s", Mode: 64, Request: "layout 64 0 label:0 addr:0"}
	far := "!layout 64 0 label:0 data:" + strings.Repeat("00", 40_000) + " jmp:0"
	for name, c := range map[string]struct {
		old      *Report
		requests []string
		failing  int
	}{
		"its items":             {released(), []string{"!layout 64 0 label:0 jmp:0"}, 1},
		"a new item":            {released(), []string{"!layout 64 0 extern:0:9 jmp:0"}, 0},
		"its references":        {released(), []string{"!layout 64 0 label:0" + strings.Repeat(" jmp:0", 257)}, 1},
		"more references":       {released(), []string{"!layout 64 0 label:0" + strings.Repeat(" jmp:0", 513)}, 0},
		"longer data":           {released(), []string{far}, 0},
		"its distance":          {released(), []string{far, "!layout 64 1 label:0 align:65536 jmp:0"}, 1},
		"its rule in a layout":  {released(padding), []string{"!layout 64 1 align:2"}, 0},
		"an item it misread":    {released(misread), []string{"!layout 64 0 addr:0 label:0 jmp:0"}, 0},
		"an item it read right": {released(misread), []string{"!layout 64 0 label:0 jmp:0"}, 1},
	} {
		r := checkOf(t, c.requests...)
		if r.ApplyBaseline(c.old); r.Failing() != c.failing || len(r.Fixed) > 0 {
			t.Errorf("%s: %d fail, %d fixed", name, r.Failing(), len(r.Fixed))
		}
	}
}

func TestAReleasedBaselineExcusesALongerChain(t *testing.T) {
	r := checkOf(t, "!layout 64 0 label:0"+strings.Repeat(" jmp:0", 129))
	record := r.Subjects[0].Coverage[0].Record
	record.Beside = slices.Clone(record.Failing["fault"])
	if r.ApplyBaseline(released()); r.Failing() != 0 {
		t.Error("a fault that only a series shows fails the run")
	}
}
