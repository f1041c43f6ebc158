package gen

import (
	"cmp"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// The directions of a chain, as the sign of its displacements.
const (
	forwards  = 1
	backwards = -1
)

// chain adds jumps of which each must grow only once the next has grown, so that it takes a pass
// for each. A jump starts about every step bytes. "Next" and all offsets count in the jumps' direction.
func (d *draft) chain(kind *layout.Kind, count, direction, step int) {
	grown, reach := growth(kind, d.Mode), shortReach
	if direction == backwards {
		reach-- // the displacement counts from the far end of the jump
	}
	for !canChain(step, grown, reach) {
		step++
	}
	type event struct {
		offset int
		item   layout.Item
	}
	var events []event
	for i := range count {
		// The label goes as far as it can while the jump is short until the last jump that it passes grows.
		end := i*step + shortJump
		to := end + reach + 1
		for ; to > end; to-- {
			passed := min((to-1)/step, count-1) - i
			insideJump := to%step == 1 && to/step < count
			if !insideJump && (passed == 0 || to-end+grown*(passed-1) <= reach) {
				break
			}
		}
		start := end - shortJump
		if direction == backwards {
			start = end
		}
		label := d.newLabel()
		events = append(events, event{direction * start, layout.Item{Kind: kind, N: label}}, event{direction * to, layout.Item{Kind: layout.LabelItem, N: label}})
	}
	// Where a label and a jump share an offset, the label comes first.
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(a.offset-b.offset, usualLength(a.item, d.Mode, 0, false)-usualLength(b.item, d.Mode, 0, false))
	})
	offset := events[0].offset
	for i, e := range events {
		if i <= 1 {
			d.gap(e.offset - offset)
		} else {
			d.fill(e.offset - offset)
		}
		d.add(e.item)
		offset = e.offset + usualLength(e.item, d.Mode, 0, false)
	}
}

// canChain reports whether a label can stand between two jumps, just where the growth of the last one that it passes takes it out of reach.
func canChain(step, grown, reach int) bool {
	for passed := 1; passed*step <= reach; passed++ {
		nearest := passed * (step + grown)
		if nearest <= reach+grown && nearest+step-shortJump > reach {
			return true
		}
	}
	return false
}
