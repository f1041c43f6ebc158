package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Job times the padding of some targets, against the best that any of its rivals does.
type Job struct {
	Engine          *run.Engine
	Targets, Rivals []run.Target
	Modes           []oracle.Mode
	ModesNamed      bool          // so one that cannot run here is an error
	Budget          time.Duration // for going on while the machine is noisy
}

// Run checks the padding, and times what is right.
func (j Job) Run(ctx context.Context) (*report.Report, error) {
	deadline := time.Now().Add(j.Budget)
	timer, err := native.Open()
	if err != nil {
		return nil, err
	}
	defer timer.Close()
	var missing []report.Missing
	var modes []oracle.Mode
	for _, mode := range j.Modes {
		if _, err := timer.Vet(mode, nil); err == nil {
			modes = append(modes, mode)
		} else if j.ModesNamed {
			return nil, err
		} else {
			missing = append(missing, report.Missing{Name: fmt.Sprintf("%d-bit mode", mode), Reason: err.Error()})
		}
	}
	j.Modes = modes
	subjects, r, err := j.rightPaddings(ctx, j.Targets)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(j.Targets, func(t run.Target) bool { return t.Rules.FailOn != nil }) && !r.Partial {
		// A note that fails is no reason not to time a padding, but it may hide a fault that is.
		lenient := slices.Clone(j.Targets)
		for i := range lenient {
			lenient[i].Rules.FailOn = nil
		}
		if subjects, _, err = j.rightPaddings(ctx, lenient); err != nil {
			return nil, err
		}
	}
	if r.Missing = missing; len(subjects) == 0 || r.Partial {
		return r, nil
	}
	rivals, _, err := j.rightPaddings(ctx, j.Rivals)
	if err != nil {
		return nil, err
	}
	if r.Cost, r.Timing, err = Measure(ctx, timer, subjects, rivals, time.Until(deadline)); errors.Is(err, context.Canceled) {
		r.Partial = true
	} else if err != nil {
		r.Errors = append(r.Errors, err.Error())
	}
	return r, nil
}

// rightPaddings asks each target for each length, and keeps the replies that pass the rules.
func (j Job) rightPaddings(ctx context.Context, all []run.Target) ([]Table, *report.Report, error) {
	tables := make([]Table, len(all)*len(j.Modes))
	for i := range all {
		own := tables[i*len(j.Modes):]
		for k, mode := range j.Modes {
			own[k].Name, own[k].Mode = strings.TrimPrefix(all[i].Name(), reference.Name+"/"), mode
		}
		all[i].OnRight = func(r layout.Request, code []byte) { own[slices.Index(j.Modes, r.Mode)].Paddings[len(code)] = code }
	}
	r, err := j.Engine.Check(ctx, all, func(target *run.Target) iter.Seq[[]layout.Request] {
		var requests []layout.Request
		for _, mode := range j.Modes {
			for n := 1; n <= Longest; n++ {
				request := layout.Request{Op: layout.Nop, Mode: mode, Length: n}
				if !subject.Takes(target.Subject, request) { // some assemblers can only align
					request = layout.Request{Op: layout.Align, Mode: mode, Boundary: Longest + 1, Pos: uint64(Longest + 1 - n)}
				}
				requests = append(requests, request)
			}
		}
		return run.ListPlan(requests, nil)(target)
	})
	tables = slices.DeleteFunc(tables, func(table Table) bool {
		return !slices.ContainsFunc(table.Paddings[:], func(code []byte) bool { return code != nil })
	})
	slices.SortStableFunc(tables, func(a, b Table) int { return cmp.Compare(a.Mode, b.Mode) })
	return tables, r, err
}
