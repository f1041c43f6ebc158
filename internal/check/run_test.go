package check_test

import (
	"context"
	"iter"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/check"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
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
	plan := func(*check.Target) iter.Seq[[]layout.Request] {
		plans++
		return slices.Values([][]layout.Request{{{Op: layout.Nop, Mode: 64, Length: 1}}})
	}
	target := check.Target{Subject: &interrupting{interrupt: cancel}}
	r, err := check.Run(ctx, []check.Target{target, target}, plan, panel.New(nil, nil), 1)
	if err != nil || !r.Partial || r.Failing() != 1 || plans != 1 {
		t.Errorf("%d plans, %v: %+v", plans, err, r)
	}
}
