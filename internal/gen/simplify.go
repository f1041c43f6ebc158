package gen

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A filler is what stands for items that were dropped, so that the rest keep their addresses.
// A subject may lack any item, so each is tried.
type filler uint8

const (
	noFiller filler = iota
	nopFiller
	dataFiller
	opFiller
	alignFiller // for the longest gap, with the base moved to suit; op for the others
)

const (
	fewItems   = 16 // up to which each item and each pair is changed in every way
	mostChunks = 64 // of one size: a long layout loses long chunks first
	mostPasses = 100
)

// A simplifier gathers the candidates for one layout. Each round of shrinking
// may start a process, so it offers bold cuts beside single steps.
type simplifier struct {
	layout.Request
	items []layout.Item
	// addresses has that of each item and of the end: before relaxation, after it, and with every jump long.
	addresses [][]uint64
	seen      map[layout.Key]bool
	all       []layout.Request
}

func simplifyLayout(r layout.Request) []layout.Request {
	s := &simplifier{Request: r, items: r.Items, seen: map[layout.Key]bool{r.Key(): true}}
	s.addresses = [][]uint64{s.place(false, mostPasses)}
	if len(s.items) <= 2*fewItems {
		s.addresses = slices.CompactFunc([][]uint64{s.place(false, 1), s.addresses[0], s.place(true, 1)}, slices.Equal)
	}
	s.skeletons()
	s.cuts()
	s.smallerItems()
	s.renumber()
	for bit := uint64(1); bit != 0 && bit <= r.Pos; bit <<= 1 {
		s.offer(r.Pos&(bit-1), s.items)
		s.offer(r.Pos&^bit, s.items)
		s.offer(r.Pos&-(bit<<1), s.items)
	}
	return s.all
}

func (s *simplifier) offer(base uint64, items []layout.Item) {
	if len(items) > len(s.items) {
		return
	}
	if r := layout.NewLayout(s.Mode, base, items); !s.seen[r.Key()] {
		if s.seen[r.Key()] = true; layout.CheckItems(s.Mode, base, items) == nil {
			s.all = append(s.all, layout.NewLayout(s.Mode, base, slices.Clone(items)))
		}
	}
}

// place lays the items out as a plain assembler would. It is a guess: a wrong one only wastes candidates.
func (s *simplifier) place(allLong bool, passes int) []uint64 {
	addresses, long, labels := make([]uint64, len(s.items)+1), make([]bool, len(s.items)), map[int]uint64{}
	addresses[0] = s.Pos
	for pass, grew := 0, true; grew && pass < passes; pass++ {
		for i, it := range s.items {
			if addresses[i+1] = addresses[i] + uint64(usualLength(it, s.Mode, addresses[i], allLong || long[i])); it.Kind == layout.LabelItem {
				labels[it.N] = addresses[i]
			}
		}
		grew = false
		for i, it := range s.items {
			if distance := int64(labels[it.N] - addresses[i+1]); it.Kind.Branches() && !long[i] && distance != int64(int8(distance)) {
				long[i], grew = true, true
			}
		}
	}
	return addresses
}

// skeletons keep what most faults need: one use of a label and perhaps an alignment, or a few items in a row.
func (s *simplifier) skeletons() {
	const most = 12
	var uses, paddings []int
	for i, it := range s.items {
		if it.Kind.UsesLabel() {
			uses = append(uses, i)
		} else if it.Kind.Pads() {
			paddings = append(paddings, i)
		}
	}
	sample := func(all []int, most int) (some []int) {
		for part := range slices.Chunk(all, len(all)/most+1) {
			some = append(some, part[0])
		}
		return some
	}
	for _, use := range sample(uses, most) {
		s.keep(func(i int) bool { return i == use })
		s.keep(func(i int) bool { return i >= use-2 && i <= use })
		s.atWindow(use)
		for _, padding := range sample(paddings, most/3) {
			s.keep(func(i int) bool { return i == use || i == padding })
		}
	}
	for _, padding := range sample(paddings, most) {
		s.keep(func(i int) bool { return i == padding })
		s.keep(func(i int) bool { return i == padding || i == padding-1 })
	}
	s.keep(func(i int) bool { return s.items[i].Kind.UsesLabel() })
	s.keep(func(i int) bool { return s.items[i].Kind.UsesLabel() || s.items[i].Boundary != 0 })
}

// atWindow offers a branch with the item before it, made short, and still across or at the end of a window.
func (s *simplifier) atWindow(use int) {
	if use == 0 || s.items[use-1].Kind != layout.OpItem {
		return
	}
	items := []layout.Item{s.items[use-1], {Kind: s.items[use].Kind}, {Kind: layout.LabelItem}}
	for short := 1; short <= shortJump; short++ {
		s.offer(uint64(layout.JCCWindow-short-len(items[0].Code)), items)
	}
}

// cuts drop all items of a kind, a chunk, or all but a chunk.
func (s *simplifier) cuts() {
	n := len(s.items)
	for _, kind := range layout.Kinds {
		if slices.ContainsFunc(s.items, func(it layout.Item) bool { return it.Kind == kind }) {
			s.keep(func(i int) bool { return s.items[i].Kind != kind })
		}
	}
	for size := 1 << bits.Len(uint(n)) / 2; size > 0 && n/size <= mostChunks; size /= 2 {
		for from := 0; from < n; from += size {
			s.keep(func(i int) bool { return i < from || i >= from+size })
			if n/size <= fewItems {
				s.keep(func(i int) bool { return i >= from })
				s.keep(func(i int) bool { return i < from })
				s.keep(func(i int) bool { return i >= from && i < from+2*size })
			}
		}
	}
	if n <= fewItems {
		for second := range n {
			for first := range second {
				s.keep(func(i int) bool { return i != first && i != second })
			}
		}
	}
}

// keep offers the chosen items with each filler. A label stays if it is used, and goes with its last use.
func (s *simplifier) keep(chosen func(i int) bool) {
	kept, used, lock := make([]bool, len(s.items)), map[int]bool{}, 0
	for i, it := range s.items {
		switch kept[i] = chosen(i); {
		case it.Kind.UsesLabel():
			used[it.N] = used[it.N] || kept[i]
		case it.Kind == layout.LockItem:
			lock = i
		case it.Kind == layout.UnlockItem:
			kept[i] = kept[i] && kept[lock]
			kept[lock] = kept[i]
		}
	}
	for i, it := range s.items {
		if stillUsed, wasUsed := used[it.N]; it.Kind == layout.LabelItem && wasUsed {
			kept[i] = stillUsed
		}
	}
	s.offerKept(kept, s.addresses[0], noFiller)
	for _, addresses := range s.addresses {
		for with := nopFiller; with <= alignFiller; with++ {
			s.offerKept(kept, addresses, with)
		}
	}
}

func (s *simplifier) offerKept(kept []bool, addresses []uint64, with filler) {
	gaps, base, gap := make([]int, len(kept)), s.Pos, 0 // gaps has the bytes dropped before each item
	started := with == noFiller
	for i, it := range s.items {
		switch {
		case !kept[i] && with != noFiller:
			gap += int(addresses[i+1] - addresses[i])
		case !kept[i], it.Kind == layout.BundlesItem, it.Kind == layout.JCCItem:
		case !started:
			base, gap, started = addresses[i], 0, true
		default:
			gaps[i], gap = gap, 0
		}
	}
	items, longest := make([]layout.Item, 0, len(s.items)), slices.Index(gaps, slices.Max(gaps))
	if with == alignFiller && gaps[longest] <= oracle.MaxLength {
		return
	}
	for i, it := range s.items {
		switch gap := gaps[i]; {
		case gap == 0:
		case with == nopFiller:
			items = append(items, layout.Item{Kind: layout.NopItem, N: gap})
		case with == dataFiller && gap <= denseTo:
			items = append(items, layout.Item{Kind: layout.DataItem, Code: strings.Repeat("\x00", gap)})
		case with == alignFiller && i == longest:
			boundary := 1 << bits.Len(uint(gap))
			items, base = append(items, layout.Item{Kind: layout.AlignItem, Boundary: boundary}), base+-addresses[i]&uint64(boundary-1)
		case gap > oracle.MaxLength*len(s.items):
			return
		default:
			for ; gap > 0; gap -= oracle.MaxLength {
				items = append(items, opOfLength(s.Mode, min(gap, oracle.MaxLength)))
			}
		}
		if kept[i] {
			items = append(items, it)
		}
	}
	s.offer(base, items)
}

// opOfLength is the first ordinary instruction of n bytes, or if there is none, a shorter one after FS prefixes.
func opOfLength(mode oracle.Mode, n int) layout.Item {
	if have := stockOf(mode).byLength[n]; have != nil {
		return layout.Item{Kind: layout.OpItem, Code: have[0].Code}
	}
	return layout.Item{Kind: layout.OpItem, Code: "\x64" + opOfLength(mode, n-1).Code}
}

// smallerItems changes one item: to a plainer kind, a smaller number, other bytes, or another label.
func (s *simplifier) smallerItems() {
	if len(s.items) > 2*fewItems {
		return
	}
	for i, it := range s.items {
		try := func(kind *layout.Kind, n, boundary int, code string) {
			items := slices.Clone(s.items)
			items[i] = layout.Item{Kind: kind, N: n, Boundary: boundary, Code: code}
			s.offer(s.Pos, items)
			if it.Kind.UsesLabel() && n != it.N { // CheckItems refuses this if the old label has another use
				s.offer(s.Pos, slices.DeleteFunc(items, func(l layout.Item) bool { return l.Kind == layout.LabelItem && l.N == it.N }))
			}
		}
		switch {
		case it.Kind.UsesLabel():
			try(layout.JmpItem, it.N, 0, "")
			for _, label := range s.items {
				if label.Kind == layout.LabelItem && len(s.items) <= fewItems {
					try(it.Kind, label.N, 0, "")
				}
			}
		case it.Kind.Pads():
			for step := it.N; step > 0; step /= 2 {
				if n := it.N - step; n > 0 || it.Kind != layout.PatchItem {
					try(it.Kind, n, it.Boundary, "")
				}
			}
			for boundary := it.Boundary; boundary > 0; boundary /= 2 {
				try(it.Kind, it.N, boundary, "")
				try(layout.AlignItem, 0, boundary, "")
			}
			try(layout.OpItem, 0, 0, opOfLength(s.Mode, 1).Code)
		case it.Kind == layout.BundlesItem:
			try(it.Kind, 0, it.Boundary/2, "")
		case it.Code != "":
			try(layout.NopItem, len(it.Code), 0, "")
			for step := len(it.Code); step > 0; step /= 2 {
				for _, n := range []int{step, max(1, len(it.Code)-step)} {
					if n <= oracle.MaxLength {
						try(layout.OpItem, 0, 0, opOfLength(s.Mode, n).Code)
					}
					if it.Kind == layout.DataItem {
						try(it.Kind, 0, 0, it.Code[len(it.Code)-n:])
						try(it.Kind, 0, 0, strings.Repeat("\x00", n))
					}
				}
			}
		}
	}
}

// renumber counts the labels from 0. No other candidate does, since a fault may need a high number.
func (s *simplifier) renumber() {
	items, numbers := slices.Clone(s.items), map[int]int{}
	for i, it := range items {
		if it.Kind == layout.LabelItem || it.Kind.UsesLabel() {
			if _, have := numbers[it.N]; !have {
				numbers[it.N] = len(numbers)
			}
			items[i].N = numbers[it.N]
		}
	}
	s.offer(s.Pos, items)
}
