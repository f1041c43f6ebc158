package panel

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Feed gives one worker its share of a generator's candidates.
type Feed interface {
	// Fill sets the mode and appends to the inputs of an empty batch. It
	// returns io.EOF at the end. What it appends along with an error is still judged.
	Fill(ctx context.Context, batch *oracle.Batch) error
}

// A Learner is a feed that looks at the answers to its last batch.
type Learner interface {
	Learn(*Panel)
}

// An Engine streams candidates past the oracles on several workers.
type Engine struct {
	Jobs int

	// NewPanel returns an empty panel of the worker's own oracles. It is not
	// called for a worker that gets no work, except for worker 0.
	NewPanel func(worker int) (*Panel, error)

	// Progress, if set, is told of each batch, from any goroutine.
	Progress func(cases int)
}

// Run judges everything that the feeds give. The report does not depend on
// Jobs. If ctx ends, or a feed or an oracle fails, it is the partial report so far.
func (e *Engine) Run(ctx context.Context, newFeed func() Feed) (*report.Report, error) {
	first, err := e.NewPanel(0)
	if err != nil {
		return nil, err
	}
	run := &run{Engine: e, panels: make([]*Panel, e.Jobs)}
	run.panels[0] = first
	failures := make([]error, e.Jobs)
	working, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	for i := range failures {
		feed := newFeed()
		group.Go(func() {
			if failures[i] = run.work(working, feed); failures[i] != nil {
				stop()
			}
		})
	}
	group.Wait()

	for _, other := range run.panels[1:] {
		if other != nil {
			failures = append(failures, first.Absorb(other))
		}
	}
	r := &report.Report{Schema: report.Schema, Partial: working.Err() != nil, Cases: run.cases.Load(), BoundaryDisagreements: new(first.Disagreements())}
	failures = append(failures, first.Report(r, false), first.ReportStale(r))
	for _, failure := range failures {
		if failure != nil && ctx.Err() == nil {
			r.Errors = append(r.Errors, failure.Error())
		}
	}
	r.Normalize()
	return r, nil
}

type run struct {
	*Engine
	panels         []*Panel
	workers, cases atomic.Int64
}

// enlist numbers the workers as they first get work, so a small job opens no more oracles.
func (r *run) enlist() (panel *Panel, err error) {
	worker := int(r.workers.Add(1) - 1)
	if worker > 0 {
		r.panels[worker], err = r.NewPanel(worker)
	}
	return r.panels[worker], err
}

func (r *run) work(ctx context.Context, feed Feed) (err error) {
	var batch oracle.Batch
	var panel *Panel
	for ctx.Err() == nil {
		batch.Inputs = batch.Inputs[:0]
		end := feed.Fill(ctx, &batch)
		if len(batch.Inputs) > 0 {
			if panel == nil {
				if panel, err = r.enlist(); err != nil {
					return err
				}
			}
			if _, err := panel.Judge(batch, nil); err != nil {
				return err
			}
			if learner, ok := feed.(Learner); ok {
				learner.Learn(panel)
			}
			r.cases.Add(int64(len(batch.Inputs)))
			if r.Progress != nil {
				r.Progress(len(batch.Inputs))
			}
		}
		if errors.Is(end, io.EOF) {
			break
		} else if end != nil {
			return end
		}
	}
	if panel == nil {
		return nil
	}
	return panel.settle() // while the workers are still side by side
}
