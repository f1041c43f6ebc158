package layout

import (
	"cmp"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Case is items that are to become code at an address. Every request for code is one,
// and is judged as one: "align 64 16 3" is the item align:16 at address 3.
type Case struct {
	Mode  oracle.Mode
	Base  uint64
	Items []Item

	Bundle int  // the size of the bundles that the code is laid out in, or 0
	JCC    bool // its jumps must keep off the multiples of JCCWindow

	// Bare says that the code is the one item alone. There is no place for padding of the assembler's own.
	Bare bool
}

// A Policy is what the user says of a target's own padding.
type Policy struct {
	JCC        bool // it keeps the jumps of every layout off the multiples of JCCWindow
	OwnPadding bool // it may add NOPs anywhere, even beside a padding that was asked for
}

// itemOf has the item that each operation on one padding or mark asks for.
var itemOf = [...]*Kind{
	Nop: NopItem, Align: AlignItem, Trap: TrapItem, Bundle: BundlePadding, BundleEnd: BundleEndPadding, JCC: JCCPadding,
	IACAStart: IACAStartItem, IACAEnd: IACAEndItem, Decode: nil,
}

// Item returns what a request for one padding or mark asks for. For any other, its Kind is nil.
func (r *Request) Item() Item { return Item{Kind: itemOf[r.Op], N: r.Length, Boundary: r.Boundary} }

// RightLength is the length of the right reply to a request for one padding, and 0 for any other.
func (r Request) RightLength() int {
	if kind := itemOf[r.Op]; kind == nil || !kind.Pads() {
		return 0
	}
	it := r.Item()
	return it.PaddingAt(r.Pos)
}

// Case returns what the request asks for. That of IsNop or Decode has no items.
func (r *Request) Case() Case { return r.caseIn(nil) }

// caseIn keeps the item of a bare case in the caller's memory.
func (r *Request) caseIn(memory []Item) Case {
	c := Case{Mode: r.Mode, Base: r.Pos}
	if r.Op == Layout {
		c.Items = r.Items
		c.Bundle, c.JCC = Settings(r.Items)
	} else if it := r.Item(); it.Kind != nil {
		c.Items = append(memory, it)
		c.Bundle, c.Bare = r.BundleSize(), true
	}
	return c
}

// BundleSize is the size of the bundles that the reply to a request for one padding is laid out in, or 0.
func (r *Request) BundleSize() int {
	switch {
	case r.Op == Bundle, r.Op == BundleEnd:
		return r.Boundary
	case r.Context == Bundled:
		return BundledSize
	}
	return 0
}

// Settings returns what the items bundles and jcc ask of a valid layout: the size of its bundles or 0, and padding for the JCC erratum.
func Settings(items []Item) (bundle int, jcc bool) {
	for _, it := range items[:min(2, len(items))] {
		if it.Kind == BundlesItem {
			bundle = it.Boundary
		}
		jcc = jcc || it.Kind == JCCItem
	}
	return bundle, jcc
}

// Has reports whether there is an item of a kind.
func Has(items []Item, kind *Kind) bool {
	for i := range items {
		if items[i].Kind == kind {
			return true
		}
	}
	return false
}

// InCodeOrder returns the items in the order in which their bytes stand. Without sections that is
// as they are. Otherwise each section starts with its one section item, whose Boundary is the largest in it.
func (c *Case) InCodeOrder() []Item {
	if !Has(c.Items, SectionItem) {
		return c.Items
	}
	least := cmp.Or(c.Bundle, 1)
	if c.JCC {
		least = max(least, JCCWindow)
	}
	var sections [MaxSections][]Item
	current := 0
	for _, it := range c.Items {
		if it.Kind == SectionItem {
			current = it.N
		}
		opens := sections[current] == nil
		if opens {
			sections[current] = []Item{{Kind: SectionItem, N: current, Boundary: least}}
		}
		if it.Kind == SectionItem {
			if opens {
				continue
			}
			it.Kind = SectionAgainItem
		}
		opening := &sections[current][0]
		opening.Boundary = max(opening.Boundary, it.Boundary)
		sections[current] = append(sections[current], it)
	}
	return slices.Concat(sections[:]...)
}

// LastAddress is the highest address of a mode, and so the mask at which addresses wrap.
func LastAddress(mode oracle.Mode) uint64 { return 1<<mode - 1 }

// binders tells where among some items each label is bound.
type binders struct {
	places []int32 // by label, from 1
}

// find starts anew with other items. It returns the place of one that binds a label for the second time, or -1.
func (b *binders) find(items []Item) (again int) {
	again = -1
	b.places = b.places[:0]
	for i := range items {
		it := &items[i]
		if !it.Kind.Binds {
			continue
		}
		if missing := it.N + 1 - len(b.places); missing > 0 {
			b.places = append(b.places, make([]int32, missing)...)
		}
		if b.places[it.N] != 0 {
			again = i
		}
		b.places[it.N] = int32(i + 1)
	}
	return again
}

// of returns the place of the item that binds a label, or -1.
func (b *binders) of(label int) int {
	if label >= len(b.places) {
		return -1
	}
	return int(b.places[label]) - 1
}
