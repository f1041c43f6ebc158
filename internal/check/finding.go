package check

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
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
	return fmt.Sprintf("%d %06x %d %06x %016x %06x %x",
		r.Context, rules.RightLength(r)+len(r.Code), r.Op, r.Boundary, r.Pos, r.Length, r.Code)
}

func (c *Checker) plainFinding(w *witness) report.Finding {
	v := w.violation
	f := report.Finding{
		ID: w.id, Rule: v.Rule.Name, Subject: c.target.Name(), Mode: w.Mode,
		Bytes: hex.EncodeToString(w.bytes()), Count: w.count, Message: v.Message, Offset: max(v.Offset, 0),
		Request: string(layout.AppendRequest(nil, w.Request)), Output: w.reply.Text, Rank: w.rank,
	}
	if w.Context != layout.Plain {
		f.Context = w.Context.String()
	}
	if c.target.Command != "" {
		f.Reproduce = c.target.Command + " --request " + shellquote.Join(f.Request)
		if f.Context != "" {
			f.Reproduce += " --contexts " + f.Context
		}
	}
	return f
}

// bytes returns the code that the trial is about.
func (t *trial) bytes() []byte {
	if t.Op == layout.IsNop {
		return []byte(t.Code)
	}
	return t.reply.Code
}

// finding confirms a witness on its own, and adds what a reader needs to believe it.
func (c *Checker) finding(ctx context.Context, least *witness) (report.Finding, error) {
	w := *least
	alone := true
	// Asking again would cost another timeout, and after Ctrl-C there is no asking.
	if w.reply.Status != layout.Hang && ctx.Err() == nil {
		again, err := c.firstAlike(ctx, &w, []layout.Request{w.Request})
		if err != nil {
			return report.Finding{}, err
		}
		alone = again != nil
		for alone && c.target.Shrink && again != nil {
			w.trial = *again
			if again, err = c.firstAlike(ctx, &w, c.simplerRequests(w.Request)); err != nil {
				return report.Finding{}, err
			}
		}
	}

	f := c.plainFinding(&w)
	if !alone {
		f.Message += "; the request is right when asked alone, so earlier requests matter"
		f.Reproduce, f.NeedsHistory = c.target.Rerun, true
	}
	if w.violation.Offset != rules.NoInstruction {
		c.bench.mu.Lock()
		answers, err := c.bench.Panel.Answers(w.Mode, w.bytes()[f.Offset:])
		c.bench.mu.Unlock()
		if err != nil {
			return f, err
		}
		f.Answers = answers
	}
	if tool, ok := c.target.Subject.(subject.Demonstrator); ok && w.reply.Status == layout.Bytes && ctx.Err() == nil {
		// A demo that does not show the same bytes is left out, never printed unconfirmed.
		if demo, err := tool.Demonstrate(ctx, w.Request, w.reply.Code); err == nil {
			f.Demo = (*report.Demo)(&demo)
		}
	}
	return f, nil
}

// firstAlike returns the first of the requests that fails for the same cause as w, or nil.
func (c *Checker) firstAlike(ctx context.Context, w *witness, requests []layout.Request) (*trial, error) {
	trials, err := c.try(ctx, requests, false)
	for i := range trials {
		if t := &trials[i]; t.violation != nil && causeOf(t, t.violation) == causeOf(&w.trial, w.violation) {
			return t, err
		}
	}
	return nil, err
}

func (c *Checker) simplerRequests(r layout.Request) []layout.Request {
	rank := rankOf(r)
	simpler := slices.DeleteFunc(gen.Simplify(r), func(s layout.Request) bool { return rankOf(s) >= rank || !c.target.Asks(s) })
	slices.SortFunc(simpler, func(a, b layout.Request) int { return cmp.Compare(rankOf(a), rankOf(b)) })
	return slices.Compact(simpler)
}
