package compare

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
	panels := make([]*Panel, e.Jobs)
	failures := make([]error, e.Jobs)
	var cases atomic.Int64
	var err error
	if panels[0], err = e.NewPanel(0); err != nil {
		return nil, err
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	for worker := range e.Jobs {
		feed := newFeed()
		group.Go(func() {
			if failures[worker] = e.work(working, feed, worker, &panels[worker], &cases); failures[worker] != nil {
				stop()
			}
		})
	}
	group.Wait()

	for _, other := range panels[1:] {
		if other != nil {
			panels[0].Absorb(other)
		}
	}
	r := &report.Report{Schema: report.Schema, Partial: working.Err() != nil, Cases: cases.Load(), BoundaryDisagreements: new(panels[0].disagreed)}
	failures = append(failures, panels[0].Report(r, false), panels[0].ReportStale(r))
	for _, failure := range failures {
		if failure != nil && ctx.Err() == nil {
			r.Errors = append(r.Errors, failure.Error())
		}
	}
	r.Normalize()
	return r, nil
}

func (e *Engine) work(ctx context.Context, feed Feed, worker int, panel **Panel, cases *atomic.Int64) (err error) {
	var batch oracle.Batch
	for ctx.Err() == nil {
		batch.Inputs = batch.Inputs[:0]
		end := feed.Fill(ctx, &batch)
		if len(batch.Inputs) > 0 {
			if *panel == nil {
				if *panel, err = e.NewPanel(worker); err != nil {
					return err
				}
			}
			if _, err := (*panel).Judge(batch, nil); err != nil {
				return err
			}
			if learner, ok := feed.(Learner); ok {
				learner.Learn(*panel)
			}
			cases.Add(int64(len(batch.Inputs)))
			if e.Progress != nil {
				e.Progress(len(batch.Inputs))
			}
		}
		if errors.Is(end, io.EOF) {
			break
		} else if end != nil {
			return end
		}
	}
	return nil
}
