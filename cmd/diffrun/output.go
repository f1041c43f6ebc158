package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

// output is the flags that say what becomes of a report.
type output struct {
	format, file, baselineFile string
	verbose, accept            bool
	baseline                   *report.Report
}

var outputFlags = []string{"format", "out", "baseline", "accept", "verbose"}

var formatByExtension = map[string]string{".json": "json", ".xml": "junit", ".sarif": "sarif", ".html": "html", ".md": "markdown"}

func (o *output) addFlags(cmd *cobra.Command) {
	addFlag(cmd, &o.format, "format", "name", "", strings.Join(render.Formats, ", ")+" (default: by the extension of --out, or text)",
		oneOf(render.Formats...), render.Formats...)
	cmd.Flags().StringVarP(&o.file, "out", "o", "", "write the report to this `file`, and show it as text on standard error")
	cmd.Flags().StringVar(&o.baselineFile, "baseline", "", "an earlier JSON report `file`, whose failing cases count as known")
	cmd.Flags().BoolVar(&o.accept, "accept", false, "make this run the --baseline, with its findings as known")
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "give known findings and notes in full")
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

// prepare finds what would spoil the report before the work is done.
func (o *output) prepare() (err error) {
	if o.file == "-" {
		o.file = ""
	}
	o.format = cmp.Or(o.format, formatByExtension[strings.ToLower(filepath.Ext(o.file))], "text")
	if _, err := os.Stat(filepath.Dir(o.file)); err != nil {
		return fmt.Errorf("--out %s: %w", o.file, err)
	}
	switch {
	case o.baselineFile == "" && o.accept:
		return errors.New("--accept needs the --baseline file to write")
	case o.accept && o.format != "json" && sameFile(o.file, o.baselineFile):
		return fmt.Errorf("--out %s is the baseline, which must stay JSON", o.file)
	case o.baselineFile != "":
		if o.baseline, err = report.ReadFile(o.baselineFile); err != nil && (!o.accept || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	return nil
}

// deliver writes the report, and returns its verdict as an exitCode.
func (o *output) deliver(r *report.Report) error {
	r.Conclude()
	if o.baseline != nil {
		r.ApplyBaseline(o.baseline)
	}
	options := render.Options{Verbose: o.verbose, Version: version()}
	if o.accept {
		if err := r.Accept(); err != nil {
			r.Errors = append(r.Errors, "--accept: "+err.Error())
		} else if err := render.WriteFile(o.baselineFile, r, "json", options); err != nil {
			return err
		}
	}
	if o.file == "" {
		options.Color = !color.NoColor
		if err := render.Write(os.Stdout, r, o.format, options); err != nil {
			return err
		}
		for _, message := range r.Errors {
			complain(message)
		}
		if o.format != "text" && r.Advice != nil {
			complain(strings.Join(r.Advice, "\n"))
		}
		return exitCode(r.ExitCode())
	}

	// The text goes first, so that a full disk does not lose the findings.
	_ = render.Write(os.Stderr, r, "text", options)
	if earlier, err := os.Stat(o.file); err == nil && earlier.Mode().IsRegular() && earlier.Size() > 0 && r.ExitCode() == 2 &&
		(r.CheckedNothing() || sameFile(o.file, o.baselineFile)) {
		complain(o.file + " is left as it was")
	} else if err := render.WriteFile(o.file, r, o.format, options); err != nil {
		return err
	}
	return exitCode(r.ExitCode())
}
