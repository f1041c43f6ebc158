package run

import (
	"context"
	"maps"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// replies waits out at most one layout of each mode, and shrinks it first. If that one
// hangs, so do the others that seem to. If it was only slow, all are asked again with patience.
// Only replies that count need be that sure.
func (c *Checker) replies(ctx context.Context, requests []layout.Request, count bool) ([]layout.Reply, error) {
	hasty, ok := c.target.Subject.(subject.Hasty)
	if !ok {
		return c.target.Ask(ctx, requests)
	}
	replies, err := hasty.AskHastily(ctx, requests, false)
	if err != nil || !count {
		return replies, err
	}
	if sure, err := c.confirmHangs(ctx, hasty, requests, replies); sure || err != nil {
		return replies, err
	}
	if replies, err = c.target.Ask(ctx, requests); err == nil {
		_, err = c.confirmHangs(ctx, hasty, requests, replies) // or the witness stays whole
	}
	return replies, err
}

// confirmHangs finds a witness for each mode in which a layout seems to hang for the first time.
func (c *Checker) confirmHangs(ctx context.Context, hasty subject.Hasty, requests []layout.Request, replies []layout.Reply) (sure bool, err error) {
	least := map[oracle.Mode]layout.Request{}
	for i, r := range requests {
		if _, known := c.hangs[r.Mode]; !known && r.Op == layout.Layout && replies[i].Status == layout.Hang {
			if other, ok := least[r.Mode]; !ok || rankOf(r) < rankOf(other) {
				least[r.Mode] = r
			}
		}
	}
	if len(least) == 0 {
		return true, nil
	}
	firstHang := inGrowingParts(1, func(candidates []layout.Request) (int, error) {
		replies, err := hasty.AskHastily(ctx, candidates, true)
		return slices.IndexFunc(replies, func(reply layout.Reply) bool { return reply.Status == layout.Hang }), err
	})
	var shrunk []layout.Request
	for _, mode := range slices.Sorted(maps.Keys(least)) {
		r, err := gen.Shrink(least[mode], c.simplerRequests, firstHang)
		if shrunk = append(shrunk, r); err != nil {
			return false, err
		}
	}
	confirmed, err := c.target.Ask(ctx, shrunk)
	sure = err == nil
	for i, reply := range confirmed {
		if reply.Status == layout.Hang {
			c.hangs[shrunk[i].Mode] = shrunk[i]
		} else {
			sure = false
		}
	}
	return sure, err
}

// inGrowingParts makes a search for the first of some candidates stop soon after it. Each part may start a process, so the least is one only where each that fails is costly.
func inGrowingParts(least int, first func([]layout.Request) (int, error)) func([]layout.Request) (int, error) {
	return func(candidates []layout.Request) (int, error) {
		for from := 0; from < len(candidates); from = 2*from + least {
			if i, err := first(candidates[from:min(2*from+least, len(candidates))]); i >= 0 || err != nil {
				return from + i, err
			}
		}
		return -1, nil
	}
}
