package run_test

import (
	"context"
	"iter"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/run"
)

// An interrupting subject gives no bytes, and ends the run when it is asked the second time.
type interrupting struct {
	asked     int
	interrupt func()
}

func (*interrupting) Name() string { return "interrupting" }

func (s *interrupting) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	if s.asked++; s.asked == 2 {
		s.interrupt()
	}
	return slices.Repeat([]layout.Reply{{Status: layout.Bytes}}, len(requests)), ctx.Err()
}

func TestAnInterruptedRunKeepsItsFindingsAndStartsNoOtherTarget(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	plans := 0
	plan := func(*run.Target) iter.Seq[[]layout.Request] {
		plans++
		return slices.Values([][]layout.Request{{{Op: layout.Nop, Mode: 64, Length: 1}}})
	}
	target := run.Target{Subject: &interrupting{interrupt: cancel}}
	r, err := run.On(panel.New(nil, nil)).Check(ctx, []run.Target{target, target}, plan)
	if err != nil || !r.Partial || r.Failing() != 1 || plans != 1 {
		t.Errorf("%d plans, %v: %+v", plans, err, r)
	}
}
