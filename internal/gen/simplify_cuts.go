package gen

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// This file offers the candidates that drop items, with or without a filler in their place.

// skeletons keep what most faults need: one use of a label and perhaps an alignment, or a few items in a row.
func (s *simplifier) skeletons() {
	const most = 12
	var uses, paddings []int
	for i, it := range s.Items {
		if it.Kind.UsesLabel() {
			uses = append(uses, i)
		} else if it.Kind.Pads() {
			paddings = append(paddings, i)
		}
	}
	s.atWindow()
	for _, use := range sample(uses, most) {
		s.keep(func(i int) bool { return i == use })
		s.keep(func(i int) bool { return i >= use-2 && i <= use })
		if use > 0 && s.Items[use-1].Kind == layout.OpItem {
			s.atWindow(s.Items[use-1])
		}
		for _, padding := range sample(paddings, most/3) {
			s.keep(func(i int) bool { return i == use || i == padding })
		}
	}
	for _, padding := range sample(paddings, most) {
		s.keep(func(i int) bool { return i == padding })
		s.keep(func(i int) bool { return i == padding || i == padding-1 })
	}
	s.keep(func(i int) bool { return s.Items[i].Kind.UsesLabel() })
	s.keep(func(i int) bool { return s.Items[i].Kind.UsesLabel() || s.Items[i].Boundary != 0 })
}

func sample(all []int, most int) (some []int) {
	for part := range slices.Chunk(all, len(all)/most+1) {
		some = append(some, part[0])
	}
	return some
}

// atWindow offers the plainest jumps that cross or end on a window of the JCC erratum, after one item of the layout or none.
func (s *simplifier) atWindow(before ...layout.Item) {
	var lead []layout.Item
	if layout.Has(s.Items, layout.JCCItem) {
		lead = append(lead, layout.Item{Kind: layout.JCCItem})
	}
	last := uint64(layout.JCCWindow - 1) // the base at which the jump starts on the last byte of the window
	for _, it := range before {
		lead = append(lead, it)
		last -= uint64(len(it.Code))
	}
	s.offer(last, append(slices.Clone(lead), layout.Item{Kind: layout.OpItem, Code: "\xc3"}))
	for _, kind := range []*layout.Kind{layout.JmpItem, layout.JneItem} {
		items := append(slices.Clone(lead), layout.Item{Kind: kind}, layout.Item{Kind: layout.LabelItem})
		s.offer(last, items)
		s.offer(last-1, items)
	}
}

// dropChunks drops each chunk of a size. While the chunks are few, it also drops all on one side of a chunk, or on both.
func (s *simplifier) dropChunks(size int) {
	for from := 0; from < len(s.Items); from += size {
		s.keep(func(i int) bool { return i < from || i >= from+size })
		if chunks := len(s.Items) / size; chunks > 2 && chunks <= fewItems {
			s.keep(func(i int) bool { return i >= from })
			s.keep(func(i int) bool { return i < from })
			s.keep(func(i int) bool { return i >= from && i < from+2*size })
		}
	}
}

func (s *simplifier) dropPairs() {
	for second := range min(len(s.Items), fewItems) {
		for first := range second {
			s.keep(func(i int) bool { return i != first && i != second })
		}
	}
}

// keep offers the chosen items with each filler. A label stays if it is used, and goes with its last use.
func (s *simplifier) keep(chosen func(i int) bool) {
	if s.effort <= 0 {
		return
	}
	s.effort -= len(s.Items)
	kept, used, lock := make([]bool, len(s.Items)), map[int]bool{}, 0
	for i, it := range s.Items {
		kept[i] = chosen(i)
		switch {
		case it.Kind.Refers == layout.Difference:
			used[it.Minus] = used[it.Minus] || kept[i]
			used[it.N] = used[it.N] || kept[i]
		case it.Kind.UsesLabel():
			used[it.N] = used[it.N] || kept[i]
		case it.Kind == layout.LockItem:
			lock = i
		case it.Kind == layout.UnlockItem:
			kept[i] = kept[i] && kept[lock]
			kept[lock] = kept[i]
		}
	}
	for i, it := range s.Items {
		if stillUsed, wasUsed := used[it.N]; it.Kind.Binds && wasUsed {
			kept[i] = stillUsed
		}
	}
	for _, with := range s.fillers {
		for _, addresses := range s.addresses {
			s.offerKept(kept, addresses, with)
			if with == noFiller {
				break // it needs no addresses
			}
		}
	}
}

func (s *simplifier) offerKept(kept []bool, addresses []uint64, with filler) {
	gaps := make([]int, len(kept)) // the bytes that were dropped before each item
	base, gap, started := s.Pos, 0, with == noFiller
	for i, it := range s.Items {
		switch {
		case !kept[i] && with != noFiller:
			gap += int(addresses[i+1] - addresses[i])
		case !kept[i], it.Kind == layout.BundlesItem, it.Kind == layout.JCCItem, it.Kind == layout.ExternItem:
		case !started && it.Kind != layout.SectionItem: // the base stands for all before the first item that is left
			base = addresses[i]
			gap = 0
			started = true
		default:
			gaps[i] = gap
			gap = 0
			started = true
		}
	}
	longest := slices.Index(gaps, slices.Max(gaps))
	if (with == nopFiller || with == opFiller) && gaps[longest] == 0 || with == alignFiller && gaps[longest] <= oracle.MaxLength {
		return // another filler gives the same
	}
	var items []layout.Item
	for i, it := range s.Items {
		if with == alignFiller && i == longest {
			boundary := 1 << bits.Len(uint(gaps[i]))
			items = append(items, layout.Item{Kind: layout.AlignItem, Boundary: boundary})
			base += uint64(layout.Distance(addresses[i], boundary))
		} else {
			items = s.appendFiller(items, with, gaps[i])
		}
		if len(items) > max(len(s.Items), fewItems) {
			return
		}
		if kept[i] {
			items = append(items, it)
		}
	}
	s.offer(base, items)
}

// appendFiller appends n bytes. It stops early where there would be too many items to offer.
func (s *simplifier) appendFiller(items []layout.Item, with filler, n int) []layout.Item {
	const longestData = 4096
	switch {
	case n == 0:
		return items
	case with == nopFiller:
		return append(items, layout.Item{Kind: layout.NopItem, N: n})
	case with == dataFiller && n <= longestData:
		return append(items, layout.Item{Kind: layout.DataItem, Code: strings.Repeat("\x00", n)})
	}
	for ; n > 0 && len(items) <= max(len(s.Items), fewItems); n -= oracle.MaxLength {
		items = append(items, opOfLength(s.Mode, min(n, oracle.MaxLength)))
	}
	return items
}

// opOfLength is the first ordinary instruction of n bytes, or if there is none, a shorter one after FS prefixes.
func opOfLength(mode oracle.Mode, n int) layout.Item {
	if have := stockOf(mode).byLength[n]; have != nil {
		return layout.Item{Kind: layout.OpItem, Code: have[0].Code}
	}
	return layout.Item{Kind: layout.OpItem, Code: "\x64" + opOfLength(mode, n-1).Code}
}
