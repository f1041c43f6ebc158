package run

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// listing gives a line for each item of a layout's reply, and marks the one at fault.
func (c *Checker) listing(t *trial) (lines []report.Line) {
	judge := rules.Judge{Options: c.target.Rules}
	judge.Reply(t.Request, t.reply)
	image := judge.Image()
	line := func(at, end int, text string) report.Line {
		return report.Line{Address: image.Address + uint64(at), Bytes: report.Hex(image.Code[at:end]), Item: text}
	}
	for _, span := range image.Spans {
		part := span.Part
		if part.Kind == layout.EndItem {
			if span.End > span.At {
				lines = append(lines, line(span.At, span.End, "the pool"))
			}
			continue
		}
		l := line(span.At, span.End, part.String())
		l.Faulty = part.Index+1 == t.violation.Item && part.Own == t.violation.Own
		if part.Kind.Refers == layout.GoesTo || part.Kind.Refers == layout.Address {
			l.Goes = new(part.Holds)
			if address, found := image.LabelAddress(part.N); found {
				l.Label = &address
			}
		}
		lines = append(lines, l)
	}
	if lost := image.Lost; lost != nil {
		rest := line(lost.At, len(image.Code), "the rest of the code")
		if lost.Index < len(image.Items) {
			rest.Item += ", for " + image.Items[lost.Index].String() + " on"
		}
		rest.Faulty = t.violation.Rule == rules.ItemOrder
		lines = append(lines, rest)
	}
	return lines
}
