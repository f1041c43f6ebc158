// Package output takes a finished report to its baseline, its file and the terminal.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fatih/color"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

// An Output says what becomes of a report.
type Output struct {
	render.Options
	Format, File, BaselineFile string
	Accept                     bool // the report goes into the baseline

	baseline *report.Report
}

var formatByExtension = map[string]string{".json": "json", ".xml": "junit", ".sarif": "sarif", ".html": "html", ".md": "markdown"}

// Prepare finds what would spoil the report before the work is done.
func (o *Output) Prepare() (err error) {
	if o.File == "-" {
		o.File = ""
	}
	o.Format = cmp.Or(o.Format, formatByExtension[strings.ToLower(filepath.Ext(o.File))], "text")
	if _, err := os.Stat(filepath.Dir(o.File)); err != nil {
		return fmt.Errorf("--out %s: %w", o.File, err)
	}
	switch {
	case o.BaselineFile == "" && o.Accept:
		return errors.New("--accept needs the --baseline file to write")
	case o.Accept && o.Format != "json" && safefile.Same(o.File, o.BaselineFile):
		return fmt.Errorf("--out %s is the baseline, which must stay JSON", o.File)
	case o.BaselineFile != "":
		if o.baseline, err = report.ReadFile(o.BaselineFile); err != nil && (!o.Accept || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	return nil
}

// Baseline returns the report that will decide what is known, or nil.
func (o *Output) Baseline() *report.Report { return o.baseline }

// Judge concludes the report, and holds it to the baseline.
func (o *Output) Judge(r *report.Report) {
	r.Conclude()
	if o.baseline != nil {
		r.ApplyBaseline(o.baseline)
		r.CiteBaseline(o.BaselineFile)
	}
}

// Deliver writes a report that has been judged. Its exit code is then final.
func (o *Output) Deliver(r *report.Report) error {
	options := o.Options
	if o.Accept {
		if next, err := r.Accept(o.baseline); err != nil {
			r.Errors = append(r.Errors, "--accept: "+err.Error())
		} else if err := render.WriteFile(o.BaselineFile, next, "json", options); err != nil {
			return err
		} else if safefile.Same(o.File, o.BaselineFile) {
			return render.Write(os.Stderr, r, "text", options)
		}
	}
	if o.File == "" {
		options.Color = !color.NoColor
		if err := render.Write(os.Stdout, r, o.Format, options); err != nil {
			return err
		}
		for _, message := range r.Errors {
			Complain(message)
		}
		if o.Format != "text" && r.Advice != nil {
			Complain(strings.Join(r.Advice, "\n"))
		}
		return nil
	}

	// The text goes first, so that a full disk does not lose the findings.
	_ = render.Write(os.Stderr, r, "text", options)
	if earlier, err := os.Stat(o.File); err == nil && earlier.Mode().IsRegular() && earlier.Size() > 0 && r.ExitCode() == 2 &&
		(r.CheckedNothing() || safefile.Same(o.File, o.BaselineFile)) {
		Complain(o.File + " is left as it was")
	} else if err := render.WriteFile(o.File, r, o.Format, options); err != nil {
		return err
	}
	return nil
}

// Complain writes a message that may quote a file or a target.
func Complain(message string) {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	for i, line := range lines {
		lines[i] = render.Plain(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "diffrun:", strings.Join(lines, "\n  "))
}
