package gen

import (
	"maps"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// This file lists the candidates to which a layout may shrink.
//
// Most faults of layouts depend on a distance or an address, so just dropping items seldom
// keeps them. Each cut is therefore also offered with a filler in the place of what it
// drops. Each round of shrinking may start a process, so bold cuts stand beside single steps.

// Simpler lists the requests that are simpler than one, the simplest first.
func Simpler(r layout.Request) []layout.Request {
	if r.Op == layout.Layout {
		return simplifyLayout(r)
	}
	limit, byRank := Rank(r), map[string]layout.Request{}
	for _, candidate := range Simplify(r) {
		// An instruction must share the cause of its witness, or each one like it would be shrunk anew.
		keepsKind := r.Op != layout.Decode || sharesEncoding(candidate, r)
		if rank := Rank(candidate); rank < limit && keepsKind {
			byRank[rank] = candidate
		}
	}
	return inOrder(byRank)
}

func inOrder(byRank map[string]layout.Request) []layout.Request {
	requests := make([]layout.Request, 0, len(byRank))
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		requests = append(requests, byRank[rank])
	}
	return requests
}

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

// someItems is the size up to which each item of a layout is changed by itself.
const someItems = 48

// The effort that a layout is worth, in items.
const leastEffort, effortPerItem = 150_000, 32

// A simplifier gathers the candidates for one layout.
type simplifier struct {
	layout.Request
	rank       string
	candidates map[string]layout.Request // by rank

	// addresses has guesses at where each item starts, and where the last one ends.
	addresses [][]uint64
	fillers   []filler
	// effort is how many more items it may look at. So a huge layout is offered only the first, boldest cuts.
	effort int
}

func newSimplifier(r layout.Request, fillers ...filler) *simplifier {
	const mostPasses = 100
	s := &simplifier{Request: r, rank: Rank(r), candidates: map[string]layout.Request{}, fillers: fillers}
	s.effort = max(leastEffort, effortPerItem*len(r.Items))
	s.addresses = [][]uint64{s.place(false, mostPasses)}
	if len(r.Items) <= someItems { // the assembler may have used other forms of jump
		s.addresses = slices.CompactFunc([][]uint64{s.place(false, 1), s.place(false, 2), s.place(false, 3), s.addresses[0], s.place(true, 1)}, slices.Equal)
	}
	return s
}

// Parts lists layouts of one or two of the items of a short layout, each at the address that it has there.
// Only bytes that the assembler passes on stand between them.
func Parts(r layout.Request) []layout.Request {
	if len(r.Items) > fewItems {
		return nil
	}
	s := newSimplifier(r, dataFiller, opFiller)
	for second := range r.Items {
		for first := range second + 1 {
			s.keep(func(i int) bool { return i == first || i == second || r.Items[i].Kind == layout.SectionItem })
		}
	}
	return inOrder(s.candidates)
}

func simplifyLayout(r layout.Request) []layout.Request {
	s := newSimplifier(r, noFiller, nopFiller, dataFiller, opFiller, alignFiller)
	half := (len(r.Items) + 1) / 2
	s.dropChunks(half)
	s.simplerKinds()
	s.skeletons()
	for size := half / 2; size > 0; size /= 2 {
		s.dropChunks(size)
	}
	if len(r.Items) <= someItems {
		s.dropPairs()
		for i := range r.Items {
			s.simplerItem(i)
		}
	}
	s.effort = max(s.effort, min(leastEffort, 64*len(r.Items)))
	s.renumber()
	s.lowerBases()
	return inOrder(s.candidates)
}

// offer adds a candidate, if it is valid and simpler. It keeps the slice.
func (s *simplifier) offer(base uint64, items []layout.Item) {
	if s.effort <= 0 || len(items) == 0 || len(items) > max(len(s.Items), fewItems) {
		return
	}
	s.effort -= len(items)
	r := layout.NewLayout(s.Mode, base, items)
	rank := Rank(r)
	if _, seen := s.candidates[rank]; !seen && rank < s.rank && layout.CheckItems(s.Mode, base, items) == nil {
		s.candidates[rank] = r
	}
}

// place lays the items out as a plain assembler would. It is a guess: a wrong one only wastes candidates.
func (s *simplifier) place(allLong bool, passes int) []uint64 {
	addresses, long, labels := make([]uint64, len(s.Items)+1), make([]bool, len(s.Items)), map[int]uint64{}
	addresses[0] = s.Pos
	for pass, grew := 0, true; grew && pass < passes; pass++ {
		for i, it := range s.Items {
			addresses[i+1] = addresses[i] + uint64(usualLength(it, s.Mode, addresses[i], allLong || long[i]))
			if it.Kind == layout.ExternItem {
				labels[it.N] = it.Value
			} else if it.Kind.Binds {
				labels[it.N] = addresses[i]
			}
		}
		grew = false
		for i, it := range s.Items {
			if !it.Kind.Branches() || long[i] {
				continue
			}
			distance := int64(labels[it.N] - addresses[i+1])
			long[i] = distance != int64(int8(distance))
			grew = grew || long[i]
		}
	}
	return addresses
}

// simplerKinds drops all the items of one kind, or gives them a simpler kind. That settles the cause of a finding early.
func (s *simplifier) simplerKinds() {
	plainest := slices.Clone(s.Items)
	for i, it := range s.Items {
		if it.Kind != layout.ExternItem && it.Kind.Refers != layout.Difference && !it.Kind.Pads() {
			for _, simpler := range simplerKinds(it.Kind) {
				plainest[i] = recast(it, simpler)
			}
		}
	}
	s.offer(s.Pos, plainest)
	if layout.Has(s.Items, layout.SectionItem) {
		c := s.Case()
		s.offer(s.Pos, slices.DeleteFunc(c.InCodeOrder(), func(it layout.Item) bool { return it.Kind == layout.SectionItem }))
	}
	for _, kind := range slices.Concat(EssentialKinds(s.Items), fillerKinds) {
		if !layout.Has(s.Items, kind) {
			continue
		}
		s.keep(func(i int) bool { return s.Items[i].Kind != kind })
		for _, simpler := range simplerKinds(kind) {
			items := slices.Clone(s.Items)
			for i, it := range items {
				if it.Kind == kind {
					items[i] = s.recastAt(i, simpler)
				}
			}
			s.offerNearby(items)
		}
	}
}

// offerNearby offers items that may be a few bytes shorter than the old ones. In a short layout, it also moves them on by as much.
func (s *simplifier) offerNearby(items []layout.Item) {
	s.offer(s.Pos, items)
	for shift := uint64(1); shift <= 8 && len(items) <= fewItems; shift++ {
		s.offer(s.Pos+shift, items)
	}
}

// recast gives an item another kind, and keeps the fields that both have.
func recast(it layout.Item, kind *layout.Kind) layout.Item {
	other := layout.Item{Kind: kind}
	for _, field := range kind.Fields {
		if field.IsCode() {
			other.Code = it.Code
		} else {
			field.Set(&other, min(max(field.Get(&it), field.Least), field.Most))
		}
	}
	return other
}

// recastAt is recast, but a padding that becomes a nop keeps its length.
func (s *simplifier) recastAt(i int, kind *layout.Kind) layout.Item {
	if kind == layout.NopItem {
		return layout.Item{Kind: kind, N: int(s.addresses[0][i+1] - s.addresses[0][i])}
	}
	return recast(s.Items[i], kind)
}
