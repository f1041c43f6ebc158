package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Check asks each target the requests of a plan. A target that cannot be checked is one of the report's Errors, and the others still are.
func (e *Engine) Check(ctx context.Context, targets []Target, plan Plan) (*report.Report, error) {
	return e.Run(ctx, panel.Witnesses, func(ctx context.Context, w *Worker) error {
		for i := range w.Take(ctx, len(targets)) {
			w.Report.Join(NewChecker(targets[i], w.Shared).follow(ctx, plan))
		}
		return nil
	}, nil)
}

// A Checker gathers the verdict on one target.
type Checker struct {
	target          Target
	panel           *panel.Panel
	census          *panel.Census
	judge           rules.Judge
	modes           map[oracle.Mode]*profile
	findings, notes witnesses
	owned           map[*panel.Form]bool // the NOPs that IsNop has not disowned, and need not be asked about again
	explanations    explanations
	drops           drops
	uses            []*panel.Form // of the replies that are being judged
}

// A trial is a request, its reply, and the verdict on it.
type trial struct {
	layout.Request
	reply     layout.Reply
	violation *rules.Violation
	notes     []*rules.Violation
	uses      []*panel.Form // its instructions, one for each run of equal ones

	earlier     []layout.Request // those before it in its batch
	explanation *explanation     // of a failing layout
	isTwin      bool             // of a layout in the list, with unused labels
}

// NewChecker returns a checker that has asked nothing yet. Checkers may share a panel.
func NewChecker(target Target, p *panel.Panel) *Checker {
	c := &Checker{target: target, panel: p, census: p.NewCensus(), modes: map[oracle.Mode]*profile{}, findings: witnesses{}, notes: witnesses{},
		owned: map[*panel.Form]bool{}, explanations: explanations{}}
	c.judge = rules.Judge{Options: target.Rules, Visit: func(code []byte, inst *model.Inst, times int) {
		c.uses = append(c.uses, c.census.Meet(code, inst, times))
	}}
	return c
}

func (c *Checker) follow(ctx context.Context, plan Plan) *report.Report {
	var failure error
	c.target.probe = c.target.Prober(ctx)
	for requests := range plan(&c.target) {
		failure = c.Check(ctx, requests)
		if failure != nil {
			break
		}
	}
	r, err := c.Report(ctx)
	if err != nil {
		r, failure = new(report.Report), err
	}
	r.Remarks = append(r.Remarks, c.target.remarks...)
	if linker, ok := c.target.Subject.(subject.Linker); ok {
		r.Remarks = append(r.Remarks, linker.Unassembled()...)
	}
	if failure != nil && ctx.Err() == nil {
		r.Errors = append(r.Errors, fmt.Sprintf("%s: %v", c.target.Name(), failure))
	}
	return r
}

// Check asks and judges one batch of requests.
func (c *Checker) Check(ctx context.Context, requests []layout.Request) error {
	if c.target.Shrink {
		c.forget()
	}
	trials, err := c.try(ctx, requests, true)
	if err != nil && ctx.Err() == nil { // what was answered before the end still counts
		return err
	}
	return c.record(ctx, requests, trials)
}

// Faults asks and judges some requests apart from all that it was given before. It makes a report only
// if one of them fails, and returns nil otherwise, so a native fuzz target can call it for each input.
func (c *Checker) Faults(ctx context.Context, requests []layout.Request) (*report.Report, error) {
	clear(c.owned)
	trials, err := c.try(ctx, requests, true)
	if err != nil || !slices.ContainsFunc(trials, func(t trial) bool { return t.violation != nil }) {
		return nil, err
	}
	alone := NewChecker(c.target, c.panel)
	if err := alone.record(ctx, requests, trials); err != nil {
		return nil, err
	}
	return alone.Report(ctx)
}

// record finds the cause of each trial that fails, and counts them all.
func (c *Checker) record(ctx context.Context, requests []layout.Request, trials []trial) error {
	if err := c.explain(ctx, trials); err != nil {
		return err
	}
	c.target.outcomes = c.target.outcomes[:0]
	for i := range trials {
		trials[i].earlier = requests[:min(i, len(requests))]
		c.target.outcomes = append(c.target.outcomes, outcome{trials[i].reply.Status, trials[i].violation != nil})
		notReached := ctx.Err() != nil && trials[i].reply.Status == layout.Unasked && trials[i].reply.Dropped == layout.NoCause
		if !notReached {
			c.count(&trials[i])
		}
	}
	return ctx.Err()
}

// forget makes the next batch of a campaign stand alone, so that it does not matter which shard or checkpoint gets it.
func (c *Checker) forget() {
	clear(c.explanations)
	if s, ok := c.target.Subject.(subject.Forgetful); ok {
		s.Forget()
	}
}

func (c *Checker) count(t *trial) {
	id := ""
	switch {
	case c.target.onlyForIsNop(t.Request) && (t.violation == nil || t.violation.Rule != rules.IsNopAgreement):
		return
	case t.violation != nil:
		id = c.findings.add(c.target.Name(), t, t.violation)
	case t.reply.Status == layout.Unasked:
		id = c.drops.add(t)
	case t.reply.Status == layout.Bytes:
		c.profile(t.Mode).describe(t)
		if c.target.OnRight != nil {
			c.target.OnRight(t.Request, t.reply.Code)
		}
		for _, note := range t.notes {
			c.notes.add(c.target.Name(), t, note)
		}
	}
	if row := &c.profile(t.Mode).coverage[t.Op]; t.isTwin || c.target.beside {
		row.CountBeside(&t.Request, &t.reply, id)
	} else {
		row.Count(&t.Request, &t.reply, id)
	}
}

// try gives the verdict on each request, and then applies the rules that compare two replies. With count, the oracles
// count the instructions, and each twin that fails follows as one more trial.
func (c *Checker) try(ctx context.Context, requests []layout.Request, count bool) ([]trial, error) {
	trials, err := c.ask(ctx, requests, count)
	if err != nil {
		return trials, err
	}
	if err := c.blameNop(ctx, trials); err != nil {
		return trials, err
	}
	if err := c.askAboutOwnNops(ctx, trials); err != nil {
		return trials, err
	}
	// Twins cost one more start of the target, which a probe, a growing size or a step in shrinking is not worth.
	if (!count || c.target.beside) && !c.failsOnUnusedLabel() {
		return trials, nil
	}
	failedTwins, err := c.askTwins(ctx, trials)
	if count {
		trials = append(trials, failedTwins...)
	}
	return trials, err
}

// ask gives the verdict on each reply by itself.
func (c *Checker) ask(ctx context.Context, requests []layout.Request, count bool) ([]trial, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	replies, err := c.target.Ask(ctx, requests)
	if err != nil && (ctx.Err() == nil || len(replies) < len(requests)) {
		return nil, err
	}
	trials := make([]trial, len(requests))
	return trials, cmp.Or(err, c.census.Confirm(count, func() {
		for i, request := range requests {
			c.uses = c.uses[len(c.uses):]
			if cap(c.uses) < 16 {
				c.uses = make([]*panel.Form, 0, min(4*len(requests), 1024))
			}
			violation := c.judge.Reply(request, replies[i])
			if c.judge.Image().Undecided { // It has not passed either.
				replies[i] = layout.Reply{Status: layout.Skip}
			}
			trials[i] = trial{Request: request, reply: replies[i], violation: violation, notes: slices.Clone(c.judge.Notes), uses: c.uses}
		}
	}))
}

// Report returns the verdict so far. What the oracles got wrong is the panel's to report, after this.
func (c *Checker) Report(ctx context.Context) (*report.Report, error) {
	r := &report.Report{Schema: report.Schema}
	if err := c.reportFindings(ctx, r); err != nil {
		return nil, err
	}
	for mode, p := range c.modes {
		r.Subjects = append(r.Subjects, p.subject(c.target, mode))
		r.Cases += p.judged()
	}
	for _, w := range c.notes {
		r.Notes = append(r.Notes, c.plainFinding(w))
	}
	return r, c.census.Tally()
}
