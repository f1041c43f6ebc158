package layout

import (
	"errors"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
)

// CheckItems says why some items are no valid layout, or returns nil.
// A valid layout may still be one that cannot be written: see Case.SurelyFits.
func CheckItems(mode oracle.Mode, base uint64, items []Item) error {
	if len(items) == 0 {
		return UsageError(Layout)
	}
	if err := checkOrder(items); err != nil {
		return err
	}
	request := NewLayout(mode, base, items)
	c := request.Case()
	placed := c.InCodeOrder()
	size := mostBytes(placed)
	switch last := LastAddress(mode); {
	case size > MaxLength:
		return fmt.Errorf("the code may have over %d bytes", MaxLength)
	case base > last || uint64(size) > last-base:
		return fmt.Errorf("the code may pass the end of the %d-bit address space", mode)
	}

	all := labelled{items: placed, base: base, size: size}
	if again := all.find(placed); again >= 0 {
		return fmt.Errorf("label %d is bound twice", placed[again].N)
	}
	for i := range items {
		if why := all.flawOf(&items[i], mode); why != "" {
			return itemError(items, i, why)
		}
	}
	return checkLink(mode, items)
}

// MostBytes bounds the length of the code in the usual encodings, with the gaps between its sections.
func (c *Case) MostBytes() int { return mostBytes(c.InCodeOrder()) }

func mostBytes(placed []Item) (size int) {
	for i := range placed {
		size += placed[i].MostBytes()
		if placed[i].Kind == SectionItem {
			size += placed[i].Boundary - 1
		}
	}
	return size
}

func itemError(items []Item, i int, why string) error {
	return fmt.Errorf("item %d, %.40q: %s", i+1, items[i], why)
}

// checkOrder checks the items that cannot stand just anywhere.
func checkOrder(items []Item) error {
	bundle, _ := Settings(items)
	isSetting := func(i int) bool { return items[i].Kind == BundlesItem || items[i].Kind == JCCItem }
	locked, group := false, 0 // group is the most bytes of the open locked group
	for i := range items {
		kind := items[i].Kind
		switch {
		case kind == LockItem && locked, kind == UnlockItem && !locked:
			return itemError(items, i, "lock and unlock must take turns")
		case kind == LockItem, kind == UnlockItem:
			locked, group = !locked, 0
		case kind == SectionItem && locked:
			return itemError(items, i, "a locked group stays in one section")
		case isSetting(i) && i > 0 && (i > 1 || !isSetting(0) || items[0].Kind == kind):
			return itemError(items, i, "bundles and jcc come first, once each")
		case locked && bundle != 0:
			group += items[i].MostBytes()
			if group > bundle {
				return itemError(items, i, "its locked group may not fit in a bundle")
			}
		}
	}
	if locked {
		return errors.New("the last lock has no unlock")
	}
	return nil
}

// labelled is items in the order of their code, with their labels found.
type labelled struct {
	binders
	items []Item
	base  uint64
	size  int // at most
}

func (l *labelled) flawOf(it *Item, mode oracle.Mode) string {
	switch {
	case it.Kind.UsesLabel() && l.of(it.N) < 0, it.Kind.Refers == Difference && l.of(it.Minus) < 0:
		return "its label is not bound"
	case it.Kind == ULEBItem && l.mayBeBelow(it.N, it.Minus):
		return "its value may be negative"
	case it.Kind == ExternItem && it.Value > LastAddress(mode):
		return fmt.Sprintf("its address has over %d bits", mode)
	case it.Kind.Flaw != nil:
		return it.Kind.Flaw(it, mode)
	}
	return ""
}

// mayBeBelow reports whether one label may have a lower address than another.
func (l *labelled) mayBeBelow(one, other int) bool {
	i, j := l.of(one), l.of(other)
	if l.items[i].Kind != ExternItem && l.items[j].Kind != ExternItem {
		return i < j
	}
	lowest, highest := l.base, l.base+uint64(l.size)
	if l.items[i].Kind == ExternItem {
		lowest = l.items[i].Value
	}
	if l.items[j].Kind == ExternItem {
		highest = l.items[j].Value
	}
	return lowest < highest
}
