package gen

import (
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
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

// simplerItem changes one item: its kind, or one of its fields.
func (s *simplifier) simplerItem(i int) {
	it := s.Items[i]
	for _, kind := range simplerKinds(it.Kind) {
		s.replaceKind(i, s.recastAt(i, kind))
		if it.Kind.Refers == layout.Difference && kind.Refers != layout.Difference {
			s.replaceKind(i, layout.Item{Kind: kind, N: it.Minus})
		}
	}
	if i > 0 && it.Kind == layout.NopItem && s.Items[i-1].Kind == layout.NopItem {
		s.offer(s.Pos, slices.Replace(slices.Clone(s.Items), i-1, i+1, layout.Item{Kind: it.Kind, N: it.N + s.Items[i-1].N}))
	}
	if it.Kind == layout.ExternItem {
		s.bringInside(i)
	} else if length := s.addresses[0][i+1] - s.addresses[0][i]; length > 0 && !it.Kind.UsesLabel() {
		s.replace(i, layout.Item{Kind: layout.NopItem, N: int(length)})
		s.replace(i, opOfLength(s.Mode, 1))
	}
	for _, field := range it.Kind.Fields {
		if field.Holds == layout.TextField {
			s.simplerSequences(i)
			continue
		}
		if field.IsCode() {
			s.simplerCode(i)
			continue
		}
		for _, n := range s.simplerValues(it, field) {
			changed := it
			if field.Takes(n) {
				field.Set(&changed, n)
				s.replace(i, changed)
			}
		}
	}
}

// simplerValues lists other labels for a reference, and smaller numbers for any other field.
func (s *simplifier) simplerValues(it layout.Item, field layout.Field) (values []uint64) {
	if !field.IsLabel() {
		n := field.Get(&it)
		for step := n; step > 0; step /= 2 {
			values = append(values, n-step, step/2)
		}
		return values
	}
	for _, label := range s.Items {
		if label.Kind.Binds && it.Kind.UsesLabel() && len(s.Items) <= fewItems {
			values = append(values, uint64(label.N))
		}
	}
	return values
}

// simplerCode offers fewer or plainer bytes.
func (s *simplifier) simplerCode(i int) {
	it := s.Items[i]
	for step := len(it.Code); step > 0; step /= 2 {
		for _, n := range []int{step, max(1, len(it.Code)-step)} {
			if n <= oracle.MaxLength {
				s.replace(i, opOfLength(s.Mode, n))
			}
			if it.Kind == layout.DataItem {
				s.replace(i, layout.Item{Kind: it.Kind, Code: it.Code[len(it.Code)-n:]})
				s.replace(i, layout.Item{Kind: it.Kind, Code: strings.Repeat("\x00", n)})
			}
		}
	}
}

// replaceKind is replace for an item of a simpler kind. A fault may depend on where the field of a reference
// lies, which is elsewhere in another kind. So it also moves a reference a few bytes, by the last nop before it.
func (s *simplifier) replaceKind(i int, with layout.Item) {
	s.replace(i, with)
	nop := i - 1
	for nop >= 0 && s.Items[nop].Kind != layout.NopItem {
		nop--
	}
	if nop < 0 || !with.Kind.UsesLabel() || len(s.Items) > fewItems {
		return
	}
	for _, shift := range []int{-3, -2, -1, 1, 2, 3} {
		items := slices.Clone(s.Items)
		items[i] = with
		items[nop].N = max(0, items[nop].N+shift)
		s.offer(s.Pos, items)
	}
}

// replace offers another item in the place of one. If that ends the use of a label, it also offers the layout without the label.
func (s *simplifier) replace(i int, with layout.Item) {
	old, items := s.Items[i], slices.Clone(s.Items)
	items[i] = with
	s.offer(s.Pos, items)
	if old.Kind.UsesLabel() && with.N != old.N {
		s.offer(s.Pos, slices.DeleteFunc(slices.Clone(items), func(it layout.Item) bool { return it.Kind.Binds && it.N == old.N }))
	}
}

// bringInside offers a plain label at the address of an extern, with a filler between it and the code.
func (s *simplifier) bringInside(i int) {
	address, label := s.Items[i].Value, layout.Item{Kind: layout.LabelItem, N: s.Items[i].N}
	rest := slices.Concat(s.Items[:i], s.Items[i+1:])
	for _, addresses := range s.addresses {
		for with := nopFiller; with <= opFiller; with++ {
			if ahead := address - addresses[len(s.Items)]; ahead <= layout.MaxLength {
				s.offer(s.Pos, append(s.appendFiller(slices.Clone(rest), with, int(ahead)), label))
			}
			if behind := s.Pos - address; behind <= layout.MaxLength {
				s.offer(address, append(s.appendFiller([]layout.Item{label}, with, int(behind)), rest...))
			}
		}
	}
}

// renumber counts the labels from 0. No other candidate does, since a fault may need a high number.
func (s *simplifier) renumber() {
	items, numbers := slices.Clone(s.Items), map[uint64]uint64{}
	for i := range items {
		for _, field := range items[i].Kind.Fields {
			if !field.IsLabel() {
				continue
			}
			old := field.Get(&items[i])
			if _, have := numbers[old]; !have {
				numbers[old] = uint64(len(numbers))
			}
			field.Set(&items[i], numbers[old])
		}
	}
	s.offer(s.Pos, items)
}

// lowerBases clears bits of the base. Addresses outside the layout stay, or move along with it.
func (s *simplifier) lowerBases() {
	for bit := uint64(1); bit != 0 && bit <= s.Pos; bit <<= 1 {
		if s.Pos&bit == 0 {
			continue
		}
		for _, base := range []uint64{s.Pos & (bit - 1), s.Pos &^ bit, s.Pos & -(bit << 1)} {
			s.offer(base, s.Items)
			if layout.Has(s.Items, layout.ExternItem) {
				s.offer(base, s.movedTo(base))
			}
		}
	}
}

func (s *simplifier) movedTo(base uint64) []layout.Item {
	items := slices.Clone(s.Items)
	for i, it := range items {
		if it.Kind == layout.ExternItem {
			items[i].Value = (it.Value - s.Pos + base) & layout.LastAddress(s.Mode)
		}
	}
	return items
}
