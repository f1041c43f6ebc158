package builder

import (
	"fmt"
	"math"
)

// A Label is a place in the code or outside it, made by [Builder.NewLabel].
type Label int

// A binding says where a label is.
type binding struct {
	bound   bool
	outside bool
	address uint64 // of a label that is outside
	item    int    // its index in Builder.items, which Build finds
}

// NewLabel returns a label, which may be used before it is bound.
func (b *Builder) NewLabel() Label {
	b.labels = append(b.labels, binding{})
	return Label(len(b.labels)) // so that the zero Label is a mistake
}

// Bind puts a label here, before any NOPs that the builder adds for the next instruction.
func (b *Builder) Bind(label Label) { b.bind(label, binding{bound: true}) }

// BindAddress puts a label at a fixed address, such as that of a function outside the layout.
func (b *Builder) BindAddress(label Label, address uint64) {
	if b.err == nil && b.require(address <= b.lastAddress(), "the address has more than %d bits", int(b.e.Mode())) {
		b.bind(label, binding{bound: true, outside: true, address: address})
	}
}

// Address returns the address of a label. It is known if the label is bound,
// and the last call that changed b was a Build that succeeded.
func (b *Builder) Address(label Label) (address uint64, known bool) {
	if !b.built || !b.has(label) || !b.binding(label).bound {
		return 0, false
	}
	return b.target(label), true
}

func (b *Builder) bind(label Label, to binding) {
	if b.knows(label) && b.require(!b.binding(label).bound, "label %d is bound twice", int(label)) {
		*b.binding(label) = to
		b.add(item{kind: labelItem, label: label})
	}
}

func (b *Builder) has(label Label) bool { return uint(label-1) < uint(len(b.labels)) }

func (b *Builder) knows(label Label) bool {
	return b.require(b.has(label), "label %d is not from this builder's NewLabel", int(label))
}

func (b *Builder) binding(label Label) *binding { return &b.labels[label-1] }

// findLabels notes the item of each label, and checks that each label in use is bound.
func (b *Builder) findLabels() error {
	for i := range b.items {
		it := &b.items[i]
		if it.kind == labelItem {
			b.binding(it.label).item = i
		}
		for _, label := range [...]Label{it.label, it.less} {
			if label != 0 && !b.binding(label).bound {
				return itemError(it.number, fmt.Errorf("label %d is not bound", label))
			}
		}
	}
	return nil
}

// target returns the address of a label that has been placed.
func (b *Builder) target(label Label) uint64 {
	to := b.binding(label)
	if to.outside {
		return to.address
	}
	return b.address(b.items[to.item].at)
}

// displacement returns the signed distance from an offset to a label, wrapped at the mode's width.
func (b *Builder) displacement(from int, to Label) int64 {
	unused := 64 - b.e.Mode()
	return int64(b.target(to)-b.address(from)) << unused >> unused
}

func (b *Builder) lastAddress() uint64 { return math.MaxUint64 >> (64 - b.e.Mode()) }
