package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/output"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/oracle"
)

// A job is what every command that judges and reports has in common.
type job struct {
	oracleFlags
	out   output.Output
	jobs  int
	shard *report.Shard
	modes []oracle.Mode
	bar   *progressbar.ProgressBar

	// These choose the targets, and what they are held to.
	commands, emulators     []string
	label                   string // of the one --exec or --emulator
	validOnly               bool
	timeout                 time.Duration
	assembler               assembler.Options
	ops, contexts, requests []string
	rules                   rules.Options
	expect                  encoder.Style

	targets []run.Target // once they are open
}

const mostJobs = 1024

func newJob(cmd *cobra.Command) *job {
	j := &job{}
	j.addFlags(cmd)
	cmd.Flags().StringVar(&j.KnownFile, "known", "", "a `file` of known decoder divergences in place of the built-in list, or none")
	addOutputFlags(cmd, &j.out)
	addFlag(cmd, &j.jobs, "jobs", "n", strconv.Itoa(runtime.GOMAXPROCS(0)), "how many workers to run", between(1, mostJobs))
	addFlag(cmd, &j.shard, "shard", "I/N", "", "do only part I, from 0, of N; merge joins the parts", parseShard)
	return j
}

func (j *job) withModes() *job {
	addFlag(j.cmd, &j.modes, "mode", "bits", "32,64", "any of 16, 32 and 64", listOf(oracle.ParseMode), "16", "32", "64")
	return j
}

// runs makes work the command's action. Ctrl-C ends its context, and a second one the process.
func (j *job) runs(work func(ctx context.Context, args []string) (*report.Report, error)) {
	j.cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := j.out.Prepare(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		context.AfterFunc(ctx, stop)

		r, err := work(ctx, args)
		if j.bar != nil {
			_ = j.bar.Clear() // only a decoration
		}
		if err == nil {
			r.Schema, r.Command, r.Shard = report.Schema, strings.TrimPrefix(cmd.CommandPath(), "diffrun "), j.shard
			r.Recorded, r.Job = true, j.commandLine(args, "shard")
			j.out.Judge(r)
			j.confirmNewCases(ctx, r)
		}
		j.Close()
		if err != nil {
			return err
		}
		r.Missing = append(r.Missing, j.Missing()...)
		return deliver(&j.out, r)
	}
}

// confirmNewCases asks alone each case that a baseline has made a witness. If it passes so, only the whole job shows the fault.
func (j *job) confirmNewCases(ctx context.Context, r *report.Report) {
	for i := range r.Findings {
		f := &r.Findings[i]
		at := slices.IndexFunc(j.targets, func(t run.Target) bool { return t.Name() == f.Subject })
		if f.Spread == "" || f.NeedsHistory || f.Rule == rules.TargetHang.Name || at < 0 {
			continue
		}
		engine, target := j.engine(0), j.targets[at:at+1]
		alone, err := engine.Check(ctx, target, run.ListPlan(f.Requests(), nil))
		if err == nil {
			err = engine.Decode(ctx, alone, target, run.ListDecodings(f.Requests(), nil))
		}
		if err == nil && alone.Cases > 0 && alone.Failing() == 0 {
			f.Message += "; the request is right when asked alone, so earlier requests matter"
			f.Reproduce, f.NeedsHistory = r.Job, true
		}
	}
}

// commandLine spells the command with its arguments and the flags that define the work, but for some.
func (j *job) commandLine(args []string, without ...string) string {
	without = append(without, "format", "out", "baseline", "accept", "verbose", "jobs", "state")
	line := strings.TrimSpace(j.cmd.CommandPath() + " " + shellquote.Join(args...))
	j.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(without, flag.Name) {
			line += spell(j.cmd, flag.Name)
		}
	})
	return line
}

// engine returns an engine on the chosen oracles. On a terminal it shows a bar
// of total cases, or of -1 for an unknown number; 0 shows none.
func (j *job) engine(total int64) *run.Engine {
	// An idle processor is woken for every batch, which costs a single job a twentieth of its time.
	runtime.GOMAXPROCS(min(j.jobs, runtime.GOMAXPROCS(0)))
	engine := &run.Engine{Jobs: j.jobs, NewPanel: j.panel}
	if total != 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		j.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionClearOnFinish(),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("cases"), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
		j.bar.StartWithoutRender() // or the first batch seems to have taken no time
		engine.Progress = func(cases int) { _ = j.bar.Add(cases) }
	}
	return engine
}

// oracleFlags are the flags that choose the oracles, and the oracles once open.
type oracleFlags struct {
	cmd *cobra.Command
	registry.Panels
}

func (o *oracleFlags) addFlags(cmd *cobra.Command) {
	o.cmd, o.Isolate = cmd, true
	cmd.Flags().StringSliceVar(&o.Names, "oracles", nil, "the oracles to ask, such as `model,capstone=PATH` (default: those found)")
	complete(cmd, "oracles", registry.Names())
}

func (o *oracleFlags) panel(worker int) (*panel.Panel, error) {
	p, err := o.New(worker)
	if err == nil {
		p.Flags = spell(o.cmd, "oracles", "known")
		p.SparesWitnesses = o.Names == nil
	}
	return p, err
}
