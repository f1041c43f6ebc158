package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/output"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

func addOutputFlags(cmd *cobra.Command, o *output.Output) {
	addFlag(cmd, &o.Format, "format", "name", "", strings.Join(render.Formats, ", ")+" (default: by the extension of --out, or text)",
		oneOf(render.Formats...), render.Formats...)
	cmd.Flags().StringVarP(&o.File, "out", "o", "", "write the report to this `file`, and show it as text on standard error")
	cmd.Flags().StringVar(&o.BaselineFile, "baseline", "", "an earlier JSON report `file`, whose failing cases count as known")
	cmd.Flags().BoolVar(&o.Accept, "accept", false, "take the findings of this run into the --baseline, as known")
	cmd.Flags().BoolVarP(&o.Verbose, "verbose", "v", false, "give tables in place of the summary, and known findings and notes in full")
}

// readsArguments marks a command whose arguments are files.
var readsArguments = map[string]string{"reads": "arguments"}

func refuseOverwrite(cmd *cobra.Command, args []string) error {
	flag := func(name string) []string { return flagValues(cmd.Flags().Lookup(name)) }
	if flag("out") == nil {
		return nil
	}
	inputs := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg != "-" && cmd.Annotations["reads"] == "" })
	return output.RefuseOverwrite(flag("out")[0], flag, inputs)
}

// prints makes write the action of a command that gives no report, and gives that --out.
func prints(cmd *cobra.Command, write func(out io.Writer, args []string) error) *cobra.Command {
	file := cmd.Flags().StringP("out", "o", "", "write to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *file == "" || *file == "-" {
			return write(os.Stdout, args)
		}
		if format := cmd.Flag("format"); !format.Changed && format.DefValue == "text" && strings.EqualFold(filepath.Ext(*file), ".json") {
			cobra.CheckErr(format.Value.Set("json"))
		}
		var whole bytes.Buffer
		if err := write(&whole, args); err != nil {
			return err
		}
		return safefile.Write(*file, whole.Bytes())
	}
	return cmd
}

// deliver writes the report, and returns its verdict as an exitCode.
func deliver(o *output.Output, r *report.Report) error {
	o.Version = version()
	if err := o.Deliver(r); err != nil {
		return err
	}
	return exitCode(r.ExitCode())
}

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
			out.Judge(merged)
			return deliver(&out, merged)
		},
	}
	addOutputFlags(cmd, &out)
	return cmd
}
