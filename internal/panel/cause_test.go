package panel_test

import (
	"context"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// A subject's failures all go through the experiments, and an oracle's are counted by shape where that is known to be the same.
func TestCountingByShapeChangesNoFinding(t *testing.T) {
	summary := func(r *report.Report) (counts []int64) {
		for _, f := range r.Findings {
			counts = append(counts, f.Count)
		}
		return slices.Sorted(slices.Values(counts))
	}
	byShape := sweep(t, engine(1, nil, xarch.New()), nil)
	byExperiment := try(t, 1, xarch.New(), gen.NewSweep([]oracle.Mode{64}, 1, nil))
	if got, want := summary(byShape), summary(byExperiment); len(want) < 4 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Wherever a run is cut short, a decoder with one fault and no state has one finding, which says whether its cause is certain.
func TestARunThatIsCutShortInventsNoCause(t *testing.T) {
	whole := ""
	var certain, uncertain int
	for _, lastAnswer := range []int{-1, 300, 301, 310, 400, 700, 1000, 1500} {
		ctx, cancel := context.WithCancel(t.Context())
		answers := 0
		target := run.Target{Decodes: true, Subject: &subject.Func{Label: "decoder", Timeout: subject.DefaultTimeout, Answer: func(r layout.Request) layout.Reply {
			answers++
			if answers == lastAnswer {
				cancel()
			}
			if r.Code[0] == 0x67 {
				return layout.Reply{Status: layout.Invalid}
			}
			return reference.Decode([]byte(r.Code), r.Mode)
		}}}
		list := new(gen.List)
		for value := range 299 {
			list.Add(oracle.Mode64, []byte{0x67, 0x2e, 0x0f, 0x1f, 0x80, byte(value), byte(value >> 8), 0, 0})
		}
		r, err := run.On(panel.New(nil, nil)).Trying(run.NewDecoder(ctx, target)).Compare(ctx, panel.OnTrial, func() run.Feed { return list })
		cancel()
		if err != nil || len(r.Findings) != 1 || r.Findings[0].NeedsHistory || r.Findings[0].Count != 299 {
			t.Fatalf("after %d answers: %v, %+v", lastAnswer, err, r)
		}
		switch f := r.Findings[0]; {
		case lastAnswer < 0:
			whole = f.ID
		case f.Unshrunk:
			uncertain++
		case f.ID == whole:
			certain++
		default:
			t.Errorf("after %d answers: %+v", lastAnswer, f)
		}
	}
	if certain == 0 || uncertain == 0 {
		t.Errorf("%d causes were certain, and %d not", certain, uncertain)
	}
}
