package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/cost"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run/targets"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

// unheededByCost are flags of every job or target that mean nothing to cost.
var unheededByCost = []string{"ops", "contexts", "expect", "jcc", "own-padding", "shard"}

func costCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost [TARGET...]",
		Short: "Time padding on this CPU",
		Long: `Cost times 1 to 63 bytes of padding in core cycles: of every style, or of the
targets, which are those of check. Only padding that passes the rules is run.
It also finds the best split of each length, and from which length a jump wins.`,
		Example: `  diffrun cost
  diffrun cost gas llvm-mc --mode 64 --out cost.html
  diffrun cost --exec './my-encoder' --verbose`,
	}
	job := newJob(cmd).withModes().withTargets()
	job.Bulk = true
	for _, name := range unheededByCost {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	var budget time.Duration
	addFlag(cmd, &budget, "time", "duration", "5s", "how long to go on timing while the machine is noisy", parseDuration)
	job.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		return job.cost(ctx, names, budget)
	})
	return cmd
}

func (j *job) cost(ctx context.Context, names []string, budget time.Duration) (*report.Report, error) {
	if given := spell(j.cmd, unheededByCost...); given != "" {
		return nil, fmt.Errorf("cost does not heed%s", given)
	}
	everyStyle := !j.hasTargets(names)
	if everyStyle {
		names = []string{reference.Name}
	}
	j.ops = []string{layout.Nop.String(), layout.Align.String()}
	all, r, err := j.open(names)
	if err != nil {
		return nil, err
	}
	styles, _, err := targets.Open([]string{reference.Name}, nil, "", false, assembler.Options{})
	if err != nil {
		return nil, err
	}
	for i := range styles {
		styles[i].Rules.CPU = j.rules.CPU
	}
	timed, err := cost.Job{Engine: j.engine(0), Targets: all, Rivals: styles, Modes: j.modes, ModesNamed: j.cmd.Flags().Changed("mode"), Budget: budget}.Run(ctx)
	if err != nil {
		return nil, err
	}
	timed.Scopes, timed.Missing = r.Scopes, append(timed.Missing, r.Missing...)
	if timed.NarrowScopes(); everyStyle { // a style that --cpu lacks is only left untimed: nobody chose it
		timed.Findings = slices.DeleteFunc(timed.Findings, func(f report.Finding) bool { return f.Rule == rules.CPUSupport.Name })
	}
	return timed, nil
}
