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
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// A Fuzzer is one kind of campaign.
type Fuzzer interface {
	// unitSize is the number of cases in a unit.
	unitSize() int64
	run(ctx context.Context, s span, shard *report.Shard, st *state) (*report.Report, error)
	// replay judges the witnesses of earlier findings, and more requests that failed.
	replay(ctx context.Context, findings []report.Finding, requests []layout.Request) (*report.Report, error)
}

// A span is the cases from the start of unit First on.
type span struct {
	Seed  uint64 `json:"seed,string"`
	First int64  `json:"first_unit"`
	Cases int64  `json:"cases"`

	RunFrom int64 `json:"run_from,omitempty"` // the first unit of its run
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
	fixed, err := recheck(ctx, fuzzer, st, options.Shard, st.begin(options))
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
		s := span{options.Seed, st.NextUnit, units * size, st.Report.RunFrom}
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
// are fixed. They leave the report, but are tried again by every later run.
func recheck(ctx context.Context, fuzzer Fuzzer, st *state, shard *report.Shard, resumed bool) (fixed []report.Finding, err error) {
	saved, requests := st.Report.Findings, st.Report.FailedRequests()
	if !resumed {
		st.Report.Forget() // the subject may have changed since
	}
	if len(saved)+len(st.Fixed) == 0 {
		return nil, nil
	}
	now, err := fuzzer.replay(ctx, slices.Concat(saved, st.Fixed), requests)
	if err != nil {
		return nil, err
	}
	find := func(id string) int {
		return slices.IndexFunc(now.Findings, func(f report.Finding) bool { return f.ID == id })
	}
	passes := map[string]bool{}
	for _, f := range saved {
		passes[f.ID] = witnessPasses(now, &f)
	}
	// A fault that needs earlier requests shows only when its whole span runs again.
	replayed := map[span]bool{}
	for _, f := range saved {
		if s, ok := st.FoundIn[f.ID]; ok && find(f.ID) < 0 && !replayed[s] {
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

	st.Fixed = slices.DeleteFunc(st.Fixed, func(f report.Finding) bool { return find(f.ID) >= 0 })
	var kept []report.Finding
	for _, f := range saved {
		f.Message = strings.TrimSuffix(f.Message, notJudged)
		switch i := find(f.ID); {
		case i >= 0 && resumed && now.Findings[i].Request == f.Request && now.Findings[i].Bytes == f.Bytes:
			now.Findings[i] = f // so that an interruption leaves no trace
		case i >= 0:
			now.Findings[i].Count = f.Count // and today's witness
		case passes[f.ID]:
			fixed = append(fixed, f)
		default:
			f.Message += notJudged
			kept = append(kept, f)
		}
	}
	st.Report.Findings, st.Fixed = append(kept, now.Findings...), append(st.Fixed, fixed...)
	if !resumed {
		st.Report.Remember(now)
	}
	return fixed, nil
}

const notJudged = "; an earlier run found this, and its witness was skipped or went wrong in another way in this one"

// witnessPasses reports whether a replay judged the witness of a finding, and found it right.
func witnessPasses(replay *report.Report, f *report.Finding) bool {
	if request, err := layout.ParseRequestIn(f.Request, f.Context); err == nil {
		return replay.Passed(f.Subject, request) && (f.Rule != rules.IsNopAgreement.Name || replay.Checks(f.Subject, layout.IsNop, f.Mode))
	}
	return f.Rule == rules.ReferenceIsNop.Name || slices.ContainsFunc(replay.Oracles, func(o report.Oracle) bool { return o.Name == f.Subject })
}
