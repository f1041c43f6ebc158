package gen

// This file deals the items of a layout to several sections. The sections follow each other, so the
// code is the same, and each value is still at its edge. But now the references cross from one section
// to another, or stand in one that does not start at the base, and assemblers have other code for that.

import (
	"github.com/nopdiff/nopdiff/internal/layout"
)

// split returns the layout with a new section before each item, or before about a third of them. It returns false if the target would not take that.
// One instruction goes in front, so that the code itself does not lie in the first section.
func (l *list) split(request layout.Request, beforeEach bool) (layout.Request, bool) {
	if l.byLength[1] == nil {
		return request, false
	}
	items := []layout.Item{{Kind: layout.OpItem, Code: l.byLength[1][0].Code}}
	section := 0
	for i, it := range request.Items {
		isCut := i == 0 || beforeEach || l.random.IntN(3) == 0
		if isCut && section+1 < layout.MaxSections {
			section++
			items = append(items, layout.Item{Kind: layout.SectionItem, N: section})
		}
		items = append(items, it)
	}
	split := layout.NewLayout(l.Mode, max(request.Pos, 1)-1, items)
	return split, l.Takes(&split) && layout.CheckItems(l.Mode, split.Pos, items) == nil
}

// alsoInSections adds the layouts that some functions write, and for one in so many, the same in sections.
func (l *list) alsoInSections(oneIn int, writers ...func()) {
	start := len(l.requests)
	for _, write := range writers {
		write()
	}
	if !l.has(layout.SectionItem) {
		return
	}
	for _, request := range l.requests[start:] {
		if l.random.IntN(oneIn) != 0 {
			continue
		}
		if split, ok := l.split(request, l.random.IntN(2) == 0); ok {
			l.requests = append(l.requests, split)
		}
	}
}

// largeSections has references in both directions between two sections, of which first one and then the other is over 64 KiB long.
func (l *list) largeSections() {
	const length = 1<<16 + 1
	for _, kind := range those(l.distinct(), goesAnywhere) {
		for long := range 2 {
			l.write(func(d *draft) {
				top, end := d.here(), d.newLabel()
				d.refer(kind, end)
				for section := range 2 {
					d.put(layout.SectionItem, section)
					if section == long {
						d.stride(length)
					}
				}
				d.bind(end)
				d.refer(kind, top)
			})
		}
	}
}
