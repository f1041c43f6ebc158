package run

import (
	"bytes"
	"context"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// askTwins asks a sample of the right layouts again, with a label that nothing refers to after each item.
// A twin is judged like any layout, and those that fail are returned. If both are right and their code differs, that is unused-label.
func (c *Checker) askTwins(ctx context.Context, trials []trial) (failed []trial, err error) {
	var originals []*trial
	var requests []layout.Request
	for i := range trials {
		if !c.wantsTwin(&trials[i]) {
			continue
		}
		if twin, ok := twinOf(trials[i].Request); ok && subject.Takes(c.target.Subject, twin) {
			originals = append(originals, &trials[i])
			requests = append(requests, twin)
		}
	}
	twins, err := c.ask(ctx, requests, false)
	for i, twin := range twins {
		switch {
		case twin.violation != nil:
			twin.isTwin = true
			failed = append(failed, twin)
		case twin.reply.Status == layout.Bytes && !bytes.Equal(twin.reply.Code, originals[i].reply.Code):
			c.noteUnusedLabel(originals[i])
		}
	}
	return failed, err
}

// wantsTwin picks the sample by the layout alone, so that it is the same in any batch.
func (c *Checker) wantsTwin(t *trial) bool {
	const oneIn, longestWitness = 8, 24
	if t.Op != layout.Layout || t.violation != nil || t.reply.Status != layout.Bytes || t.reply.Link != nil {
		return false
	}
	// Under --fail-on a shrunk witness must show its fault again, so every short layout gets a twin.
	fails := c.failsOnUnusedLabel()
	if fails && len(t.Items) <= longestWitness {
		return true
	}
	return (fails || c.judge.Advise) && report.Hash(t.ItemsText())%oneIn == 0
}

func (c *Checker) failsOnUnusedLabel() bool {
	return slices.Contains(c.judge.FailOn, rules.UnusedLabel.Name)
}

func (c *Checker) noteUnusedLabel(t *trial) {
	v := &rules.Violation{Rule: rules.UnusedLabel, Offset: rules.NoInstruction, Message: "with an unused label after each item, the code has other bytes"}
	if c.failsOnUnusedLabel() {
		t.violation = v
	} else {
		t.notes = append(t.notes, v)
	}
}

// twinOf returns false for a layout whose twin would pass the limits of the protocol.
func twinOf(r layout.Request) (layout.Request, bool) {
	unused := 0
	for _, it := range r.Items {
		if it.Kind.Binds {
			unused = max(unused, it.N+1)
		}
	}
	if unused+2*len(r.Items) >= layout.MaxItems {
		return r, false
	}
	items := make([]layout.Item, 0, 2*len(r.Items))
	for i, it := range r.Items {
		items = append(items, it)
		if it.Kind != layout.BundlesItem && it.Kind != layout.JCCItem {
			items = append(items, layout.Item{Kind: layout.LabelItem, N: unused + i})
		}
	}
	return layout.NewLayout(r.Mode, r.Pos, items), true
}
