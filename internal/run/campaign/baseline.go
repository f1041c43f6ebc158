package campaign

import (
	"context"
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// DefaultSeed is the seed of a campaign that names none.
const DefaultSeed = 1

// leastRetried is how many cases of a baseline's campaign are run again, unless this run had more.
const leastRetried = 1 << 16

// Retry asks targets a baseline's own requests again, if it would excuse a finding of r that
// is on other requests. Only they show whether the fault has grown. The baseline may be nil.
func Retry(ctx context.Context, engine *run.Engine, targets []run.Target, r, baseline *report.Report) error {
	if baseline == nil || targets == nil || len(baseline.Modes()) == 0 || !r.Doubts(baseline) {
		return nil
	}
	again, err := repeat(ctx, engine, targets, baseline, max(leastRetried, r.Cases))
	if err != nil {
		return err
	}
	rest := again.Unretried(baseline)
	more, err := engine.Check(ctx, targets, func(t *run.Target) iter.Seq[[]layout.Request] {
		return run.ListPlan(slices.DeleteFunc(slices.Clone(rest), func(r layout.Request) bool { return !t.Asks(r) }), nil)(t)
	})
	if err != nil {
		return err
	}
	again.Join(more)
	r.Retry(again, baseline)
	return nil
}

// repeat runs the start of the campaign or the sweep that wrote a report, or else a check, since a record has most requests only as hashes.
func repeat(ctx context.Context, engine *run.Engine, targets []run.Target, old *report.Report, mostCases int64) (*report.Report, error) {
	modes := old.Modes()
	if old.Command == "sweep" {
		r, prefixes := new(report.Report), min(old.JobNumber("--prefixes", gen.UsualPrefixes), gen.UsualPrefixes)
		return r, engine.Decode(ctx, r, targets, run.Decodings{Modes: modes, Feed: func(modes []oracle.Mode) run.Feed {
			return gen.NewSweep(modes, int(prefixes), nil)
		}})
	} else if old.Command != "fuzz" {
		r, err := engine.Check(ctx, targets, run.DefaultPlan(modes, nil))
		if err != nil {
			return nil, err
		}
		return r, engine.Decode(ctx, r, targets, run.DefaultDecodings(modes, nil))
	}
	fuzzer, _, err := For(ctx, engine, targets, modes, nil)
	if err != nil {
		return nil, err
	}
	size := fuzzer.unitSize()
	cases := old.JobNumber("--cases", uint64((old.Cases+size-1)/size*size)) // a run for a time has whole units
	return fuzzer.run(ctx, span{old.JobNumber("--seed", DefaultSeed), old.RunFrom, int64(min(cases, uint64(mostCases))), old.RunFrom}, nil, &state{Kept: keptInputs{}})
}
