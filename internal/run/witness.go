package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A cause is what the trials of one finding share.
type cause struct {
	rule, what string
	mode       oracle.Mode
}

// A witness is the least trial of a cause, and how many there were.
type witness struct {
	trial
	id, rank string
	count    int64
}

type witnesses map[cause]*witness

func causeOf(t *trial, v *rules.Violation) cause { return cause{v.Rule.Name, v.Cause, t.Mode} }

// add returns the ID of the finding.
func (all witnesses) add(subject string, t *trial, v *rules.Violation) string {
	key, rank := causeOf(t, v), rankOf(t.Request)
	w := all[key]
	if w == nil {
		w = &witness{id: report.ID(v.Rule.Name, subject, t.Mode, v.Cause)}
		all[key] = w
	}
	if w.count++; w.count == 1 || rank < w.rank {
		w.trial, w.rank = trial{Request: t.Request, reply: t.reply, violation: v}, rank
		w.reply.Code = slices.Clone(t.reply.Code) // or it pins the whole batch
	}
	return w.id
}

// rankOf sorts requests from the simplest.
func rankOf(r layout.Request) string {
	if r.Op == layout.Decode && gen.EmittedBy(r.Mode, r.Code) != "" { // a fault on real padding matters most
		return fmt.Sprintf("- %02x %x", len(r.Code), r.Code)
	}
	if r.Op == layout.Layout {
		text := r.ItemsText()
		return fmt.Sprintf("9 %05x %06x %016x %s", len(r.Items)-1, len(text), r.Pos, text)
	}
	return fmt.Sprintf("%d %06x %d %06x %016x %06x %x",
		r.Context, r.RightLength()+len(r.Code), r.Op, r.Boundary, r.Pos, r.Length, r.Code)
}

func (c *Checker) plainFinding(w *witness) report.Finding {
	v := w.violation
	f := report.NewFinding(v.Rule, c.target.Name(), w.Mode, v.Cause, w.bytes(), v.Message)
	f.Count, f.Offset, f.Rank = w.count, max(v.Offset, 0), w.rank
	f.Request, f.Output = string(layout.AppendRequest(nil, w.Request)), w.reply.Text
	if w.Context != layout.Plain {
		f.Context = w.Context.String()
	}
	if w.Op == layout.Layout && w.reply.Status == layout.Bytes {
		f.Listing = listing(&w.trial)
	}
	if w.Op == layout.Decode {
		f.EmittedBy = gen.EmittedBy(w.Mode, w.Code)
	}
	c.target.cite(&f)
	return f
}

// cite gives a finding the command that asks its request again.
func (t *Target) cite(f *report.Finding) {
	if f.Reproduce = ""; t.Command != "" {
		f.Reproduce = t.Command + " --request " + shellquote.Join(f.Request)
		if f.Context != "" {
			f.Reproduce += " --contexts " + f.Context
		}
	}
}

// needsHistory marks a finding whose request is right when asked alone.
func (t *Target) needsHistory(f *report.Finding) {
	f.Message += "; the request is right when asked alone, so earlier requests matter"
	f.Reproduce, f.NeedsHistory = t.Rerun, true
}

// bytes returns the code that the trial is about.
func (t *trial) bytes() []byte {
	if t.Op == layout.IsNop || t.Op == layout.Decode {
		return []byte(t.Code)
	}
	return t.reply.Code
}

// finding confirms a witness on its own, and adds what a reader needs to believe it.
func (c *Checker) finding(ctx context.Context, w witness) (report.Finding, error) {
	shrinks, passes := c.target.Shrink || w.Op == layout.Layout, false
	firstAlike := func(requests []layout.Request) (int, error) {
		trials, err := c.try(ctx, requests, false)
		i := slices.IndexFunc(trials, func(t trial) bool {
			return t.violation != nil && causeOf(&t, t.violation) == causeOf(&w.trial, w.violation)
		})
		if i >= 0 && shrinks {
			w.trial = trials[i]
		}
		passes = len(trials) > 0 && trials[0].violation == nil && trials[0].reply.Status != layout.Unasked
		return i, err
	}
	if shrunk, ok := c.hangs[w.Mode]; ok && w.Op == layout.Layout && w.reply.Status == layout.Hang {
		w.Request = shrunk
	} else if w.reply.Status != layout.Bytes {
		firstAlike = inGrowingParts(1, firstAlike)
	} else {
		firstAlike = inGrowingParts(256, firstAlike)
	}
	alone := true
	// Asking again would cost another timeout, and after Ctrl-C there is no asking.
	if w.reply.Status != layout.Hang && ctx.Err() == nil {
		i, err := firstAlike([]layout.Request{w.Request})
		if alone = !passes; i == 0 && err == nil && shrinks {
			_, err = gen.Shrink(w.Request, c.simplerRequests, firstAlike)
		}
		if err != nil {
			return report.Finding{}, err
		}
	}

	f := c.plainFinding(&w)
	if !alone {
		c.target.needsHistory(&f)
	}
	if w.violation.Offset != rules.NoInstruction && w.violation.Rule != rules.JCCErratum {
		var err error
		if f.Answers, err = c.panel.Answers(w.Mode, w.bytes()[f.Offset:]); err != nil {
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

func (c *Checker) simplerRequests(r layout.Request) []layout.Request {
	limit, byRank := rankOf(r), map[string]layout.Request{}
	for _, s := range gen.Simplify(r) {
		if rank := rankOf(s); rank < limit && c.target.Asks(s) {
			byRank[rank] = s
		}
	}
	var simpler []layout.Request
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		simpler = append(simpler, byRank[rank])
	}
	return simpler
}
