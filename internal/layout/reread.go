package layout

import (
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
// place that fits, which may be in the assembler's own padding: so the item, its label or what follows that may lie further on.
func (image *Image) Rereadings(index int) (others []Reading) {
	if image.Lost != nil || !image.Items[index].Kind.UsesLabel() {
		return nil
	}
	item := slices.IndexFunc(image.Spans, func(span Span) bool { return span.Part.Index == index && !span.Part.Own })
	fromLabel := image.Spans[image.Labels[image.Items[index].N]:]
	suspects := []Span{image.Spans[item], fromLabel[0]}
	if next := slices.IndexFunc(fromLabel, func(span Span) bool { return span.End > span.At && !span.Part.Own }); next >= 0 {
		suspects = append(suspects, fromLabel[next])
	}
	for _, span := range suspects {
		others = append(others, Reading{image.Lenient, append(slices.Clip(image.RuledOut), Spot{span.Part.Index, span.At})})
	}
	return others
}

// bounds show at once that an item is not at some offset. Without them each such place would take a reading.
type bounds struct {
	leastFrom []int       // the least bytes of the items from each on
	binder    map[int]int // the index of each label
}

func boundsOf(items []Item) bounds {
	b := bounds{make([]int, len(items)+1), map[int]int{}}
	for i, it := range slices.Backward(items) {
		if b.leastFrom[i] = b.leastFrom[i+1] + it.leastBytes(); it.Kind == LabelItem {
			b.binder[it.N] = i
		}
	}
	return b
}

func (m *matcher) rulesOut(i, at int) bool {
	return slices.Contains(m.RuledOut, Spot{i, at}) || m.Items[i].Kind == JmpItem && m.cannotReach(i, at)
}

// cannotReach reports a forward jump at an offset that goes the wrong way for item i, or not far enough.
func (m *matcher) cannotReach(i, at int) bool {
	jump, label := model.Decode(m.Code[at:], m.Mode), m.binder[m.Items[i].N]
	distance, jumps := JumpDistance(&jump)
	return jumps && m.afterPadding(at, len(m.Code)) >= 0 && (label < i || distance < m.leastFrom[i+1]-m.leastFrom[label])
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
