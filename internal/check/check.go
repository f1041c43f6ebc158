// Package check asks an encoder for padding, holds the replies to the rules,
// has the oracles confirm each instruction, and gathers the findings.
package check

import (
	"context"
	"fmt"
	"sync"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Target is a subject and how to judge it. Only Subject is required.
type Target struct {
	subject.Subject

	// Group is its name on the command line, which the styles of the reference and the variants of an assembler share.
	Group string
	// Command checks this target, as in "diffrun check gas --flags=-O2". A finding adds its request.
	Command string
	// Rerun repeats the whole run, for a fault that one request alone does not show.
	Rerun string

	// Wants, if set, narrows the requests, as --ops and --contexts do.
	Wants func(layout.Request) bool

	CPU        rules.CPU
	ExactIsNop bool            // see rules.Judge
	Expect     *subject.Func   // the style whose bytes it must give
	Styles     []*subject.Func // the styles to recognise
	Advise     bool            // give notes
	Shrink     bool            // look for a smaller request than those that were asked
}

// Asks reports whether the request is one for this target.
func (t *Target) Asks(r layout.Request) bool {
	return (t.Wants == nil || t.Wants(r) || t.onlyForIsNop(r)) && subject.Takes(t.Subject, r)
}

// onlyForIsNop reports whether an unwanted request is needed to learn which NOPs
// the target emits. Without them, an IsNop that is always false would pass.
func (t *Target) onlyForIsNop(r layout.Request) bool {
	const longestProbe = 32
	isNop := layout.Request{Op: layout.IsNop, Mode: r.Mode, Context: r.Context, Code: "\x90"}
	return r.Op == layout.Nop && r.Length <= longestProbe && t.Wants != nil && !t.Wants(r) && t.Asks(isNop)
}

// A Bench is a panel of oracles that several checkers can share.
type Bench struct {
	mu    sync.Mutex
	Panel *panel.Panel
}

// A Checker gathers the verdict on one target.
type Checker struct {
	target   Target
	bench    *Bench
	judge    rules.Judge
	modes    map[oracle.Mode]*profile
	findings witnesses
	notes    witnesses
}

// New returns a checker that has asked nothing yet.
func New(target Target, bench *Bench) *Checker {
	return &Checker{
		target: target, bench: bench, modes: map[oracle.Mode]*profile{}, findings: witnesses{}, notes: witnesses{},
		judge: rules.Judge{CPU: target.CPU, ExactIsNop: target.ExactIsNop, Overruled: map[rules.Instruction]oracle.Result{}},
	}
}

// A trial is a request, its reply, and the verdict on it.
type trial struct {
	layout.Request
	reply     layout.Reply
	violation *rules.Violation
	uses      []use // the instructions examined
}

// Check asks and judges one batch of requests.
func (c *Checker) Check(ctx context.Context, requests []layout.Request) error {
	trials, err := c.try(ctx, requests, true)
	if err != nil {
		return err
	}
	for i := range trials {
		t := &trials[i]
		if c.target.onlyForIsNop(t.Request) && (t.violation == nil || t.violation.Rule.Name != rules.IsNopAgreement.Name) {
			continue
		}
		id := ""
		if t.violation != nil {
			id = c.findings.add(c.target.Name(), t, t.violation)
		} else if t.reply.Status == layout.Bytes {
			c.describe(t)
		}
		c.profile(t.Mode).coverage[t.Op].Count(&t.Request, &t.reply, id)
	}
	return nil
}

// try gives the verdict on each request. Only with tally do the oracles see the instructions.
func (c *Checker) try(ctx context.Context, requests []layout.Request, tally bool) ([]trial, error) {
	trials, err := c.ask(ctx, requests)
	if err != nil {
		return nil, err
	}
	census := c.judgeAll(trials)
	if tally {
		overruled := len(c.judge.Overruled)
		if err := census.confirm(c.bench, c.judge.Overruled); err != nil {
			return nil, err
		}
		if len(c.judge.Overruled) > overruled {
			c.judgeAll(trials)
		}
	}
	if err := c.blameNop(ctx, trials); err != nil {
		return nil, err
	}
	return trials, c.askAboutOwnNops(ctx, trials)
}

func (c *Checker) ask(ctx context.Context, requests []layout.Request) ([]trial, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	replies, err := c.target.Ask(ctx, requests)
	if err != nil {
		return nil, err
	}
	trials := make([]trial, len(requests))
	for i := range trials {
		trials[i] = trial{Request: requests[i], reply: replies[i]}
	}
	return trials, nil
}

func (c *Checker) judgeAll(trials []trial) *census {
	census := newCensus()
	c.judge.Visit = census.record
	for i := range trials {
		t := &trials[i]
		t.violation = c.judge.Reply(t.Request, t.reply)
		t.uses = census.take()
		if t.violation == nil && c.target.Expect != nil && !sameBytes(c.target.Expect, t) {
			t.violation = &rules.Violation{Rule: rules.ExpectedStyle, Offset: rules.NoInstruction, Message: fmt.Sprintf(
				"the padding is right, but style %s gives %s", c.target.Expect.Name(), excerpt(c.target.Expect.Answer(t.Request)))}
		}
	}
	return census
}

func excerpt(reply layout.Reply) string {
	const most = 32
	switch {
	case reply.Status != layout.Bytes:
		return "none in this mode"
	case len(reply.Code) > most:
		return fmt.Sprintf("% X ...", reply.Code[:most])
	}
	return fmt.Sprintf("% X", reply.Code)
}

// Report returns the verdict so far, without the oracles: those are the bench's to report.
func (c *Checker) Report(ctx context.Context) (*report.Report, error) {
	r := &report.Report{Schema: report.Schema}
	for mode, p := range c.modes {
		r.Subjects = append(r.Subjects, p.subject(c.target, mode))
		r.Cases += p.judged()
	}
	for _, w := range c.findings {
		finding, err := c.finding(ctx, w)
		if err != nil {
			return nil, err
		}
		r.Findings = append(r.Findings, finding)
	}
	for _, w := range c.notes {
		r.Notes = append(r.Notes, c.plainFinding(w))
	}
	return r, nil
}
