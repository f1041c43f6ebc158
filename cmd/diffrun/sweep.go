package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

func sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Compare the oracles on every encoding of the padding family",
		Long: `Sweep tries every run of up to --prefixes prefixes on every opcode of the
padding family, with every ModRM and the SIB bytes that matter; then runs around
the 15-byte limit, and truncations. The reference's IsNop is held to the same truth.
objdump and ndisasm are slow, so they take part only when they are named.`,
		Example: `  diffrun sweep
  diffrun sweep --prefixes 3 --mode 16,32,64 --oracles model,cpu
  diffrun sweep --exec ./my-decoder
  diffrun sweep --prefixes 4 --shard 0/8 --out shard-0.json`,
		Args: cobra.NoArgs,
	}
	job := &targetFlags{job: newJob(cmd).withModes()}
	job.Bulk = true
	job.addCommandFlags()
	var prefixes int
	addFlag(cmd, &prefixes, "prefixes", "n", "2", "the longest run of prefixes", between(0, gen.MostPrefixes))
	job.runs(func(ctx context.Context, _ []string) (*report.Report, error) {
		sweep := gen.NewSweep(job.modes, prefixes, job.shard)
		equip := []func(*panel.Panel){(*panel.Panel).DrawMaps}
		if job.commands == nil {
			equip = append(equip, watchIsNop)
		}
		return job.compare(ctx, job.engine(sweep.Size(), equip...), job.modes, func([]oracle.Mode) func() run.Feed {
			return func() run.Feed { return sweep }
		})
	})
	return cmd
}

func watchIsNop(panel *panel.Panel) { panel.WatchIsNop(reference.IsNop) }
