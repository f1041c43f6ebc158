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

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
)

// A Fuzzer is one kind of campaign.
type Fuzzer interface {
	// unitSize is the number of cases in a unit.
	unitSize() int64
	run(ctx context.Context, s span, shard *report.Shard, st *state) (*report.Report, error)
	// replay judges the witnesses of earlier findings, and more requests that failed.
	replay(ctx context.Context, findings []report.Finding, requests []layout.Request) (*report.Report, error)
}

// A NewFuzzer makes a fuzzer that works until ctx ends. It returns a report of what it has found the targets to skip.
type NewFuzzer func(ctx context.Context) (Fuzzer, *report.Report, error)

// A span is the cases from the start of unit First on.
type span struct {
	Seed  uint64 `json:"seed,string"`
	First int64  `json:"first_unit"`
	Cases int64  `json:"cases"`

	RunFrom int64 `json:"run_from,omitempty"` // the first unit of its run

	until time.Time // if set, no more cases need be drawn after it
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
	Grace time.Duration // how long after Time the work that is in hand may go on
	Shard *report.Shard
	Jobs  int

	Accepted []report.Finding // by a baseline; the run tells which are fixed

	StateDir string // "" keeps nothing
	Name     string // campaigns of one name share their state

	Elapsed func(time.Duration) // told of the time spent, at each checkpoint
	Waiting func()              // called if another run holds the state
}

// DefaultSeed is the seed of a campaign that names none.
const DefaultSeed = 1

// checkpointEvery bounds the work that a kill can lose.
const checkpointEvery = 2 * time.Second

// Run fuzzes until the budget is spent. With a state, the report covers the earlier runs too.
func Run(ctx context.Context, newFuzzer NewFuzzer, options Options) (*report.Report, error) {
	st, err := openState(ctx, options)
	if err != nil {
		return nil, err
	}
	defer st.close()
	resumed := st.begin(options)

	// The last cases are planned to end when the time does. What is still at work after the grace is cut short.
	started, timed := time.Now(), ctx
	if options.Time != 0 {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, options.Time+options.Grace)
		defer cancel()
	}
	fuzzer, r, err := newFuzzer(timed)
	if err != nil {
		return nil, err
	}
	fixed, err := recheck(timed, fuzzer, st, options.Shard, resumed)
	if err != nil {
		return nil, err
	}
	accepted, err := fixedAmong(timed, fuzzer, notAmong(slices.Concat(st.Report.Findings, fixed), options.Accepted))
	if err != nil {
		return nil, err
	}
	casesBefore := st.Report.Cases
	c := &campaign{options, fuzzer, st, started}
	if err := c.spend(ctx, timed); err != nil {
		return nil, err
	}
	if ctx.Err() == nil && timed.Err() != nil {
		r.Partial = false // The probes may have taken all the time, which is no interruption.
		foundNew := len(notAmong(options.Accepted, r.Findings)) > 0
		if st.Report.Cases == casesBefore && !foundNew {
			r.Errors = append(r.Errors, "--time ran out before any case was judged: give the run more")
		}
	}

	r.ForgetCases()
	r.Join(st.Report)
	r.Fixed = notAmong(r.Findings, append(fixed, accepted...))
	if r.RunFrom > 0 {
		r.Remarks = append(r.Remarks, "The counts include the earlier runs of this campaign.")
	}
	r.Normalize()
	return r, nil
}

// A campaign is one run, once it is ready to draw cases.
type campaign struct {
	Options
	fuzzer  Fuzzer
	st      *state
	started time.Time
}

// spend runs spans of cases, and saves the state after each. Ctrl-C ends ctx, and the clock ends timed.
func (c *campaign) spend(ctx, timed context.Context) error {
	st := c.st
	size := c.fuzzer.unitSize()
	least := int64(c.Jobs)
	if c.Shard != nil {
		least *= int64(c.Shard.Count)
	}
	for units := least; c.Cases == 0 || st.Remaining > 0; {
		s := span{Seed: c.Seed, First: st.NextUnit, Cases: units * size, RunFrom: st.Report.RunFrom}
		if c.Cases != 0 {
			s.Cases = min(s.Cases, st.Remaining)
		} else {
			s.until = c.started.Add(c.Time)
		}
		began := time.Since(c.started)
		c.Elapsed(began)
		part, err := c.fuzzer.run(timed, s, c.Shard, st)
		if err != nil {
			return err
		}
		isLate := ctx.Err() == nil && timed.Err() != nil
		if isLate {
			c.endLate(part)
		}
		st.add(part)
		if part.Partial || len(part.Errors) > 0 || isLate && c.Cases != 0 {
			return nil // not saved, so that the next run does these units whole
		}
		s.until = time.Time{}
		st.advance(s, size, part)
		if err := st.save(); err != nil {
			st.Report.Errors = append(st.Report.Errors, err.Error())
			return nil
		}

		now := time.Since(c.started)
		next := checkpointEvery
		if c.Time != 0 {
			next = min(next, c.Time-now)
		}
		if next <= 0 {
			return nil
		}
		units = max(least, min(8*units, units*int64(next)/int64(now-began+1)))
	}
	return nil
}

// endLate makes a span that the clock has cut short the last one of a whole run.
func (c *campaign) endLate(part *report.Report) {
	part.Partial = false
	part.Remarks = append(part.Remarks, "The time ran out in the middle of some cases, and those that were left were not judged.")
	// A witness that was left half shrunk does not make a second finding of a fault that has one.
	for i := range part.Findings {
		f := &part.Findings[i]
		if at := report.IndexOfCause(c.st.Report.Findings, f); f.Unshrunk && at >= 0 {
			f.ID = c.st.Report.Findings[at].ID
		}
	}
}
