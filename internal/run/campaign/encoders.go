package campaign

import (
	"context"
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// Encoders fuzzes the requests of some targets. A program is started anew for each unit.
type Encoders struct {
	Engine  *run.Engine
	Modes   []oracle.Mode
	Targets []run.Target

	answered map[string]map[layout.Op]bool // by each target that has been probed
}

// brisk gives the operations of a unit that spends its time where most cases are won: on short
// paddings, and on what the target answers. The first units of a run, and then one in 32, ask everything.
func (e *Encoders) brisk(target *run.Target, unit int64) map[layout.Op]bool {
	const thorough, every = 8, 32
	if unit < thorough || unit%every == 0 {
		return nil
	}
	ops := map[layout.Op]bool{}
	for op := range layout.Op(len(layout.OpNames)) {
		ops[op] = len(e.answered[target.Name()]) == 0 || e.answered[target.Name()][op]
	}
	return ops
}

func (*Encoders) unitSize() int64 { return 4096 }

func (e *Encoders) run(ctx context.Context, s span, shard *report.Shard, _ *state) (*report.Report, error) {
	return e.Engine.Check(ctx, e.Targets, func(target *run.Target) iter.Seq[[]layout.Request] {
		return func(yield func([]layout.Request) bool) {
			for n := int64(0); ; n++ {
				random, count := s.unit(n, e.unitSize())
				if count == 0 {
					return
				}
				if !shard.Owns(s.First + n) {
					continue
				}
				if !yield(gen.RandomRequests(random, e.Modes, int(count), target.Asks, e.brisk(target, s.First+n-s.RunFrom))) {
					return
				}
				e.Engine.Advance(int(count) / len(e.Targets))
			}
		}
	})
}

func (e *Encoders) replay(ctx context.Context, findings []report.Finding, failed []layout.Request) (*report.Report, error) {
	var requests []layout.Request
	for _, f := range findings {
		if r, err := layout.ParseRequestIn(f.Request, f.Context); err == nil {
			if requests = append(requests, r); f.Rule == rules.IsNopAgreement.Name { // is IsNop still answered?
				requests = append(requests, layout.Request{Op: layout.IsNop, Mode: r.Mode, Code: "\x90"})
			}
		}
	}
	requests = append(requests, failed...)
	r, err := e.Engine.Check(ctx, e.Targets, run.ListPlan(requests, nil))
	if err != nil {
		return nil, err
	}
	onOracles := slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Request != "" })
	decoders, err := replayInputs(ctx, e.Engine, panel.Witnesses, onOracles)
	if err != nil {
		return nil, err
	}
	r.Findings = append(r.Findings, decoders.Findings...)
	return r, nil
}
