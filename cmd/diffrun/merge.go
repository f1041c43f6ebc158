package main

import (
	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/output"
)

func mergeCommand() *cobra.Command {
	var out output.Output
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the JSON reports of shards, or write one report in another format",
		Long: `Merge joins all the shards of a job into exactly the report that one run gives.
It refuses a missing, repeated or mismatched shard. Its exit status is the report's.`,
		Example: `  diffrun merge shard-*.json
  diffrun merge report.json --out report.html`,
		Args: cobra.MinimumNArgs(1), Annotations: readsArguments,
		RunE: func(_ *cobra.Command, files []string) error {
			if err := out.Prepare(); err != nil {
				return err
			}
			reports := make([]*report.Report, len(files))
			for i, file := range files {
				var err error
				if reports[i], err = report.ReadFile(file); err != nil {
					return err
				}
			}
			merged, err := report.Merge(reports)
			if err != nil {
				return err
			}
			return deliver(&out, merged)
		},
	}
	addOutputFlags(cmd, &out)
	return cmd
}
