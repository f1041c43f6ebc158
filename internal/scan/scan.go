// Package scan audits the padding in binaries. Package object reads them, package
// codemap finds their code, and this package makes images of it for the rules.
package scan

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// Options define a scan.
type Options struct {
	// Without Raw or Hex, a file is read as an object; else, if it was named, as a listing or hex; else, with a mode, as a dump.
	Raw, Hex bool

	Mode  oracle.Mode // of dumps, hex and some objects; if 0, hex is 64-bit and no dump is detected
	Base  uint64      // the address of their first byte
	Stdin io.Reader   // the file "-"

	Rules      rules.Options
	Bundle     int // a power of two, or 0
	CrossCheck bool

	MinExamined float64 // the percentage of each file's code that must be examined

	Extract      string        // the folder for marked regions, or ""
	Disassembler oracle.Oracle // LLVM, for their text

	Styles []*rules.Style
	Shard  *report.Shard // of the files

	// Command, with a file's name after it, scans that file in the same way.
	Command string
}

// A worker scans files in turn, and keeps the sums.
type worker struct {
	*run.Worker
	options *Options
	styles  *styleIndex
	judge   rules.Judge

	census     *panel.Census // of padding and hints
	everything *panel.Census // for CrossCheck
	oracleErr  error         // which ends the scan

	facts           facts
	findings, notes report.Findings
	failures        []string
}

// Run scans files and folders. One that cannot be read goes into the report's Errors.
func Run(ctx context.Context, engine *run.Engine, paths []string, options Options) (*report.Report, error) {
	all, failures := listFiles(paths)
	styles := newStyleIndex(options.Styles)
	stance := panel.Witnesses
	if options.CrossCheck {
		stance = panel.OnTrial
	}
	var mu sync.Mutex
	var regions []region
	return engine.Run(ctx, stance, func(ctx context.Context, runner *run.Worker) (err error) {
		w := &worker{Worker: runner, options: &options, styles: styles, census: runner.Shared.NewCensus()}
		w.judge = rules.Judge{Options: options.Rules, Visit: w.visit}
		for i := range w.Take(ctx, len(all)) {
			if options.Shard.Owns(int64(i)) {
				first := len(w.facts.Files)
				err = w.scanFile(ctx, all[i])
				if err != nil {
					break
				}
				w.requireExamined(all[i].path, w.facts.Files[first:])
				w.Advance(1)
			}
		}
		w.Report = report.Report{Cases: w.facts.Instructions, Findings: w.findings.List(), Notes: w.notes.List(), Errors: w.failures, Scan: w.facts.report()}
		mu.Lock()
		regions = append(regions, w.facts.regions...)
		mu.Unlock()
		return errors.Join(err, cmp.Or(w.everything, w.census).Tally())
	}, func(p *panel.Panel, r *report.Report) error {
		r.Errors = append(r.Errors, failures...)
		if options.Extract != "" {
			r.Errors = append(r.Errors, extract(options.Extract, regions, options.Disassembler)...)
		}
		if options.CrossCheck {
			r.BoundaryDisagreements = new(p.Disagreements())
		}
		return addAnswers(r.Findings, p)
	})
}

// addAnswers shows each oracle's answer where a finding is about what one instruction is.
func addAnswers(findings []report.Finding, panel *panel.Panel) error {
	aboutMeaning := []string{rules.NoEffect.Name, rules.ValidEncoding.Name, rules.ZeroFill.Name, rules.JumpTarget.Name}
	known := map[string][]report.Answer{}
	for i := range findings {
		f := &findings[i]
		if !slices.Contains(aboutMeaning, f.Rule) {
			continue
		}
		q := fmt.Sprint(f.Mode, " ", f.Bytes)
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
