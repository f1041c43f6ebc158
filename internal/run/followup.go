package run

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// blameNop joins the faults of alignment and bundle requests to that of the
// NOP request for the same length, where that fails in the same way: it is one cause.
func (c *Checker) blameNop(ctx context.Context, trials []trial) error {
	nopFor := func(t *trial) (layout.Request, bool) {
		nop := layout.Request{Op: layout.Nop, Mode: t.Mode, Context: t.Context, Length: t.RightLength()}
		return nop, t.violation != nil && t.violation.Cause == t.Op.String() && t.Op != layout.Nop && t.Op.Pads() &&
			subject.Takes(c.target.Subject, nop)
	}
	nops := map[layout.Key]*trial{}
	for i := range trials {
		if trials[i].Op == layout.Nop {
			nops[trials[i].Key()] = &trials[i]
		}
	}
	var unasked []layout.Request
	for i := range trials {
		if nop, ok := nopFor(&trials[i]); ok {
			if _, have := nops[nop.Key()]; !have {
				nops[nop.Key()], unasked = nil, append(unasked, nop)
			}
		}
	}
	extra, err := c.ask(ctx, unasked, false)
	if err != nil {
		return err
	}
	for i := range extra {
		nops[extra[i].Key()] = &extra[i]
	}
	for i := range trials {
		t := &trials[i]
		if request, ok := nopFor(t); ok {
			nop := nops[request.Key()]
			if nop.violation != nil && nop.reply.Status == t.reply.Status && len(nop.reply.Code) == len(t.reply.Code) {
				t.violation.Rule, t.violation.Cause = nop.violation.Rule, nop.violation.Cause
			}
		}
	}
	return nil
}

// askAboutOwnNops fails each right padding that holds a NOP for which the target's IsNop is false.
func (c *Checker) askAboutOwnNops(ctx context.Context, trials []trial) error {
	var requests []layout.Request
	indexes := map[*panel.Form]int{} // in requests, from 1
	for i := range trials {
		for _, u := range trials[i].uses {
			if _, seen := indexes[u]; !seen && !c.owned[u] && trials[i].violation == nil && trials[i].Op.Pads() && u.Inst.Class == oracle.Nop {
				indexes[u] = 0
				if request := (layout.Request{Op: layout.IsNop, Mode: u.Inst.Mode, Code: string(u.Code())}); c.target.Asks(request) {
					requests = append(requests, request)
					indexes[u] = len(requests)
				}
			}
		}
	}
	answers, err := c.ask(ctx, requests, false)
	for u, i := range indexes {
		c.owned[u] = i == 0 || err == nil && answers[i-1].violation == nil && (answers[i-1].reply.Status == layout.Yes || answers[i-1].reply.Status == layout.Skip)
	}
	if err != nil || !slices.ContainsFunc(answers, func(answer trial) bool { return answer.reply.Status == layout.No || answer.violation != nil }) {
		return err
	}
	for i := range trials {
		t := &trials[i]
		for _, u := range t.uses {
			if t.violation != nil || !t.Op.Pads() || indexes[u] == 0 {
				continue
			}
			if answer := &answers[indexes[u]-1]; answer.reply.Status == layout.No {
				t.violation = rules.Disowned(u.Code(), bytes.Index(t.reply.Code, u.Code()))
			} else if answer.violation != nil {
				v := *answer.violation
				v.Message += fmt.Sprintf(": isnop of % X, a NOP that it emits here", u.Code())
				t.violation, t.reply.Text = &v, answer.reply.Text
			}
		}
	}
	return nil
}
