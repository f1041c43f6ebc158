package gen

import (
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// This file offers the candidates that change single items, the numbers of the labels, or the base.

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
