package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/targets"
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
  diffrun sweep --emulator qemu-x86_64 --prefixes 1
  diffrun sweep --prefixes 4 --shard 0/8 --out shard-0.json`,
		Args: cobra.NoArgs,
	}
	job := newJob(cmd).withModes()
	job.Bulk = true
	job.addCommandFlags()
	job.addEmulatorFlag()
	var prefixes int
	addFlag(cmd, &prefixes, "prefixes", "n", strconv.Itoa(gen.UsualPrefixes), "the longest run of prefixes", between(0, gen.MostPrefixes))
	job.runs(func(ctx context.Context, _ []string) (*report.Report, error) {
		sweep := gen.NewSweep(job.modes, prefixes, job.shard)
		engine := job.engine(sweep.Size()).With((*panel.Panel).DrawMaps)
		if job.commands == nil && job.emulators == nil {
			engine = engine.With(watchIsNop)
		}
		return job.compare(ctx, engine, job.modes, func(modes []oracle.Mode) run.Feed {
			if len(modes) < len(job.modes) { // An emulator lacks some, and has the only worker.
				return gen.NewSweep(modes, prefixes, job.shard)
			}
			return sweep
		})
	})
	return cmd
}

func watchIsNop(panel *panel.Panel) { panel.WatchIsNop(reference.IsNop) }

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff FILE...",
		Short: "Compare the oracles on the first instruction of each line of hex",
		Long: `Diff puts the first instruction of each line before the oracles, and groups
the ways in which they go wrong by cause. A FILE of - is standard input.
objdump and ndisasm are slow, so they take part only when they are named.`,
		Example: `  echo f0 0f 1f 00 | diffrun diff -
  diffrun diff candidates.txt --oracles capstone=old.so,capstone=new.so
  diffrun diff candidates.txt --exec ./my-decoder`,
		Args: cobra.MinimumNArgs(1), Annotations: readsArguments,
	}
	job := newJob(cmd)
	job.Bulk = true
	job.addCommandFlags()
	job.addEmulatorFlag()
	var mode oracle.Mode
	addModeFlag(cmd, &mode)
	job.runs(func(ctx context.Context, files []string) (*report.Report, error) {
		lines := gen.NewLines(ctx, files, mode, job.shard, job.jobs)
		return job.compare(ctx, job.engine(-1), []oracle.Mode{mode}, func([]oracle.Mode) run.Feed { return &gen.LineFeed{Lines: lines} })
	})
	return cmd
}

// compare runs a comparison with the programs of --exec and --emulator.
func (j *job) compare(ctx context.Context, engine *run.Engine, modes []oracle.Mode, feed func([]oracle.Mode) run.Feed) (*report.Report, error) {
	c, err := j.comparison(engine, modes)
	if err != nil {
		return nil, err
	}
	return c.Run(ctx, feed)
}

func (j *job) comparison(engine *run.Engine, modes []oracle.Mode) (c *targets.Comparison, err error) {
	if err := j.checkCommandFlags(len(j.emulators) + len(j.commands)); err != nil {
		return nil, err
	}
	c = &targets.Comparison{
		Engine: engine, Modes: modes, ModesNamed: j.cmd.Flags().Changed("mode"),
		Emulators: j.emulators, Label: j.label, Timeout: j.timeout, Flags: spell(j.cmd, "label", "timeout"),
	}
	if j.commands != nil {
		c.Decoders, _, err = j.open(nil)
	}
	return c, err
}
