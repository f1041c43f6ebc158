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

	repertoires map[string][]*gen.Repertoire // of each target that has been probed
}

// learn finds out what a target takes, and reports whether it is an encoder at all. It adds the probes that were skipped or hung to a report.
func (e *Encoders) learn(ctx context.Context, target *run.Target, shard *report.Shard, r *report.Report) (encodes bool, err error) {
	if target.IsLinker() {
		return true, nil
	}
	rows, err := e.Engine.Check(ctx, []run.Target{*target}, func(target *run.Target) iter.Seq[[]layout.Request] {
		return run.ListPlan(e.probe(ctx, target), shard)(target)
	})
	if err != nil {
		return false, err
	}
	r.Join(rows)
	return slices.ContainsFunc(e.repertoires[target.Name()], func(r *gen.Repertoire) bool { return !r.IsEmpty() }), nil
}

// probe records the repertoires of a target, and returns the probes that it skipped.
func (e *Encoders) probe(ctx context.Context, target *run.Target) (skipped []layout.Request) {
	ask := target.Prober(ctx)
	e.repertoires[target.Name()] = gen.Learn(e.Modes, func(probes []layout.Request) []gen.Answer {
		answers := ask(probes)
		for i, answer := range answers {
			if answer == gen.Skipped {
				skipped = append(skipped, probes[i])
			}
		}
		return answers
	})
	return skipped
}

// repertoiresOf gives everything for a target that has not been probed.
func (e *Encoders) repertoiresOf(target *run.Target) (all []*gen.Repertoire) {
	if learned, ok := e.repertoires[target.Name()]; ok {
		return learned
	}
	for _, mode := range e.Modes {
		all = append(all, gen.Everything(mode))
	}
	return all
}

// isBrisk reports whether a unit spends its time on short paddings, where most cases are won.
// The first units of a run, and then one in 32, have long ones too.
func isBrisk(unit int64) bool {
	const thorough, every = 8, 32
	return unit >= thorough && unit%every != 0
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
				var requests []layout.Request
				if target.IsLinker() {
					requests = gen.RandomLinks(random, e.Modes, int(count), target.Asks)
				} else {
					requests = gen.RandomRequests(random, e.repertoiresOf(target), int(count), target.Asks, isBrisk(s.First+n-s.RunFrom))
				}
				if !yield(requests) {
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
