package campaign

import (
	"context"
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// DefaultSeed is the seed of a campaign that names none.
const DefaultSeed = 1

// leastRetried is how many cases of a baseline's campaign are run again, unless this campaign had more.
const leastRetried = 1 << 16

// OnTargets runs a campaign on some targets. It draws other requests than a baseline, which may be nil, has judged.
// So if that could excuse a finding, its own requests are asked again: only they show whether the fault has grown.
func OnTargets(ctx context.Context, engine *run.Engine, targets []run.Target, modes []oracle.Mode, options Options, baseline *report.Report) (*report.Report, error) {
	for i := range targets {
		targets[i].Shrink = true
	}
	fuzzer, r, err := For(ctx, engine, targets, modes, options.Shard)
	if err != nil {
		return nil, err
	}
	found, err := Run(ctx, fuzzer, options)
	if err != nil {
		return nil, err
	}
	if r.Join(found); baseline == nil || r.Partial || len(r.Errors) > 0 || !r.Doubts(baseline) {
		return r, nil
	}

	// A record has most requests only as hashes, so the baseline's command must make them anew.
	var again *report.Report
	if baseline.Command == "fuzz" {
		again, err = fuzzer.run(ctx, spanOf(baseline, fuzzer.unitSize(), max(leastRetried, r.Cases)), nil, &state{Kept: keptInputs{}})
	} else if again, err = engine.Check(ctx, targets, run.DefaultPlan(modes, nil)); err == nil {
		err = engine.Decode(ctx, again, targets, run.DefaultDecodings(modes, nil))
	}
	if err != nil {
		return nil, err
	}
	rest := again.Unretried(baseline)
	more, err := engine.Check(ctx, targets, func(t *run.Target) iter.Seq[[]layout.Request] {
		return run.ListPlan(slices.DeleteFunc(slices.Clone(rest), func(r layout.Request) bool { return !t.Asks(r) }), nil)(t)
	})
	if err != nil {
		return nil, err
	}
	again.Join(more)
	r.Retry(again, baseline)
	return r, nil
}

// spanOf gives the start of the campaign that wrote a report. One that ran for a time had whole units.
func spanOf(r *report.Report, unitSize, mostCases int64) span {
	cases := r.JobNumber("--cases", uint64((r.Cases+unitSize-1)/unitSize*unitSize))
	return span{Seed: r.JobNumber("--seed", DefaultSeed), Cases: int64(min(cases, uint64(mostCases)))}
}
