package check

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// blameNop joins the faults of alignment and bundle requests to that of the
// NOP request for the same length, where that fails in the same way: it is one cause.
func (c *Checker) blameNop(ctx context.Context, trials []trial) error {
	nopFor := func(t *trial) (layout.Request, bool) {
		nop := layout.Request{Op: layout.Nop, Mode: t.Mode, Context: t.Context, Length: rules.RightLength(t.Request)}
		return nop, t.violation != nil && t.violation.Cause == t.Op.String() && t.Op != layout.Nop && runsThrough(t.Op) &&
			subject.Takes(c.target.Subject, nop)
	}
	nops := map[layout.Request]*trial{}
	for i := range trials {
		if trials[i].Op == layout.Nop {
			nops[trials[i].Request] = &trials[i]
		}
	}
	var unasked []layout.Request
	for i := range trials {
		if nop, ok := nopFor(&trials[i]); ok {
			if _, have := nops[nop]; !have {
				nops[nop], unasked = nil, append(unasked, nop)
			}
		}
	}
	extra, err := c.ask(ctx, unasked)
	if err != nil {
		return err
	}
	c.judgeAll(extra)
	for i := range extra {
		nops[extra[i].Request] = &extra[i]
	}
	for i := range trials {
		t := &trials[i]
		if request, ok := nopFor(t); ok {
			nop := nops[request]
			if nop.violation != nil && nop.reply.Status == t.reply.Status && len(nop.reply.Code) == len(t.reply.Code) {
				t.violation.Rule, t.violation.Cause = nop.violation.Rule, nop.violation.Cause
			}
		}
	}
	return nil
}

// runsThrough reports whether the operation gives padding that execution passes through.
func runsThrough(op layout.Op) bool {
	return slices.Contains([]layout.Op{layout.Nop, layout.Align, layout.Bundle, layout.BundleEnd, layout.JCC}, op)
}

// askAboutOwnNops fails each right padding that holds a NOP for which the target's IsNop is false.
func (c *Checker) askAboutOwnNops(ctx context.Context, trials []trial) error {
	var forms []*form
	var requests []layout.Request
	seen := map[*form]bool{}
	for i := range trials {
		if t := &trials[i]; t.violation == nil && runsThrough(t.Op) {
			for _, u := range t.uses {
				if u.inst.Class != oracle.Nop || seen[u.form] {
					continue
				}
				seen[u.form] = true
				request := layout.Request{Op: layout.IsNop, Mode: t.Mode, Code: string(u.Code())}
				if c.target.Asks(request) {
					forms, requests = append(forms, u.form), append(requests, request)
				}
			}
		}
	}
	answers, err := c.ask(ctx, requests)
	if err != nil {
		return err
	}
	c.judgeAll(answers)
	for i := range answers {
		forms[i].isNop = &answers[i]
	}
	for i := range trials {
		t := &trials[i]
		for _, u := range t.uses {
			switch {
			case t.violation != nil, !runsThrough(t.Op), u.isNop == nil:
			case u.isNop.reply.Status == layout.No:
				t.violation = rules.Disowned(u.Code(), bytes.Index(t.reply.Code, u.Code()))
			case u.isNop.violation != nil:
				v := *u.isNop.violation
				v.Message += fmt.Sprintf(": isnop of % X, a NOP that it emits here", u.Code())
				t.violation, t.reply.Text = &v, u.isNop.reply.Text
			}
		}
	}
	return nil
}
