package run

import (
	"context"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Decode adds to r the verdict on each target as a decoder, unless r has an error on it. A target
// is asked the candidates of those modes in which it answers a probe, or without a probe in all.
func (e *Engine) Decode(ctx context.Context, r *report.Report, targets []Target, plan Decodings) error {
	for _, target := range targets {
		prefix := target.Name() + ": "
		if !target.MayDecode() || ctx.Err() != nil || slices.ContainsFunc(r.Errors, func(e string) bool { return strings.HasPrefix(e, prefix) }) {
			continue
		}
		d, modes := NewDecoder(ctx, target), plan.Modes
		if plan.Probe {
			var err error
			if modes, err = d.Probe(modes, plan.Shard); err != nil && ctx.Err() == nil {
				r.Errors = append(r.Errors, prefix+err.Error())
			}
		}
		trying := e.Trying(d)
		if plan.AsAsked {
			trying = trying.With((*panel.Panel).KeepWitnesses)
		}
		trying.Jobs = 1 // so that the batches, and what a crash drops of them, are always the same
		verdict, err := trying.Compare(ctx, panel.Witnesses,
			func() Feed { return plan.Feed(modes) },
			func() Feed { return d.inOrder(plan.Ordered(modes)) })
		if err != nil {
			return err
		}
		r.Join(AsCheck(verdict))
	}
	return nil
}

// AsCheck makes the report of a comparison that of a check: as for an encoder,
// only what was judged is a case, and the oracles are only witnesses.
func AsCheck(r *report.Report) *report.Report {
	r.Cases, r.BoundaryDisagreements = 0, nil
	for _, s := range r.Subjects {
		r.Cases += s.Coverage[0].Judged()
	}
	return r
}

// Decodings are what a check asks of a decoder.
type Decodings struct {
	Modes []oracle.Mode
	Shard *report.Shard
	Probe bool
	Feed  func([]oracle.Mode) Feed // of the shard
	// Ordered gives the requests that are asked last, in one batch and in their order, whatever their modes.
	Ordered func([]oracle.Mode) []layout.Request

	AsAsked bool // a finding shows one of the candidates, and not a plainer form of it
}

// DefaultDecodings is the default coverage, or one shard of it.
func DefaultDecodings(modes []oracle.Mode, shard *report.Shard) Decodings {
	mixed := func(modes []oracle.Mode) []layout.Request {
		if !shard.Owns(0) {
			return nil
		}
		return gen.MixedDecodings(modes)
	}
	return Decodings{Modes: modes, Shard: shard, Probe: true, Ordered: mixed, Feed: func(modes []oracle.Mode) Feed {
		if modes == nil { // which spares an encoder the making of it
			return new(gen.List)
		}
		return gen.NewDecodings(modes, shard)
	}}
}

// ListDecodings is the decode requests among some, or one shard of them.
func ListDecodings(requests []layout.Request, shard *report.Shard) Decodings {
	var own []layout.Request
	for i, r := range requests {
		if r.Op == layout.Decode && shard.Owns(int64(i)) {
			own = append(own, layout.NewDecode(r.Mode, []byte(r.Code)))
		}
	}
	return Decodings{
		AsAsked: true,
		Feed:    func([]oracle.Mode) Feed { return new(gen.List) },
		Ordered: func([]oracle.Mode) []layout.Request { return own },
	}
}
