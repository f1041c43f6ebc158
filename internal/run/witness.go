package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// This file gathers failing trials by their causes, and makes a finding of each cause.

// A witness is the least trial of a cause, and how many there were.
type witness struct {
	shrunk
	cause    cause
	id, rank string
	count    int64
}

type witnesses map[cause]*witness

// add returns the ID of the finding.
func (all witnesses) add(subject string, t *trial, v *rules.Violation) string {
	key, least := causeOf(t, v), shrunk{trial: *t}
	least.violation = v
	if e := t.explanation; e != nil && v == t.violation {
		key, least = e.cause, e.shrunk
		least.explanation = e
	}
	w := all[key]
	if w == nil {
		w = &witness{cause: key, id: report.ID(key.rule, subject, key.mode, key.what)}
		all[key] = w
	}
	w.count++
	if t.explanation != nil && t.explanation == w.explanation {
		return w.id
	}
	if rank := gen.Rank(least.Request); w.count == 1 || rank < w.rank {
		w.shrunk, w.rank = least, rank
		w.reply.Code = slices.Clone(w.reply.Code) // or it pins the whole batch
	}
	return w.id
}

// drops records why requests were dropped, so that the report can account for each.
type drops struct {
	sharing map[*layout.Witness]bool
	tooSlow map[string]bool // each a mode and an operation, in words
}

// add returns what stands in the place of a dropped request's finding.
func (d *drops) add(t *trial) string {
	if d.sharing == nil {
		d.sharing, d.tooSlow = map[*layout.Witness]bool{}, map[string]bool{}
	}
	switch t.reply.Dropped {
	case layout.SharesCause:
		d.sharing[t.reply.Witness] = true
	case layout.TooSlow:
		d.tooSlow[fmt.Sprintf("%d-bit: the target is too slow for huge %s requests", t.Mode, t.Op)] = true
	default:
		return report.NoCause
	}
	return ""
}

// reportFindings adds the findings to a report, and what it has to say of dropped requests.
func (c *Checker) reportFindings(ctx context.Context, r *report.Report) error {
	for what := range c.drops.tooSlow {
		r.Remarks = append(r.Remarks, c.target.Name()+", "+what+", so it was judged on smaller ones.")
	}
	if err := c.addUncountedFailures(ctx); err != nil {
		return err
	}
	all := slices.SortedFunc(maps.Values(c.findings), func(a, b *witness) int { return strings.Compare(a.id, b.id) })
	searches := map[*witness]*search{}
	var inOrder []*search
	for _, w := range all {
		if w.explanation == nil {
			searches[w] = c.newSearch(&w.trial)
			inOrder = append(inOrder, searches[w])
		}
	}
	if err := c.shrinkAll(ctx, inOrder, func(*trial) bool { return false }); err != nil {
		return err
	}
	for _, w := range all {
		final := *w
		var err error
		if s := searches[w]; s != nil {
			final.shrunk, err = c.confirm(ctx, s)
		}
		if err != nil {
			return err
		}
		f, err := c.finding(ctx, &final)
		if err != nil {
			return err
		}
		r.Findings = append(r.Findings, f)
	}
	return nil
}

// addUncountedFailures makes sure that each witness for which requests were dropped, or on which a probe hung, is a finding.
// It may be none yet if the target failed only on requests that do not count, as while another is shrunk.
func (c *Checker) addUncountedFailures(ctx context.Context) error {
	var trials []trial
	judge := rules.Judge{Options: c.target.Rules}
	for _, w := range slices.AppendSeq(slices.Clone(c.target.hungProbes), maps.Keys(c.drops.sharing)) {
		t := trial{Request: w.Request, reply: w.Reply}
		t.reply.Witness = w
		t.violation = judge.Reply(t.Request, t.reply)
		if t.violation != nil {
			trials = append(trials, t)
		}
	}
	slices.SortFunc(trials, func(a, b trial) int { return strings.Compare(gen.Rank(a.Request), gen.Rank(b.Request)) })
	err := c.explain(ctx, trials)
	for i := 0; i < len(trials) && err == nil; i++ {
		t := &trials[i]
		key := causeOf(t, t.violation)
		if t.explanation != nil {
			key = t.explanation.cause
		}
		switch {
		case c.findings[key] != nil:
		case slices.Contains(c.target.hungProbes, t.reply.Witness): // It may be the only case of the run.
			c.count(t)
		default:
			c.findings.add(c.target.Name(), t, t.violation)
		}
	}
	return err
}

// finding is plainFinding with what a reader needs to believe it: the oracles' answers, and a demo.
func (c *Checker) finding(ctx context.Context, w *witness) (report.Finding, error) {
	f := c.plainFinding(w)
	if w.violation.Offset != rules.NoInstruction && w.violation.Rule != rules.JCCErratum {
		var err error
		f.Answers, err = c.panel.Answers(w.Mode, w.bytes()[f.Offset:])
		if err != nil {
			return f, err
		}
	}
	if tool, ok := c.target.Subject.(subject.Demonstrator); ok && ctx.Err() == nil {
		// A demo that does not show the same bytes is left out, never printed unconfirmed.
		if demo, err := tool.Demonstrate(ctx, w.Request, w.reply); err == nil {
			f.Demo = (*report.Demo)(&demo)
		}
	}
	return f, nil
}

func (c *Checker) plainFinding(w *witness) report.Finding {
	v := w.violation
	f := report.NewFinding(v.Rule, c.target.Name(), w.Mode, w.cause.what, w.bytes(), v.Message)
	f.Count = w.count
	f.Offset = max(v.Offset, 0)
	f.Rank = w.rank
	f.Request = w.String()
	f.Output = w.reply.Text
	f.Unshrunk = w.unshrunk
	if w.Context != layout.Plain {
		f.Context = w.Context.String()
	}
	if w.Op == layout.Layout && w.reply.Status == layout.Bytes {
		f.Listing = c.listing(&w.trial)
	}
	if w.Op == layout.Decode {
		f.EmittedBy = gen.EmittedBy(w.Mode, w.Code)
	}
	c.target.cite(&f)
	if w.needsHistory {
		c.target.citeAfter(&f, w.after)
	}
	return f
}

// cite gives a finding the command that asks its requests again.
func (t *Target) cite(f *report.Finding) {
	if t.Command == "" {
		f.Reproduce = ""
		return
	}
	words := []string{t.Command}
	for _, request := range append(slices.Clip(f.After), f.Request) {
		words = append(words, "--request", shellquote.Join(request))
	}
	if f.Context != "" {
		words = append(words, "--contexts", f.Context)
	}
	f.Reproduce = strings.Join(words, " ")
}

// citeAfter marks a finding whose request is right when asked alone, and fails after some earlier ones.
// If those are not known, or are too many for a command line, only the whole run can show it again.
func (t *Target) citeAfter(f *report.Finding, earlier []layout.Request) {
	f.Message += "; the request is right when asked alone, so earlier requests matter"
	f.NeedsHistory = true
	for _, r := range earlier {
		f.After = append(f.After, r.String())
	}
	t.cite(f)
	const longestCommand = 100 << 10 // Linux gives a shell no more than 128 KiB in one argument
	if len(earlier) == 0 || len(f.Reproduce) > longestCommand {
		f.Reproduce = t.Rerun
	}
}

// bytes returns the code that the trial is about.
func (t *trial) bytes() []byte {
	if t.Op == layout.IsNop || t.Op == layout.Decode {
		return []byte(t.Code)
	}
	return t.reply.Code
}
