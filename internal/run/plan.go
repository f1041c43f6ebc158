package run

import (
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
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

// ListPlan is those of some requests that the target takes as an encoder, or one shard of them.
func ListPlan(requests []layout.Request, shard *report.Shard) Plan {
	return func(t *Target) iter.Seq[[]layout.Request] {
		taken := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool { return r.Op == layout.Decode || !subject.Takes(t.Subject, r) })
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
