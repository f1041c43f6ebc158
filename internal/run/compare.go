package run

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/nopdiff/nopdiff/internal/panel"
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
	Learn(*panel.Panel)
}

// With returns an engine that also calls equip on each new panel.
func (e *Engine) With(equip func(*panel.Panel)) *Engine {
	equipped := *e
	equipped.NewPanel = func(worker int) (*panel.Panel, error) {
		p, err := e.NewPanel(worker)
		if err == nil {
			equip(p)
		}
		return p, err
	}
	return &equipped
}

// Trying returns an engine whose panels also have some decoders on trial.
func (e *Engine) Trying(decoders ...*Decoder) *Engine {
	for _, d := range decoders {
		e = e.With(func(p *panel.Panel) { p.AddSubject(d, "") })
		e.leastBatch = 40_000 // a program is started for each batch
	}
	return e
}

// Compare puts everything that the feeds give straight before the oracles. A worker makes each feed once it has judged all of the last.
func (e *Engine) Compare(ctx context.Context, stance panel.Stance, newFeeds ...func() Feed) (*report.Report, error) {
	work := func(ctx context.Context, w *Worker) error {
		for _, newFeed := range newFeeds {
			if err := w.compare(ctx, newFeed()); err != nil {
				return err
			}
		}
		return nil
	}
	return e.Run(ctx, stance, work, func(p *panel.Panel, r *report.Report) error {
		r.BoundaryDisagreements = new(p.Disagreements())
		return p.ReportStale(r)
	})
}

func (w *Worker) compare(ctx context.Context, feed Feed) (end error) {
	learner, _ := feed.(Learner) // must see the answers to each of its batches
	var batch, held oracle.Batch
	deadline, isTimed := ctx.Deadline()
	settled := time.Now()
	for ctx.Err() == nil && end == nil {
		// Causes are cheapest to find all at once, but a slow decoder would leave no time for that at the end.
		if isTimed && w.own != nil && time.Since(settled) > time.Until(deadline)/4 {
			if err := w.own.Settle(); err != nil {
				return err
			}
			settled = time.Now()
		}
		var err error
		end = feed.Fill(ctx, &batch)
		if learner != nil || w.leastBatch == 0 {
			err = w.tally(&batch, learner)
		} else {
			if batch.Mode != held.Mode {
				err = w.tally(&held, nil)
			}
			held.Mode, held.Inputs, batch.Inputs = batch.Mode, append(held.Inputs, batch.Inputs...), batch.Inputs[:0]
			if err == nil && (end != nil || len(held.Inputs) >= w.leastBatch) {
				err = w.tally(&held, nil)
			}
		}
		if err != nil {
			return err
		}
	}
	if end != nil && !errors.Is(end, io.EOF) {
		return end
	} else if w.own == nil {
		return nil
	}
	return w.own.Settle() // while the workers are still side by side
}

// tally puts a batch before the worker's own panel, and empties it.
func (w *Worker) tally(batch *oracle.Batch, learner Learner) error {
	if len(batch.Inputs) == 0 {
		return nil
	}
	p, err := w.Own()
	if err == nil {
		_, err = p.Tally(*batch, nil)
	}
	if err != nil {
		return err
	}
	if learner != nil {
		learner.Learn(p)
	}
	w.Report.Cases += int64(len(batch.Inputs))
	w.Advance(len(batch.Inputs))
	batch.Inputs = batch.Inputs[:0]
	return nil
}
