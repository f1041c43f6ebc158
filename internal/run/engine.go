// Package run does the work of a command: it deals cases to workers, has the
// rules and the panel judge them, shrinks what fails, and gathers one report.
package run

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
)

// An Engine runs workers. No report depends on how many.
type Engine struct {
	Jobs int

	// NewPanel returns an empty panel of a worker's own oracles. Beyond worker 0, it is called only for one that needs them.
	NewPanel func(worker int) (*panel.Panel, error)

	// Progress, if set, is told of finished cases or files, from any goroutine.
	Progress func(n int)

	leastBatch int // of candidates, where a feed has that many
}

// On returns an engine of one worker.
func On(p *panel.Panel) *Engine {
	return &Engine{Jobs: 1, NewPanel: func(int) (*panel.Panel, error) { return p, nil }}
}

// Advance reports progress.
func (e *Engine) Advance(n int) {
	if e.Progress != nil {
		e.Progress(n)
	}
}

// A Worker is one goroutine of a run.
type Worker struct {
	*crew
	Report report.Report // its part of the result
	own    *panel.Panel
}

type crew struct {
	*Engine
	// Shared is for censuses and answers, which take turns on it.
	Shared          *panel.Panel
	enlisted, taken atomic.Int64
}

// Own returns a panel for this worker's bulk work. They are opened as they are first needed, so a small job has one.
func (w *Worker) Own() (p *panel.Panel, err error) {
	if w.own == nil {
		if n := int(w.enlisted.Add(1) - 1); n == 0 {
			w.own = w.Shared
		} else {
			w.own, err = w.NewPanel(n)
		}
	}
	return w.own, err
}

// Take yields the numbers below n that no other worker has taken, until ctx ends.
func (w *Worker) Take(ctx context.Context, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ctx.Err() == nil {
			if i := int(w.taken.Add(1) - 1); i >= n || !yield(i) {
				return
			}
		}
	}
}

// Run calls work on each worker and joins their reports. Then finish, if set, may add to that, and the panel adds its own.
// If ctx ends, or work fails, the report is partial. The error is that no oracle could be opened.
func (e *Engine) Run(ctx context.Context, stance panel.Stance, work func(context.Context, *Worker) error,
	finish func(*panel.Panel, *report.Report) error) (*report.Report, error) {
	shared, err := e.NewPanel(0)
	if err != nil {
		return nil, err
	}
	all := &crew{Engine: e, Shared: shared}
	workers, failures := make([]Worker, e.Jobs), make([]error, e.Jobs)
	working, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	for i := range workers {
		workers[i].crew = all
		group.Go(func() {
			failures[i] = work(working, &workers[i])
			if failures[i] != nil {
				stop()
			}
		})
	}
	group.Wait()

	r := &report.Report{Partial: working.Err() != nil}
	for i := range workers {
		if r.Join(&workers[i].Report); workers[i].own != nil && workers[i].own != shared {
			failures = append(failures, shared.Absorb(workers[i].own))
		}
	}
	if finish != nil {
		failures = append(failures, finish(shared, r))
	}
	for _, failure := range append(failures, shared.Report(r, stance)) {
		if failure != nil && ctx.Err() == nil {
			r.Errors = append(r.Errors, failure.Error())
		}
	}
	r.Normalize()
	return r, nil
}
