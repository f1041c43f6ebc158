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
// one that does so nowhere else has made the asked padding too long. If too few
// replies show which it is, the layout is not judged.
func (c *Checker) settleDoubts(ctx context.Context, trials []trial) error {
	var open []*trial
	var probes [][]layout.Request // for each of those
	for i := range trials {
		t := &trials[i]
		if t.doubt == nil || asksOwnPadding(t.Request) {
			continue
		}
		habit, err := c.usualHabit(ctx, t.Mode)
		if err != nil {
			return err
		}
		switch habit {
		case padsOnRequest:
			t.violation = t.doubt
		case unknownHabit:
			open, probes = append(open, t), append(probes, c.probesLike(t.Request))
		}
	}
	answers, err := c.ask(ctx, slices.Concat(probes...), false)
	for i := 0; i < len(open) && err == nil; i++ {
		n := len(probes[i])
		if habit := habitIn(answers[:n], layout.JCCWindow); habit == padsOnRequest {
			open[i].violation = open[i].doubt
		} else if habit == unknownHabit && open[i].violation == nil {
			open[i].reply = layout.Reply{Status: layout.Skip}
		}
		answers = answers[n:]
	}
	return err
}

// asksOwnPadding reports whether a layout has the item bundles or jcc. What an assembler adds there says nothing of its habits.
func asksOwnPadding(r layout.Request) bool {
	bundle, jcc := layout.Settings(r.Items)
	return bundle != 0 || jcc
}

// A paddingHabit says whether a target pads where neither an item nor a boundary calls for it.
type paddingHabit uint8

const (
	unknownHabit paddingHabit = iota
	padsOnRequest
	padsFreely
)

// habitIn needs enough right replies to believe that there is no free padding.
func habitIn(trials []trial, enough int) paddingHabit {
	for _, t := range trials {
		if t.violation == nil && t.doubt == nil && t.reply.Status == layout.Bytes {
			if enough--; t.padsFreely {
				return padsFreely
			}
		}
	}
	if enough > 0 {
		return unknownHabit
	}
	return padsOnRequest
}

func withoutPadding(r *layout.Request) []layout.Item {
	return slices.DeleteFunc(slices.Clone(r.Items), func(it layout.Item) bool { return it.Kind.BlendsIn() })
}

// usualHabit asks the default layouts without their padding, once for each mode. If the target skips those, it asks them as they are.
func (c *Checker) usualHabit(ctx context.Context, mode oracle.Mode) (paddingHabit, error) {
	const enough = 50
	if habit, probed := c.habits[mode]; probed {
		return habit, nil
	}
	habit := unknownHabit
	for _, itemsOf := range []func(*layout.Request) []layout.Item{withoutPadding, func(r *layout.Request) []layout.Item { return r.Items }} {
		var requests []layout.Request
		for _, r := range gen.Default([]oracle.Mode{mode}, func(r layout.Request) bool { return r.Op == layout.Layout })[0] {
			items := itemsOf(&r)
			if r = layout.NewLayout(mode, r.Pos, items); len(items) > 0 && !asksOwnPadding(r) && subject.Takes(c.target.Subject, r) {
				requests = append(requests, r)
			}
		}
		trials, err := c.ask(ctx, requests, false)
		if err != nil {
			return unknownHabit, err
		} else if habit = habitIn(trials, enough); habit != unknownHabit {
			break
		}
	}
	c.habits[mode] = habit
	return habit, nil
}

// probesLike serves a target that skips most layouts. It gives one that the target took, without its padding,
// at each residue: moved by its base, and for a target with one base by instructions before it.
func (c *Checker) probesLike(r layout.Request) (probes []layout.Request) {
	cld, items := []layout.Item{{Kind: layout.OpItem, Code: "\xfc"}}, withoutPadding(&r)
	add := func(base uint64, lead int) {
		moved := append(slices.Repeat(cld, lead), items...)
		if probe := layout.NewLayout(r.Mode, base, moved); layout.CheckItems(r.Mode, base, moved) == nil && subject.Takes(c.target.Subject, probe) {
			probes = append(probes, probe)
		}
	}
	for n := range layout.JCCWindow {
		add(r.Pos^uint64(n), max(0, 1-len(items)))
		add(r.Pos, n+1)
	}
	return probes
}

// addUnusedLabels asks a sample of the right layouts again, with a label that nothing refers to after each item.
func (c *Checker) addUnusedLabels(ctx context.Context, trials []trial) error {
	const oneIn, shrunk = 8, 200 // a shrunk witness is that short, and must show its fault again
	fails := slices.Contains(c.judge.FailOn, rules.UnusedLabel.Name)
	var originals []*trial
	var requests []layout.Request
	for i := 0; i < len(trials) && (c.judge.Advise || fails); i++ {
		t := &trials[i]
		if t.Op != layout.Layout || t.violation != nil || t.reply.Status != layout.Bytes || report.Hash(t.ItemsText())%oneIn != 0 && (!fails || len(t.ItemsText()) > shrunk) {
			continue
		}
		old, unused := t.Items, 0
		items := make([]layout.Item, 0, 2*len(old))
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
	replies, err := c.target.Ask(ctx, requests)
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
	t.Image(t.reply.Code, t.violation.Reading, &image)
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
