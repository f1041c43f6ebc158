package gen

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// This file says which of two requests is the simpler, and when one has all that another has.

// fewItems is the size of a layout that is easy to read.
const fewItems = 12

// fillerKinds only give a layout its distances and places, and one can stand for another.
var fillerKinds = []*layout.Kind{layout.OpItem, layout.NopItem, layout.DataItem, layout.LabelItem}

// EssentialKinds lists the kinds among some items that are no fillers, by name.
func EssentialKinds(items []layout.Item) (kinds []*layout.Kind) {
	for i := range items {
		kind := items[i].Kind
		if !slices.Contains(fillerKinds, kind) && kind != layout.UnlockItem && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, func(a, b *layout.Kind) int { return strings.Compare(a.Name, b.Name) })
	return kinds
}

// simplerKinds lists the kinds that may stand in for one, the simplest last. Every reference ends at jmp, and every padding at nop.
func simplerKinds(kind *layout.Kind) (kinds []*layout.Kind) {
	for {
		switch {
		case kind.Simpler != nil:
			kind = kind.Simpler
		case kind.UsesLabel() && kind != layout.JmpItem:
			kind = layout.JmpItem
		case kind.Pads() && kind != layout.NopItem:
			kind = layout.NopItem
		default:
			return kinds
		}
		kinds = append(kinds, kind)
	}
}

// HasKind reports whether there is an item of a kind, or one that may shrink to it.
func HasKind(items []layout.Item, kind *layout.Kind) bool {
	return layout.Has(items, kind) || slices.ContainsFunc(EssentialKinds(items), func(other *layout.Kind) bool {
		return slices.Contains(simplerKinds(other), kind)
	})
}

// Rank gives a text by which requests sort from the simplest.
//
// Among layouts of few items, the one with fewer and simpler kinds comes first, even if it has more
// items. So every layout that shows one fault shrinks to the same kinds, which are the fault's cause.
func Rank(r layout.Request) string {
	switch {
	case r.Op == layout.Decode && EmittedBy(r.Mode, r.Code) != "": // a fault on real padding matters most
		return fmt.Sprintf("- %02x %x", len(r.Code), r.Code)
	case r.Op != layout.Layout:
		return fmt.Sprintf("%d %06x %d %06x %016x %06x %x", r.Context, r.RightLength()+len(r.Code), r.Op, r.Boundary, r.Pos, r.Length, r.Code)
	}
	kinds := 0
	for _, kind := range EssentialKinds(r.Items) {
		kinds += 1 + len(simplerKinds(kind))
	}
	text := r.ItemsText()
	return fmt.Sprintf("9 %05x %03x %05x %06x %016x %s", max(len(r.Items), fewItems), kinds, len(r.Items), len(text)+oddnessOf(r), r.Pos, text)
}

// Size is about how many bytes a request asks for. An item counts as a few bytes more, for the work that it makes.
func Size(r layout.Request) int {
	const perItem = 4
	size := max(r.Length, r.Boundary) + len(r.Code)
	for i := range r.Items {
		size += perItem + r.Items[i].MostBytes()
	}
	return size
}

// Shares reports whether a request has all that a shrunk witness has, so that it probably fails too.
// Shrinking has shown that nothing smaller fails, so the request must be at least as large in each way.
func Shares(witness, r layout.Request) bool {
	const lowAddresses = 1 << 20 // below this, an address only gives a distance to a boundary
	switch {
	case r.Op != witness.Op || r.Mode != witness.Mode:
		return false
	case witness.Context != layout.Plain && r.Context != witness.Context:
		return false
	case witness.Pos >= lowAddresses && bits.Len64(r.Pos) < bits.Len64(witness.Pos):
		return false
	case r.Op == layout.Layout:
		return sharesItems(witness, r)
	case r.Op == layout.Decode, r.Op == layout.IsNop:
		return sharesEncoding(witness, r)
	}
	return r.Length >= witness.Length && r.Boundary >= witness.Boundary && r.RightLength() >= witness.RightLength()
}

// Traits gives the features of a request on which a fault may depend. For a padding those are its length and its
// boundary. For a layout they are its items, their kinds, and the kinds of each two neighbours.
func Traits(r layout.Request) map[any]bool {
	type (
		length   int
		boundary int
	)
	if r.Op != layout.Layout {
		return map[any]bool{length(r.RightLength()): true, boundary(r.Boundary): true}
	}
	traits := map[any]bool{}
	for i, it := range r.Items {
		traits[it] = true
		traits[it.Kind] = true
		if i > 0 {
			traits[[2]*layout.Kind{r.Items[i-1].Kind, it.Kind}] = true
		}
	}
	return traits
}

// sharesEncoding compares instructions by their flaw, or else by their family.
func sharesEncoding(witness, r layout.Request) bool {
	one, other := model.Decode([]byte(witness.Code), r.Mode), model.Decode([]byte(r.Code), r.Mode)
	return one.Flaw == other.Flaw && (one.Flaw != model.Sound || one.Family() == other.Family())
}

func sharesItems(witness, r layout.Request) bool {
	if len(witness.Items) > fewItems && len(r.Items) < len(witness.Items) {
		return false
	}
	// The witness may have an alignment for a distance, which counts at twice the length. An outside address gives any distance for nothing.
	isShorter := Size(r) < Size(witness)/2 && !layout.Has(r.Items, layout.ExternItem)
	if isShorter || highestLabel(r.Items) < highestLabel(witness.Items)-fewItems {
		return false
	}
	kinds := EssentialKinds(witness.Items)
	if kinds != nil {
		return !slices.ContainsFunc(kinds, func(kind *layout.Kind) bool { return !HasKind(r.Items, kind) })
	}
	// Then the fault lies in a filler itself.
	return !slices.ContainsFunc(witness.Items, func(it layout.Item) bool {
		if it.Kind == layout.OpItem && it != opOfLength(r.Mode, len(it.Code)) {
			return !slices.Contains(r.Items, it)
		}
		return !HasKind(r.Items, it.Kind)
	})
}

func highestLabel(items []layout.Item) (n int) {
	for i := range items {
		if items[i].Kind.Binds {
			n = max(n, items[i].N)
		}
	}
	return n
}
