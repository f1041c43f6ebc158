package run

import (
	"context"
	"errors"
	"io"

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

// Trying returns an engine whose panels also have some decoders on trial.
func (e *Engine) Trying(decoders ...*Decoder) *Engine {
	trying := *e
	trying.NewPanel = func(worker int) (*panel.Panel, error) {
		p, err := e.NewPanel(worker)
		for i := 0; err == nil && i < len(decoders); i++ {
			p.AddSubject(decoders[i], "")
		}
		return p, err
	}
	if len(decoders) > 0 {
		trying.leastBatch = 40_000 // a program is started for each batch
	}
	return &trying
}

// Compare puts everything that the feeds give straight before the oracles.
func (e *Engine) Compare(ctx context.Context, stance panel.Stance, newFeed func() Feed) (*report.Report, error) {
	return e.Run(ctx, stance, func(ctx context.Context, w *Worker) error { return w.compare(ctx, gather(newFeed(), e.leastBatch)) },
		func(p *panel.Panel, r *report.Report) error {
			r.BoundaryDisagreements = new(p.Disagreements())
			return p.ReportStale(r)
		})
}

func (w *Worker) compare(ctx context.Context, feed Feed) (end error) {
	var batch oracle.Batch
	for ctx.Err() == nil && end == nil {
		batch.Inputs = batch.Inputs[:0]
		if end = feed.Fill(ctx, &batch); len(batch.Inputs) == 0 {
			continue
		}
		p, err := w.Own()
		if err == nil {
			_, err = p.Tally(batch, nil)
		}
		if err != nil {
			return err
		}
		if learner, ok := feed.(Learner); ok {
			learner.Learn(p)
		}
		w.Report.Cases += int64(len(batch.Inputs))
		w.Advance(len(batch.Inputs))
	}
	if end != nil && !errors.Is(end, io.EOF) {
		return end
	} else if w.own == nil {
		return nil
	}
	return w.own.Settle() // while the workers are still side by side
}

// gather joins the batches of a feed. One that learns must see the answers to each.
func gather(feed Feed, least int) Feed {
	if _, learns := feed.(Learner); learns || least == 0 {
		return feed
	}
	return &gatherer{feed: feed, least: least}
}

type gatherer struct {
	feed  Feed
	least int
	next  oracle.Batch // read, and not yet passed on
	end   error
}

func (g *gatherer) Fill(ctx context.Context, batch *oracle.Batch) error {
	for len(batch.Inputs) == 0 || len(g.next.Inputs) == 0 || g.next.Mode == batch.Mode {
		if len(g.next.Inputs) > 0 {
			batch.Mode, batch.Inputs, g.next.Inputs = g.next.Mode, append(batch.Inputs, g.next.Inputs...), g.next.Inputs[:0]
		}
		if g.end != nil || len(batch.Inputs) >= g.least {
			return g.end
		}
		g.end = g.feed.Fill(ctx, &g.next)
	}
	return nil
}
