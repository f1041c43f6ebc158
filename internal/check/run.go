package check

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Plan gives the batches of requests for a target.
type Plan func(*Target) iter.Seq[[]layout.Request]

// DefaultPlan is the default coverage, or one shard of it.
func DefaultPlan(modes []oracle.Mode, shard *report.Shard) Plan {
	return func(t *Target) iter.Seq[[]layout.Request] { return shardOf(gen.Default(modes, t.Asks), shard) }
}

// ListPlan is those of some requests that the target takes, or one shard of them.
func ListPlan(requests []layout.Request, shard *report.Shard) Plan {
	return func(t *Target) iter.Seq[[]layout.Request] {
		taken := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool { return !subject.Takes(t.Subject, r) })
		return shardOf([][]layout.Request{taken}, shard)
	}
}

func shardOf(batches [][]layout.Request, shard *report.Shard) iter.Seq[[]layout.Request] {
	n := int64(-1)
	for i := range batches {
		batches[i] = slices.DeleteFunc(batches[i], func(layout.Request) bool { n++; return !shard.Owns(n) })
	}
	return slices.Values(batches)
}

// Run checks up to jobs targets at a time. A target that cannot be checked is
// one of the report's Errors, and the others still are. If ctx ends first, the report is partial.
func Run(ctx context.Context, targets []Target, plan Plan, panel *panel.Panel, jobs int) (*report.Report, error) {
	bench := &Bench{Panel: panel}
	parts := make([]*report.Report, len(targets))
	var group errgroup.Group
	group.SetLimit(jobs)
	for i := range targets {
		group.Go(func() error {
			parts[i] = &report.Report{}
			if ctx.Err() == nil { // even a plan costs an assembler some runs
				parts[i] = runOne(ctx, &targets[i], plan, bench)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in the parts

	r := &report.Report{Schema: report.Schema, Partial: ctx.Err() != nil}
	if err := panel.Report(r, true); err != nil {
		return nil, err
	}
	for _, part := range parts {
		r.Join(part)
	}
	r.Normalize()
	return r, nil
}

func runOne(ctx context.Context, target *Target, plan Plan, bench *Bench) *report.Report {
	checker := New(*target, bench)
	var failure error
	for requests := range plan(target) {
		if failure = checker.Check(ctx, requests); failure != nil {
			break
		}
	}
	r, err := checker.Report(ctx)
	if err != nil && ctx.Err() != nil { // interrupted while confirming a witness; now it will not ask
		r, err = checker.Report(ctx)
	}
	if err != nil {
		r, failure = &report.Report{Schema: report.Schema}, err
	}
	if failure != nil && ctx.Err() == nil {
		r.Errors = append(r.Errors, fmt.Sprintf("%s: %v", target.Name(), failure))
	}
	return r
}

// Scopes gives each group of targets a copy of what is wanted of them.
func Scopes(targets []Target, wanted report.Scope) (scopes []report.Scope) {
	for i, t := range targets {
		if i == 0 || t.Group != targets[i-1].Group {
			wanted.Target = t.Group
			scopes = append(scopes, wanted)
		}
		scope := &scopes[len(scopes)-1]
		scope.Subjects = append(scope.Subjects, t.Name())
		if s, ok := t.Subject.(subject.Diagnosable); ok {
			scope.Diagnosis = s.Diagnosis
		}
	}
	return scopes
}
