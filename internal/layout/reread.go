package layout

import (
	"math"
	"slices"

	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Reading chooses among the ways to find a layout's items in its code, where an assembler's own padding may look like them.
type Reading struct {
	Lenient  bool   // its own padding may stand next to that which was asked for, too
	RuledOut []Spot // where items are not. If there is any, the spans are those of a match with no flaw, or none.
}

// A Spot is an item and an offset.
type Spot struct{ Index, At int }

// Rereadings lists what else to try if an item that refers to a label is at fault. Each item was put at the first
// place that fits, which may be in the assembler's own padding: so either the item or its label may lie further on.
func (image *Image) Rereadings(index int) (others []Reading) {
	if image.Lost != nil || !image.Items[index].Kind.UsesLabel() {
		return nil
	}
	item := slices.IndexFunc(image.Spans, func(span Span) bool { return span.Part.Index == index && !span.Part.Own })
	for _, span := range []Span{image.Spans[item], image.Spans[image.Labels[image.Items[index].N]]} {
		others = append(others, Reading{image.Lenient, append(slices.Clip(image.RuledOut), Spot{span.Part.Index, span.At})})
	}
	return others
}

// rulesOut also refuses each jump over padding that cannot reach the label of item i, or every one would take a reading.
func (m *matcher) rulesOut(i, at int) bool {
	if least, isJmp := m.reaches[i]; isJmp && m.jumpsAt(at) {
		jump := model.Decode(m.Code[at:], m.Mode)
		if landing := m.afterPadding(at, len(m.Code)); landing >= 0 && landing-at-int(jump.Length) < least {
			return true
		}
	}
	return slices.Contains(m.RuledOut, Spot{i, at})
}

// leastReaches gives, for each jmp item, how far forward it must go at least. No distance serves if its label is behind it.
func leastReaches(items []Item) map[int]int {
	reaches, labels := map[int]int{}, map[int]int{}
	rest := 0 // the least bytes after an item
	for i, it := range slices.Backward(items) {
		switch afterLabel, ahead := labels[it.N]; {
		case it.Kind == LabelItem:
			labels[it.N] = rest
		case it.Kind == JmpItem && ahead:
			reaches[i] = rest - afterLabel
		case it.Kind == JmpItem:
			reaches[i] = math.MaxInt
		}
		rest += it.leastBytes()
	}
	return reaches
}

func (it Item) leastBytes() int {
	switch {
	case it.Kind.UsesLabel():
		return 2
	case it.Kind == NopItem, it.Kind == PatchItem:
		return it.N
	}
	return len(it.Code)
}
