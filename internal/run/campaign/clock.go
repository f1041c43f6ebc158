package campaign

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
)

// A run for a time plans its last cases to end when the time does. If it is still at work a moment later,
// its context ends, and it reports what it has. That must not hide a target that hangs, so a clock
// notes how long the batches take.
type clock struct {
	started time.Time

	mu           sync.Mutex
	lastBatch    time.Time
	longestBatch time.Duration
}

// start returns a clock, and a context that ends when the run has used its time and its grace.
func start(ctx context.Context, options Options) (*clock, context.Context, context.CancelFunc) {
	c := &clock{started: time.Now(), lastBatch: time.Now()}
	if options.Time == 0 {
		return c, ctx, func() {}
	}
	ctx, cancel := context.WithTimeout(ctx, options.Time+options.Grace)
	return c, ctx, cancel
}

func (c *clock) elapsed() time.Duration { return time.Since(c.started) }

// watching returns an engine that tells the clock of each batch.
func (c *clock) watching(engine *run.Engine) *run.Engine {
	watched := *engine
	watched.Progress = func(cases int) {
		engine.Advance(cases)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.longestBatch = max(c.longestBatch, time.Since(c.lastBatch))
		c.lastBatch = time.Now()
	}
	return &watched
}

// isStalled reports whether the last batch has taken far longer than any before, and no finding explains that.
func (c *clock) isStalled(findings []report.Finding) bool {
	const farLonger = 8
	c.mu.Lock()
	defer c.mu.Unlock()
	explains := func(f report.Finding) bool { return f.Fails() && (f.Unshrunk || f.Rule == rules.TargetHang.Name) }
	return time.Since(c.lastBatch) > max(time.Second, farLonger*c.longestBatch) && !slices.ContainsFunc(findings, explains)
}
