package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run/targets"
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
	job := newJob(cmd).withTargets()
	var chosen vectors.Selection
	addSelectionFlags(cmd, &chosen)
	job.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		return job.replay(ctx, names, chosen, panel.OnTrial)
	})
	return cmd
}

func (j *job) replay(ctx context.Context, names []string, chosen vectors.Selection, stance panel.Stance) (*report.Report, error) {
	plain := !j.hasTargets(names)
	if plain {
		names = []string{reference.Name}
	} else if chosen.Modes == nil {
		chosen.Modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}
	}
	vectors, err := chosen.Vectors()
	if err != nil {
		return nil, err
	}
	j.modes = chosen.Modes
	all, r, err := j.open(names)
	if err != nil {
		return nil, err
	}
	rp := replay.Replay{Engine: j.engine(0), Vectors: vectors, Shard: j.shard, Flags: spell(j.cmd, "corpus", "oracles", "known")}
	var verdicts *report.Report
	if plain {
		r.Scopes = nil
		verdicts, err = rp.Ours(ctx, all, stance)
	} else {
		verdicts, err = rp.Theirs(ctx, all)
	}
	if err != nil {
		return nil, err
	}
	r.Join(verdicts)
	return r, nil
}

// selfCheck is the job of diffrun with no command.
func (j *job) selfCheck(ctx context.Context, _ []string) (*report.Report, error) {
	r, err := j.check(ctx, []string{reference.Name}, targets.ShareLayouts)
	if err != nil {
		return nil, err
	}
	var chosen vectors.Selection
	if j.cmd.Flags().Changed("mode") {
		chosen.Modes = j.modes
	}
	replayed, err := j.replay(ctx, nil, chosen, panel.MeasuredOnTrial)
	if err != nil {
		return nil, err
	}
	r.Join(replayed)
	return r, nil
}
