package campaign

import (
	"context"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// For returns a fuzzer of whichever of encoding and decoding the targets answer, and a
// report of what they skipped. A target that cannot be asked is left to the encoders, who say why.
func For(ctx context.Context, engine *run.Engine, targets []run.Target, modes []oracle.Mode, shard *report.Shard) (Fuzzer, *report.Report, error) {
	encoders, skipped := &Encoders{Engine: engine, Modes: modes, repertoires: map[string][]*gen.Repertoire{}}, new(report.Report)
	var decoders []*run.Decoder
	var decoded []oracle.Mode
	for _, target := range targets {
		var answered []oracle.Mode
		if target.MayDecode() {
			d := run.NewDecoder(ctx, target)
			if answered, _ = d.Probe(modes, shard); answered != nil {
				decoders, decoded = append(decoders, d), append(decoded, answered...)
			}
			rows, err := d.Drain()
			if err != nil {
				return nil, nil, err
			}
			skipped.Join(rows)
		}
		encodes, err := encoders.learn(ctx, &target, shard, skipped)
		if err != nil {
			return nil, nil, err
		}
		if answered == nil || encodes {
			encoders.Targets = append(encoders.Targets, target)
		}
	}
	decoding := &Oracles{Engine: engine.Trying(decoders...), Modes: slices.Compact(slices.Sorted(slices.Values(decoded)))}
	switch {
	case decoders == nil:
		return encoders, skipped, nil
	case encoders.Targets == nil:
		return decoding, skipped, nil
	}
	decoding.ownUnit = encoders.unitSize()
	return &halves{encoders, decoding}, skipped, nil
}

// halves gives half of each unit to each of two fuzzers, whose units are of one size.
type halves [2]Fuzzer

func (h *halves) unitSize() int64 { return 2 * h[0].unitSize() }

func (h *halves) run(ctx context.Context, s span, shard *report.Shard, st *state) (*report.Report, error) {
	return h.join(func(i int) (*report.Report, error) {
		half := s
		half.Cases = (s.Cases + 1 - int64(i)) / 2
		return h[i].run(ctx, half, shard, st)
	})
}

func (h *halves) replay(ctx context.Context, findings []report.Finding, requests []layout.Request) (*report.Report, error) {
	return h.join(func(i int) (*report.Report, error) { return h[i].replay(ctx, findings, requests) })
}

func (h *halves) join(do func(i int) (*report.Report, error)) (*report.Report, error) {
	both := new(report.Report)
	for i := range h {
		part, err := do(i)
		if err != nil {
			return nil, err
		}
		both.Join(part)
	}
	both.BoundaryDisagreements = nil // of only half the cases
	return both, nil
}

// OnTargets runs a campaign on some targets, and shrinks what fails.
func OnTargets(ctx context.Context, engine *run.Engine, targets []run.Target, modes []oracle.Mode, options Options) (*report.Report, error) {
	for i := range targets {
		targets[i].Shrink = true
	}
	return Run(ctx, func(ctx context.Context) (Fuzzer, *report.Report, error) {
		return For(ctx, engine, targets, modes, options.Shard)
	}, options)
}

// OnOracles runs a campaign that compares the oracles.
func OnOracles(ctx context.Context, engine *run.Engine, modes []oracle.Mode, options Options) (*report.Report, error) {
	return Run(ctx, func(context.Context) (Fuzzer, *report.Report, error) {
		return &Oracles{Engine: engine, Modes: modes}, new(report.Report), nil
	}, options)
}
