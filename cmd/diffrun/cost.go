package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/cost"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/targets"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

// unheededByCost are flags of every job or target that mean nothing to cost.
var unheededByCost = []string{"ops", "contexts", "expect", "jcc", "shard"}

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
	flags := newTargetFlags(newJob(cmd).withModes())
	flags.Bulk = true
	for _, name := range unheededByCost {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	var budget time.Duration
	addFlag(cmd, &budget, "time", "duration", "5s", "how long to go on timing while the machine is noisy", parseDuration)
	flags.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		return flags.cost(ctx, names, budget)
	})
	return cmd
}

func (t *targetFlags) cost(ctx context.Context, names []string, budget time.Duration) (*report.Report, error) {
	deadline := time.Now().Add(budget)
	if given := spell(t.cmd, only(unheededByCost...)); given != "" {
		return nil, fmt.Errorf("cost does not heed%s", given)
	}
	timer, err := native.OpenTimer()
	if err != nil {
		return nil, fmt.Errorf("cannot run code on this CPU: %w", err)
	}
	defer timer.Close()
	var missing []report.Missing
	for _, mode := range slices.Clone(t.modes) {
		if _, err := timer.Vet(mode, nil); err != nil && t.cmd.Flags().Changed("mode") {
			return nil, err
		} else if err != nil {
			missing = append(missing, report.Missing{Name: fmt.Sprintf("%d-bit mode", mode), Reason: err.Error()})
			t.modes = slices.DeleteFunc(t.modes, func(m oracle.Mode) bool { return m == mode })
		}
	}

	if len(names)+len(t.commands) == 0 {
		names = []string{reference.Name}
	}
	t.ops = []string{layout.Nop.String(), layout.Align.String()}
	all, r, err := t.open(names)
	if err != nil {
		return nil, err
	}
	for i := range r.Scopes {
		r.Scopes[i].Ops, r.Scopes[i].Requests = nil, []string{} // either operation will do
	}
	subjects, verdicts, err := t.rightPaddings(ctx, all)
	if err != nil {
		return nil, err
	}
	r.Join(verdicts, &report.Report{Missing: missing})
	if len(subjects) == 0 || r.Partial {
		return r, nil
	}

	styles, _, err := targets.Open([]string{reference.Name}, nil, "", assembler.Options{})
	for i := range styles {
		styles[i].Rules.CPU = t.rules.CPU
	}
	rivals, _, rivalsErr := t.rightPaddings(ctx, styles)
	if err := cmp.Or(err, rivalsErr); err != nil {
		return nil, err
	}
	if r.Cost, r.Timing, err = cost.Measure(ctx, timer, subjects, rivals, time.Until(deadline)); errors.Is(err, context.Canceled) {
		r.Partial = true
	} else if err != nil {
		r.Errors = append(r.Errors, err.Error())
	}
	return r, nil
}

// rightPaddings asks each target for each length, and keeps the replies that pass the rules.
func (t *targetFlags) rightPaddings(ctx context.Context, all []run.Target) ([]cost.Table, *report.Report, error) {
	tables := make([]cost.Table, len(all)*len(t.modes))
	for i := range all {
		own := tables[i*len(t.modes):]
		for k, mode := range t.modes {
			own[k].Name, own[k].Mode = strings.TrimPrefix(all[i].Name(), reference.Name+"/"), mode
		}
		all[i].OnRight = func(r layout.Request, code []byte) { own[slices.Index(t.modes, r.Mode)].Paddings[len(code)] = code }
	}
	r, err := t.engine(0).Check(ctx, all, func(target *run.Target) iter.Seq[[]layout.Request] {
		var requests []layout.Request
		for _, mode := range t.modes {
			for n := 1; n <= cost.Longest; n++ {
				request := layout.Request{Op: layout.Nop, Mode: mode, Length: n}
				if !subject.Takes(target.Subject, request) { // some assemblers can only align
					request = layout.Request{Op: layout.Align, Mode: mode, Boundary: cost.Longest + 1, Pos: uint64(cost.Longest + 1 - n)}
				}
				requests = append(requests, request)
			}
		}
		return run.ListPlan(requests, nil)(target)
	})
	tables = slices.DeleteFunc(tables, func(table cost.Table) bool {
		return !slices.ContainsFunc(table.Paddings[:], func(code []byte) bool { return code != nil })
	})
	slices.SortStableFunc(tables, func(a, b cost.Table) int { return cmp.Compare(a.Mode, b.Mode) })
	return tables, r, err
}
