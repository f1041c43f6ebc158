package run

import (
	"bytes"
	"context"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// This file asks about layouts that are related to the one at hand.

// settleDoubts decides the layouts that are right only if the assembler added
// padding of its own next to that which was asked for. Any assembler may, but
// one that does so nowhere else has made the asked padding too long.
func (c *Checker) settleDoubts(ctx context.Context, trials []trial) error {
	for i := range trials {
		t := &trials[i]
		if t.doubt == nil || asksOwnPadding(t.Request) {
			continue
		}
		if _, probed := c.padsFreely[t.Mode]; !probed {
			free, err := c.probeOwnPadding(ctx, t.Mode)
			if err != nil {
				return err
			}
			c.padsFreely[t.Mode] = free
		}
		if !c.padsFreely[t.Mode] {
			t.violation = t.doubt
		}
	}
	return nil
}

// asksOwnPadding reports whether a layout has the item bundles or jcc. What an assembler adds there says nothing of its habits.
func asksOwnPadding(r layout.Request) bool { return r.Items()[0].Kind >= layout.BundlesItem }

// probeOwnPadding asks the default layouts without their padding. A target that answers too few of them gets the benefit of the doubt.
func (c *Checker) probeOwnPadding(ctx context.Context, mode oracle.Mode) (free bool, err error) {
	const enough = 50
	var requests []layout.Request
	for _, r := range gen.Default([]oracle.Mode{mode}, func(r layout.Request) bool { return r.Op == layout.Layout })[0] {
		items := slices.DeleteFunc(r.Items(), func(it layout.Item) bool { return it.Kind.Pads() })
		if r = layout.NewLayout(mode, r.Pos, items); len(items) > 0 && !asksOwnPadding(r) && subject.Takes(c.target.Subject, r) {
			requests = append(requests, r)
		}
	}
	trials, err := c.ask(ctx, requests, false)
	right := slices.DeleteFunc(trials, func(t trial) bool { return t.violation != nil || t.reply.Status != layout.Bytes })
	return len(right) < enough || slices.ContainsFunc(right, func(t trial) bool { return t.padsFreely }), err
}

// addUnusedLabels asks a sample of the right layouts again, with a label that nothing refers to after each item.
func (c *Checker) addUnusedLabels(ctx context.Context, trials []trial) error {
	const oneIn, shrunk = 8, 200 // a shrunk witness is that short, and must show its fault again
	fails := slices.Contains(c.judge.FailOn, rules.UnusedLabel.Name)
	var originals []*trial
	var requests []layout.Request
	for i := 0; i < len(trials) && (c.judge.Advise || fails); i++ {
		t := &trials[i]
		if t.Op != layout.Layout || t.violation != nil || t.reply.Status != layout.Bytes || report.Hash(t.Code)%oneIn != 0 && (!fails || len(t.Code) > shrunk) {
			continue
		}
		var items []layout.Item
		old, unused := t.Items(), 0
		for _, it := range old {
			if it.Kind == layout.LabelItem {
				unused = max(unused, it.N+1)
			}
		}
		for n, it := range old {
			if items = append(items, it); it.Kind != layout.BundlesItem && it.Kind != layout.JCCItem {
				items = append(items, layout.Item{Kind: layout.LabelItem, N: unused + n})
			}
		}
		if r := layout.NewLayout(t.Mode, t.Pos, items); unused+len(items) < layout.MaxItems && subject.Takes(c.target.Subject, r) {
			originals, requests = append(originals, t), append(requests, r)
		}
	}
	if requests == nil {
		return nil
	}
	replies, err := c.replies(ctx, requests, false)
	for i, reply := range replies {
		if t := originals[i]; reply.Status == layout.Bytes && !bytes.Equal(reply.Code, t.reply.Code) {
			v := &rules.Violation{Rule: rules.UnusedLabel, Offset: rules.NoInstruction, Message: "with an unused label after each item, the code has other bytes"}
			if fails {
				t.violation = v
			} else {
				t.notes = append(t.notes, v)
			}
		}
	}
	return err
}

// listing gives a line for each item of a layout's reply, and marks the one at fault.
func listing(t *trial) (lines []report.Line) {
	var image layout.Image
	t.Image(t.reply.Code, t.violation.Lenient, &image)
	faulty := t.violation.Item - 1
	line := func(at, end int, text string) report.Line {
		return report.Line{Address: image.Address + uint64(at), Bytes: report.Hex(image.Code[at:end]), Item: text}
	}
	end, next := 0, 0
	for _, span := range image.Spans {
		part := span.Part
		l := line(span.At, span.End, part.String())
		l.Faulty = part.Index == faulty && part.Own == t.violation.Own
		if !part.Own && part.Kind.UsesLabel() {
			l.Goes = new(part.Target)
			if label, bound := image.Labels[part.N]; bound {
				l.Label = new(image.Address + uint64(image.Spans[label].At))
			}
		}
		if lines, end, next = append(lines, l), span.End, part.Index; !part.Own {
			next++
		}
	}
	if image.Lost != nil && (end < len(image.Code) || next < len(image.Items)) {
		rest := line(end, len(image.Code), "the rest of the code")
		if next < len(image.Items) {
			rest.Item += ", for " + image.Items[next].String() + " on"
		}
		rest.Faulty = t.violation.Rule == rules.ItemOrder
		lines = append(lines, rest)
	}
	return lines
}
