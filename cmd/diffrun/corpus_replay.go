package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/vectors"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
)

func corpusReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [TARGET]",
		Short: "Run the vectors on the oracles and the reference, or on an encoder or decoder",
		Long: `Replay with no target holds the model, the CPU, the rules and the reference
encoder to every vector, and reports each decoder divergence that is not known.

With a TARGET or --exec, as for check, it asks that encoder the requests of the
vectors, in 32 and 64-bit mode unless --mode says otherwise. Any right padding
passes: exact bytes count only with --expect, and for the reference's styles.
A decoder is asked the encodings.`,
		Example: `  diffrun corpus replay
  diffrun corpus replay --exec ./my-encoder --corpus testdata/nopdiff
  diffrun corpus replay gas --kind fault`,
	}
	flags := newTargetFlags(newJob(cmd))
	var chosen vectors.Selection
	addSelectionFlags(cmd, &chosen)
	flags.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		return flags.replay(ctx, names, chosen, panel.OnTrial)
	})
	return cmd
}

func (t *targetFlags) replay(ctx context.Context, names []string, chosen vectors.Selection, stance panel.Stance) (*report.Report, error) {
	plain := len(names)+len(t.commands) == 0
	if plain {
		names = []string{reference.Name}
	} else if chosen.Modes == nil {
		chosen.Modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}
	}
	vectors, err := chosen.Vectors()
	if err != nil {
		return nil, err
	}
	t.modes = chosen.Modes
	targets, r, err := t.open(names)
	if err != nil {
		return nil, err
	}
	rp := replay.Replay{Engine: t.engine(0), Vectors: vectors, Shard: t.shard, Flags: spell(t.cmd, only("corpus", "oracles", "known"))}
	var verdicts *report.Report
	if plain {
		r.Scopes = nil
		verdicts, err = rp.Ours(ctx, targets, stance)
	} else {
		verdicts, err = rp.Encoders(ctx, targets)
		if err == nil {
			err = rp.Decoders(ctx, targets, verdicts)
		}
	}
	if err != nil {
		return nil, err
	}
	r.Join(verdicts)
	return r, nil
}

// selfCheck is the job of diffrun with no command.
func (t *targetFlags) selfCheck(ctx context.Context, _ []string) (*report.Report, error) {
	t.shareLayouts = true // the styles have one builder
	r, err := t.check(ctx, []string{reference.Name})
	if err != nil {
		return nil, err
	}
	var chosen vectors.Selection
	if t.cmd.Flags().Changed("mode") {
		chosen.Modes = t.modes
	}
	replayed, err := t.replay(ctx, nil, chosen, panel.MeasuredOnTrial)
	if err != nil {
		return nil, err
	}
	r.Join(replayed)
	return r, nil
}
