package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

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
	job := &targetFlags{job: newJob(cmd)}
	job.Bulk = true
	job.addCommandFlags()
	job.addEmulatorFlag()
	var mode oracle.Mode
	addModeFlag(cmd, &mode)
	job.runs(func(ctx context.Context, files []string) (*report.Report, error) {
		lines := gen.NewLines(ctx, files, mode, job.shard, job.jobs)
		return job.compare(ctx, job.engine(-1), []oracle.Mode{mode}, func([]oracle.Mode) func() run.Feed {
			return func() run.Feed { return &gen.LineFeed{Lines: lines} }
		})
	})
	return cmd
}
