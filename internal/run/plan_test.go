package run_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

// A narrowAssembler has only CLD, labels, JMP and alignment up to 16, in 64-bit mode. It skips all else.
type narrowAssembler struct {
	subject.Func
	asked, skipped int
	mostLabels     int
	work           time.Duration // which it makes up
}

func (a *narrowAssembler) Work() time.Duration { return a.work }

func labelsOf(r request) (n int) {
	for _, it := range r.Items {
		if it.Kind == layout.LabelItem {
			n++
		}
	}
	return n
}

// newNarrowAssembler passes each right reply to change, if that is set.
func newNarrowAssembler(change func(*narrowAssembler, request, reply) reply) *narrowAssembler {
	right := reference.WithJCC(encoder.V8, 0).Answer
	lacks := func(it layout.Item) bool {
		return it.Code != "\xfc" && it.Kind == layout.OpItem || it.Boundary > 16 ||
			!slices.Contains([]*layout.Kind{layout.OpItem, layout.LabelItem, layout.JmpItem, layout.AlignItem}, it.Kind)
	}
	a := &narrowAssembler{}
	a.Func = subject.Func{Label: "narrow", Answer: func(r request) reply {
		a.asked++
		if r.Op != layout.Layout || r.Mode != oracle.Mode64 || slices.ContainsFunc(r.Items, lacks) {
			a.skipped++
			return reply{Status: layout.Skip}
		}
		a.mostLabels = max(a.mostLabels, labelsOf(r))
		if change != nil {
			return change(a, r, right(r))
		}
		return right(r)
	}}
	return a
}

func (a *narrowAssembler) checked(t *testing.T) *report.Report {
	t.Helper()
	r, err := run.On(panel.New(nil, nil)).Check(t.Context(), []run.Target{{Subject: a}}, run.DefaultPlan([]oracle.Mode{32, 64}, nil))
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r.Errors)
	}
	return r
}

func TestANarrowTargetAnswersNineRequestsInTenAndEachSize(t *testing.T) {
	a := newNarrowAssembler(nil)
	r := a.checked(t)
	if len(r.Findings) > 0 || len(r.Remarks) > 0 || a.skipped*10 >= a.asked || a.mostLabels <= 1<<15 {
		t.Errorf("it skips %d of %d, and gets %d labels; %q, %+v", a.skipped, a.asked, a.mostLabels, r.Remarks, r.Findings)
	}
}

func TestSizesStopWhereTheTargetIsSlowOrSkips(t *testing.T) {
	a := newNarrowAssembler(func(a *narrowAssembler, r request, right reply) reply {
		if labels := time.Duration(labelsOf(r)); labels > 1<<11 {
			a.work += labels * labels * 100 // a second at 3,162
		}
		if len(r.Items) > 5000 && labelsOf(r) == 1 {
			return reply{Status: layout.Skip}
		}
		a.work += time.Microsecond
		return right
	})
	r := a.checked(t)
	for _, want := range []string{
		"narrow, 64-bit: sizes stopped at 4096 labels, as the target is slow.",
		"narrow, 64-bit: sizes stopped at 4096 references to one label, as the target skips more.",
	} {
		if !slices.Contains(r.Remarks, want) {
			t.Errorf("%q is not among %q", want, r.Remarks)
		}
	}
	if len(r.Findings) > 0 || a.mostLabels > 10_000 {
		t.Errorf("it gets %d labels; %+v", a.mostLabels, r.Findings)
	}
}

func TestATableThatOverflowsIsFound(t *testing.T) {
	const table = 2048
	r := newNarrowAssembler(func(_ *narrowAssembler, r request, right reply) reply {
		if labelsOf(r) > table {
			return reply{Status: layout.Error, Text: "too many labels"}
		}
		return right
	}).checked(t)
	if len(r.Findings) == 0 || !strings.Contains(r.Findings[0].Message+r.Findings[0].Output, "too many labels") || len(r.Remarks) > 0 {
		t.Errorf("%d findings; %q", len(r.Findings), r.Remarks)
	}
}

func TestShardsAskWhatTheWholeCheckAsks(t *testing.T) {
	// A check counts the requests of each operation in its rows, so equal rows mean equal lists.
	counts := func(shards ...*report.Shard) map[string]int64 {
		sums := map[string]int64{}
		for _, shard := range shards {
			right := reference.WithJCC(encoder.V8, 0).Answer
			target := run.Target{Depth: gen.Quick, Subject: &subject.Func{Label: "some", Answer: func(r request) reply {
				if r.Op != layout.Align && r.Op != layout.Layout || r.Boundary > 64 || layout.Has(r.Items, layout.CallItem) {
					return reply{Status: layout.Skip}
				}
				return right(r)
			}}}
			r, err := run.On(panel.New(nil, nil)).Check(t.Context(), []run.Target{target}, run.DefaultPlan([]oracle.Mode{64}, shard))
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range r.Subjects {
				for _, row := range s.Coverage {
					sums[row.Op+" passed"] += row.Passed
					sums[row.Op+" skipped"] += row.Skipped
				}
			}
		}
		return sums
	}
	whole, parts := counts(nil), counts(&report.Shard{Index: 0, Count: 3}, &report.Shard{Index: 1, Count: 3}, &report.Shard{Index: 2, Count: 3})
	if !maps.Equal(whole, parts) || whole["layout passed"] < 3000 || whole["align passed"] < 500 {
		t.Errorf("the whole has %v, and its parts %v", whole, parts)
	}
}
