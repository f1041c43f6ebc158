// Package scan audits the padding in binaries. Package object reads them,
// package layout finds their code, and this package holds it to the rules.
package scan

import (
	"context"
	"encoding/hex"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// Options define a scan.
type Options struct {
	Input Input
	Mode  oracle.Mode // of dumps and hex; if 0, hex is 64-bit and no dump is detected
	Base  uint64      // the address of their first byte
	Stdin io.Reader   // the file "-"

	CPU        rules.CPU
	Bundle     int // a power of two, or 0
	JCC        bool
	CrossCheck bool

	Extract      string        // the folder for marked regions, or ""
	Disassembler oracle.Oracle // LLVM, for their text

	Styles []Style
	Jobs   int
	Shard  *report.Shard // of the files

	// NewPanel seats the oracles of worker 0, and with CrossCheck those of each other worker.
	NewPanel func(worker int) (*panel.Panel, error)
	// Command, with a file's name after it, scans that file in the same way.
	Command string
	// Progress, if set, is told of each finished file, from any goroutine.
	Progress func(files int)
}

// A worker scans files in turn, and keeps the sums.
type worker struct {
	options *Options
	styles  *styleIndex
	panel   *panel.Panel

	padding    census // and hints
	everything census // for CrossCheck

	facts           facts
	findings, notes report.Findings
	regions         []region
	failures        []string
}

// Run scans files and folders. One that cannot be read goes into the report's
// Errors; the error that Run returns means that an oracle broke.
func Run(ctx context.Context, paths []string, options Options) (*report.Report, error) {
	all, failures := listFiles(paths)
	var files []file
	for i, f := range all {
		if options.Shard.Owns(int64(i)) {
			files = append(files, f)
		}
	}
	workers := make([]*worker, max(1, min(options.Jobs, len(files))))
	for i := range workers {
		workers[i] = &worker{options: &options, styles: newStyleIndex(options.Styles)}
		if i == 0 || options.CrossCheck {
			var err error
			if workers[i].panel, err = options.NewPanel(i); err != nil {
				return nil, err
			}
		}
	}

	group, running := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for _, w := range workers {
		group.Go(func() error {
			for running.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(files) {
					break
				}
				if err := w.scanFile(files[i]); err != nil {
					return err
				}
				if options.Progress != nil {
					options.Progress(1)
				}
			}
			return w.everything.judge(w.panel)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r := &report.Report{Command: "scan", Shard: options.Shard, Errors: failures, Partial: int(taken.Load()) < len(files)}
	return r, finish(r, workers)
}

// finish joins the workers' results, and asks the oracles about the padding.
func finish(r *report.Report, workers []*worker) error {
	first, options := workers[0], workers[0].options
	for _, w := range workers {
		r.Join(&report.Report{
			Cases: w.facts.instructions, Findings: w.findings.List(), Notes: w.notes.List(), Errors: w.failures, Scan: w.facts.report(),
		})
		if w == first {
			continue
		}
		first.regions = append(first.regions, w.regions...)
		first.padding.absorb(&w.padding)
		if options.CrossCheck {
			if err := first.panel.Absorb(w.panel); err != nil {
				return err
			}
		}
	}
	if options.CrossCheck {
		r.BoundaryDisagreements = new(first.panel.Disagreements())
	} else if err := first.padding.judge(first.panel); err != nil {
		return err
	}
	if err := addAnswers(r.Findings, first.panel); err != nil {
		return err
	}
	if options.Extract != "" {
		r.Errors = append(r.Errors, extract(options.Extract, first.regions, options.Disassembler)...)
	}
	if err := first.panel.Report(r, !options.CrossCheck); err != nil {
		return err
	}
	r.Normalize()
	return nil
}

// addAnswers shows each oracle's answer where a finding is about what one instruction is.
func addAnswers(findings []report.Finding, panel *panel.Panel) error {
	aboutMeaning := []string{rules.NoEffect.Name, rules.ValidEncoding.Name, rules.ZeroFill.Name, rules.JumpTarget.Name}
	type question struct {
		mode  oracle.Mode
		bytes string
	}
	known := map[question][]report.Answer{}
	for i := range findings {
		f := &findings[i]
		if !slices.Contains(aboutMeaning, f.Rule) {
			continue
		}
		q := question{f.Mode, f.Bytes}
		if known[q] == nil {
			code, err := hex.DecodeString(f.Bytes)
			if err == nil {
				known[q], err = panel.Answers(f.Mode, code)
			}
			if err != nil {
				return err
			}
		}
		f.Answers = known[q]
	}
	return nil
}
