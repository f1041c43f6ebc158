package main

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/output"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

var outputFlags = []string{"format", "out", "baseline", "accept", "verbose"}

func addOutputFlags(cmd *cobra.Command, o *output.Output) {
	addFlag(cmd, &o.Format, "format", "name", "", strings.Join(render.Formats, ", ")+" (default: by the extension of --out, or text)",
		oneOf(render.Formats...), render.Formats...)
	cmd.Flags().StringVarP(&o.File, "out", "o", "", "write the report to this `file`, and show it as text on standard error")
	cmd.Flags().StringVar(&o.BaselineFile, "baseline", "", "an earlier JSON report `file`, whose failing cases count as known")
	cmd.Flags().BoolVar(&o.Accept, "accept", false, "make this run the --baseline, with its findings as known")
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

// withOutFlag gives --out to a command that makes no report, and writes to cmd.OutOrStdout.
func withOutFlag(cmd *cobra.Command) *cobra.Command {
	file := cmd.Flags().StringP("out", "o", "", "write to this `file`")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *file == "" || *file == "-" {
			return run(cmd, args)
		}
		if format := cmd.Flag("format"); !format.Changed && format.DefValue == "text" && strings.EqualFold(filepath.Ext(*file), ".json") {
			cobra.CheckErr(format.Value.Set("json"))
		}
		var whole bytes.Buffer
		cmd.SetOut(&whole)
		if err := run(cmd, args); err != nil {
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
