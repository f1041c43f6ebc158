package render

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/report"
)

// A listedLine is a line of a layout, in words.
type listedLine struct {
	report.Line
	At, Code, Remark string
}

// listed keeps of a long layout the lines round the one at fault, and those that it refers to.
func listed(f *report.Finding) (lines []listedLine) {
	const most, near, longest = 40, 8, 10
	fault := max(0, slices.IndexFunc(f.Listing, func(l report.Line) bool { return l.Faulty }))
	for i, l := range f.Listing {
		isEnd := func(address *uint64) bool { return address != nil && l.Holds(*address) }
		if culprit := &f.Listing[fault]; len(f.Listing) > most && (i < fault-near || i > fault+near) && (len(lines) > most || !isEnd(culprit.Goes) && !isEnd(culprit.Label)) {
			if len(lines) == 0 || lines[len(lines)-1].At != "" {
				lines = append(lines, listedLine{Code: "..."})
			}
			continue
		}
		line := listedLine{Line: l, At: fmt.Sprintf("%#x", l.Address), Code: fmt.Sprintf("% .*X", longest, []byte(l.Bytes))}
		if line.Item = clip(l.Item, 60); len(l.Bytes) > longest {
			line.Code = fmt.Sprintf("% .4X ... (%d bytes)", []byte(l.Bytes), len(l.Bytes))
		}
		switch {
		case l.Goes != nil && l.Label != nil && *l.Goes != *l.Label && l.Faulty:
			line.Remark = fmt.Sprintf("-> %#x, not %#x", *l.Goes, *l.Label)
		case l.Goes != nil:
			line.Remark = fmt.Sprintf("-> %#x", *l.Goes)
		}
		lines = append(lines, line)
	}
	return lines
}

// An arrow is an SVG path from the row of a branch to that of an address. A row is 10 high, and the rows start at x = 0.
type arrow struct{ Class, Path string }

type listingView struct {
	Lines         []listedLine
	Arrows        []arrow
	Width, Height int
}

// listingOf draws where each branch goes and, for the one at fault, where it should.
func listingOf(f *report.Finding) (v listingView) {
	const row, lane, mostArrows = 10, 3, 12
	v.Lines = listed(f)
	draw := func(from int, to *uint64, class string) {
		i := slices.IndexFunc(v.Lines, func(l listedLine) bool { return to != nil && l.At != "" && l.Holds(*to) })
		if i < 0 || len(v.Arrows) >= mostArrows && class == "right" {
			return
		}
		x, y := lane*(len(v.Arrows)+2), row*i+row/2
		if v.Lines[i].Address != *to {
			y += row / 4 // inside the instruction
		}
		v.Arrows = append(v.Arrows, arrow{class, fmt.Sprintf("M-1 %dH-%dV%dH-1m-2.5-1.5l2.5 1.5l-2.5 1.5", row*from+row/2-1, x, y)})
	}
	for i, l := range v.Lines {
		if l.Faulty && l.Goes != nil && l.Label != nil && *l.Goes != *l.Label {
			draw(i, l.Goes, "went")
			draw(i, l.Label, "should")
		} else {
			draw(i, l.Goes, "right")
		}
	}
	v.Width, v.Height = lane*(len(v.Arrows)+2), row*len(v.Lines)
	return v
}
