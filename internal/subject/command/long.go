package command

import (
	"context"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// Only a layout makes a line of over 255 bytes. An adapter that has none may
// read lines into a buffer of that size, so it is not sent the long ones.
const shortItems = 200

func isLong(r layout.Request) bool {
	return r.Op == layout.Layout && (len(r.Items) > shortItems/4 || len(r.ItemsText()) > shortItems)
}

// canRead reports whether a request is safe to send, as far as is known.
func (p *program) canRead(r layout.Request) bool {
	return p.hasLayouts == nil || *p.hasLayouts || !isLong(r)
}

// Ask sends the requests that the program can read. The others it would skip.
func (p *program) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	const named = 8 // so few were asked for one by one
	if len(requests) <= named || !slices.ContainsFunc(requests, isLong) {
		return p.ask(ctx, requests)
	}
	if p.hasLayouts == nil {
		r, err := p.run(ctx, plainLayouts(), p.Timeout)
		if err != nil {
			return nil, err
		}
		p.hasLayouts = new(slices.ContainsFunc(r.Answers, func(reply *layout.Reply) bool { return reply == nil || reply.Status != layout.Skip }))
	}
	if *p.hasLayouts {
		return p.ask(ctx, requests)
	}
	short, err := p.ask(ctx, slices.DeleteFunc(slices.Clone(requests), isLong))
	replies := make([]layout.Reply, len(requests))
	for i, r := range requests {
		if isLong(r) {
			replies[i].Status = layout.Skip
		} else {
			replies[i], short = short[0], short[1:]
		}
	}
	return replies, err
}

// plainLayouts has some that any adapter with layouts answers.
func plainLayouts() (requests []layout.Request) {
	for _, mode := range []oracle.Mode{oracle.Mode64, oracle.Mode32, oracle.Mode16} {
		for _, text := range []string{"op:fc", "data:00", "nop:1", "align:2", "label:0 jmp:0", "label:0 op:fc align:2 jmp:0"} {
			items, _ := layout.ParseItems(text)
			requests = append(requests, layout.NewLayout(mode, 0, items), layout.NewLayout(mode, 4096, items))
		}
	}
	return requests
}
