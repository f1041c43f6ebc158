package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
)

func corpusReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [TARGET]",
		Short: "Run the vectors on the oracles and the reference, or on an encoder",
		Long: `Replay with no target holds the model, the CPU, the rules and the reference
encoder to every vector, and reports each decoder divergence that is not known.

With a TARGET or --exec, as for check, it asks that encoder the requests of the
vectors, in 32 and 64-bit mode unless --mode says otherwise. Any right padding
passes: exact bytes count only with --expect, and for the reference's styles.`,
		Example: `  diffrun corpus replay
  diffrun corpus replay --exec ./my-encoder --corpus testdata/nopdiff
  diffrun corpus replay gas --kind fault`,
	}
	flags := newTargetFlags(newJob(cmd))
	var chosen selection
	chosen.addFlags(cmd)
	flags.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		return flags.replay(ctx, names, chosen)
	})
	return cmd
}

func (t *targetFlags) replay(ctx context.Context, names []string, chosen selection) (*report.Report, error) {
	plain := len(names)+len(t.commands) == 0
	if plain {
		names = []string{reference.Name}
	} else if chosen.modes == nil {
		chosen.modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}
	}
	vectors, err := chosen.vectors()
	if err != nil {
		return nil, err
	}
	t.modes = chosen.modes
	targets, r, err := t.open(names)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		if style, ok := strings.CutPrefix(targets[i].Name(), reference.Name+"/"); ok && targets[i].ExactIsNop && t.expect == "" {
			targets[i].Expect = reference.New(encoder.Style(style))
			targets[i].Expect.Label = style
		}
	}
	judges, err := t.panel(0)
	if err != nil {
		return nil, err
	}
	run := replay.Run{Vectors: vectors, Shard: t.shard, Flags: spell(t.cmd, only("corpus", "oracles", "known"))}
	if plain {
		judged, err := run.Oracles(judges)
		if err != nil {
			return nil, err
		}
		r.Join(judged)
		judges = panel.New(nil, nil) // the oracles have just seen these instructions
	}
	verdicts, err := run.Encoders(ctx, targets, judges, t.jobs)
	if err != nil {
		return nil, err
	}
	if plain {
		verdicts.Cases, verdicts.Subjects, r.Scopes = 0, nil, nil // a case is a vector, however many styles it is put to
	}
	r.Join(verdicts)
	r.Normalize()
	return r, nil
}

// selfCheck is the job of diffrun with no command.
func (t *targetFlags) selfCheck(ctx context.Context, _ []string) (*report.Report, error) {
	r, err := t.check(ctx, []string{reference.Name})
	if err != nil {
		return nil, err
	}
	var chosen selection
	if t.cmd.Flags().Changed("mode") {
		chosen.modes = t.modes
	}
	replayed, err := t.replay(ctx, nil, chosen)
	if err != nil {
		return nil, err
	}
	// A release that the known list was not made from has faults of its own, which say nothing about nopdiff.
	for i := range replayed.Findings {
		f := &replayed.Findings[i]
		f.Advisory = !f.Known && panel.BlamesDecoder(f.Rule) && slices.ContainsFunc(replayed.Oracles, func(o report.Oracle) bool {
			return o.Name == f.Subject && !t.known.Covers(oracle.Info{Name: o.Name, Version: o.Version})
		})
	}
	r.Join(replayed)
	r.Normalize()
	return r, nil
}
