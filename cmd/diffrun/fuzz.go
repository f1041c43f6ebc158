package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run/campaign"
)

const (
	defaultFuzzTime = 10 * time.Second

	// A run with --time ends soon after that. With no budget at all, it has time to wait out a target that hangs.
	fuzzGrace        = 1500 * time.Millisecond
	defaultFuzzGrace = time.Minute
)

func fuzzCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fuzz [TARGET]",
		Short: "Run a seeded campaign on the oracles, or on an encoder or decoder",
		Long: `Fuzz with no target compares the oracles on generated and mutated instructions.
With a TARGET or --exec, as for check, it asks that target random requests:
to encode, to decode, or half of each, as it answers them.
With --emulator, it has that run random padding.
The same --seed and --cases give the same report at any --jobs.

With --state, a run goes on where the last one stopped, and first tries the
earlier findings again. Its report covers all the runs.`,
		Example: `  diffrun fuzz --time 1m
  diffrun fuzz --exec ./my-encoder --cases 1000000 --seed 7
  diffrun fuzz reference --time 10m --state .fuzz/state`,
	}
	job := newJob(cmd).withModes().withTargets()
	job.Bulk = true
	job.addEmulatorFlag()
	var options campaign.Options
	cmd.Flags().Uint64Var(&options.Seed, "seed", campaign.DefaultSeed, "the seed of the generator")
	cmd.Flags().Int64Var(&options.Cases, "cases", 0, "stop after this many cases")
	addFlag(cmd, &options.Time, "time", "duration", "", "end the whole run after this long (default 10s, without --cases)", parseDuration)
	cmd.Flags().StringVar(&options.StateDir, "state", "", "the `folder` in which the campaign is saved and resumed")

	job.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		if cmd.Flags().Changed("cases") && options.Cases <= 0 {
			return nil, errors.New("--cases must be above zero")
		}
		options.Grace = fuzzGrace
		if options.Cases == 0 && options.Time == 0 {
			options.Time, options.Grace = defaultFuzzTime, defaultFuzzGrace
		}
		if baseline := job.out.Baseline(); baseline != nil {
			options.Accepted = baseline.FindingsOf(&report.Report{Command: cmd.Name(), Job: job.commandLine(names, "shard")})
		}
		options.Jobs, options.Shard = job.jobs, job.shard
		options.Name = job.commandLine(names, "seed", "cases", "time", "timeout")
		options.Waiting = func() { fmt.Fprintln(os.Stderr, "diffrun: waiting for another run of this campaign to end") }

		total := options.Cases
		if total == 0 || job.shard != nil {
			total = -1
		}
		options.Elapsed = job.showTimeLeft(options.Time)
		if job.emulators != nil {
			return job.fuzzEmulators(ctx, names, job.engine(total), options)
		}
		targets, r, err := job.open(names)
		if err != nil {
			return nil, err
		}
		var found *report.Report
		if job.hasTargets(names) {
			found, err = campaign.OnTargets(ctx, job.engine(total), targets, job.modes, options)
		} else {
			found, err = campaign.OnOracles(ctx, job.engine(total).With(watchIsNop), job.modes, options)
		}
		if err != nil {
			return nil, err
		}
		r.Join(found)
		return r, nil
	})
	return cmd
}

// showTimeLeft returns a function that writes what is left of a budget on the progress bar.
func (j *job) showTimeLeft(budget time.Duration) func(time.Duration) {
	return func(elapsed time.Duration) {
		if j.bar != nil && budget != 0 {
			j.bar.Describe(fmt.Sprint((budget - elapsed).Round(time.Second), " left"))
		}
	}
}
