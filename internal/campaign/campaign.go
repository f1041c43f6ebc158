// Package campaign runs seeded fuzzing, of the oracles or of an encoder, and can resume it.
//
// A campaign is a series of units. Each draws from its own generator, seeded by
// the campaign's seed and its number, so the result does not depend on how
// units are dealt to workers, shards and checkpoints.
package campaign

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/report"
)

// A Fuzzer is one kind of campaign.
type Fuzzer interface {
	// unitSize is the number of cases in a unit.
	unitSize() int64
	run(ctx context.Context, s span, shard *report.Shard, st *state) (*report.Report, error)
	// replay judges the witnesses of earlier findings.
	replay(ctx context.Context, findings []report.Finding) (*report.Report, error)
}

// A span is the cases from the start of unit First on.
type span struct {
	Seed  uint64 `json:"seed,string"`
	First int64  `json:"first_unit"`
	Cases int64  `json:"cases"`
}

// unit returns the generator of the nth unit of the span and its number of cases, which is 0 past the end.
func (s span) unit(n, size int64) (*rand.Rand, int64) {
	return rand.New(rand.NewPCG(s.Seed, uint64(s.First+n))), max(0, min(size, s.Cases-n*size))
}

// Options are a campaign's budget and place. It ends at the first of Cases and Time that is set.
type Options struct {
	Seed  uint64
	Cases int64
	Time  time.Duration
	Shard *report.Shard
	Jobs  int

	StateDir string // "" keeps nothing
	Name     string // campaigns of one name share their state

	Elapsed func(time.Duration) // told of the time spent, at each checkpoint
	Waiting func()              // called if another run holds the state
}

// checkpointEvery bounds the work that a kill can lose.
const checkpointEvery = 2 * time.Second

// Run fuzzes until the budget is spent. With a state, the report covers the earlier runs too.
func Run(ctx context.Context, fuzzer Fuzzer, options Options) (*report.Report, error) {
	st, err := openState(ctx, options)
	if err != nil {
		return nil, err
	}
	defer st.close()
	st.begin(options)
	fixed, err := recheck(ctx, fuzzer, st, options.Shard)
	if err != nil {
		return nil, err
	}

	started := time.Now()
	size := fuzzer.unitSize()
	units := int64(options.Jobs)
	if options.Shard != nil {
		units *= int64(options.Shard.Count)
	}
	for least := units; options.Cases == 0 || st.Remaining > 0; {
		s := span{options.Seed, st.NextUnit, units * size}
		if options.Cases != 0 {
			s.Cases = min(s.Cases, st.Remaining)
		}
		began := time.Now()
		options.Elapsed(began.Sub(started))
		part, err := fuzzer.run(ctx, s, options.Shard, st)
		if err != nil {
			return nil, err
		}
		st.Report.Join(part)
		if part.Partial || len(part.Errors) > 0 {
			break // not saved, so that the next run does these units whole
		}
		st.advance(s, size, part)
		if err := st.save(); err != nil {
			st.Report.Errors = append(st.Report.Errors, err.Error())
			break
		}

		next := checkpointEvery
		if options.Time != 0 {
			if next = min(next, options.Time-time.Since(started)); next <= 0 {
				break
			}
		}
		units = max(least, min(8*units, units*int64(next)/int64(time.Since(began)+1)))
	}
	st.Report.Fixed = fixed
	st.Report.Normalize()
	return st.Report, nil
}

// recheck tries the saved findings on today's subject, and returns those that
// are gone. They leave the report, but are tried again by every later run.
func recheck(ctx context.Context, fuzzer Fuzzer, st *state, shard *report.Shard) ([]report.Finding, error) {
	earlier := slices.Concat(st.Report.Findings, st.Fixed)
	if len(earlier) == 0 {
		return nil, nil
	}
	now, err := fuzzer.replay(ctx, earlier)
	if err != nil {
		return nil, err
	}
	among := func(findings []report.Finding) func(report.Finding) bool {
		ids := map[string]bool{}
		for _, f := range findings {
			ids[f.ID] = true
		}
		return func(f report.Finding) bool { return ids[f.ID] }
	}
	// A fault that needs earlier requests shows only when its whole span runs again.
	replayed, alive := map[span]bool{}, among(now.Findings)
	for _, f := range st.Report.Findings {
		if s, ok := st.FoundIn[f.ID]; ok && !alive(f) && !replayed[s] {
			replayed[s] = true
			part, err := fuzzer.run(ctx, s, shard, st)
			if err != nil {
				return nil, err
			}
			now.Join(part)
		}
	}
	if now.Partial || len(now.Errors) > 0 {
		return nil, nil // nothing is proven fixed; the run itself will meet the same trouble
	}

	alive = among(now.Findings)
	fixed := slices.DeleteFunc(slices.Clone(st.Report.Findings), func(f report.Finding) bool {
		return alive(f) || tookPart(st.Report, f.Subject) && !tookPart(now, f.Subject) // uninstalled, not fixed
	})
	returned := slices.DeleteFunc(now.Findings, among(st.Report.Findings))
	st.Report.Findings = append(slices.DeleteFunc(st.Report.Findings, among(fixed)), returned...)
	st.Fixed = append(slices.DeleteFunc(st.Fixed, alive), fixed...)
	return fixed, nil
}

// tookPart reports whether a run asked the oracle or encoder of that name.
func tookPart(r *report.Report, name string) bool {
	return slices.ContainsFunc(r.Oracles, func(o report.Oracle) bool { return o.Name == name }) ||
		slices.ContainsFunc(r.Subjects, func(s report.Subject) bool { return s.Name == name })
}
