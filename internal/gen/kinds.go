package gen

import (
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	shortJump  = 2   // bytes
	shortReach = 127 // forwards from its end, and one more backwards
)

// A stock is instructions of one mode, sorted for drawing.
type stock struct {
	all      []Instruction
	byRole   [roles][]Instruction
	long     []Instruction                       // those that a few prefixes take past 15 bytes
	byLength [oracle.MaxLength + 1][]Instruction // the ordinary ones, or if there are none, any
}

var stockOf = onceForEachMode(func(mode oracle.Mode) *stock { return newStock(Instructions(mode)) })

func newStock(all []Instruction) *stock {
	s := &stock{all: all}
	for _, in := range all {
		s.byRole[in.role] = append(s.byRole[in.role], in)
		if len(in.Code) >= 12 {
			s.long = append(s.long, in)
		}
	}
	for _, in := range all {
		if in.role == ordinary || s.byRole[ordinary] == nil {
			s.byLength[len(in.Code)] = append(s.byLength[len(in.Code)], in)
		}
	}
	return s
}

// usualLength is that of an item at an address, in the encoding that assemblers choose.
// Long says that the short form of a branch does not reach.
func usualLength(it layout.Item, mode oracle.Mode, address uint64, long bool) int {
	return lengthAt(&it, mode, address, long)
}

func lengthAt(it *layout.Item, mode oracle.Mode, address uint64, long bool) int {
	least, usual, _ := it.Sizes(mode)
	word := min(int(mode)/8, 4)
	switch kind := it.Kind; {
	case kind.Pads():
		return it.PaddingAt(address)
	case least == usual, kind.Refers == layout.Difference, kind.Branches() && least == shortJump && !long:
		return least
	case kind == layout.JmpItem, kind == layout.CallItem, kind == layout.AddrItem && mode != oracle.Mode64:
		return 1 + word
	case kind.Branches():
		return usual - 4 + word
	case mode == oracle.Mode16:
		return least
	}
	return usual
}

// traits are what follows from the functions of a row. Drawing asks for them often, so they are kept.
type traits struct{ hasShortForm, mayBeCramped bool }

var knownTraits sync.Map // by kind

func traitsOf(kind *layout.Kind) *traits {
	if known, ok := knownTraits.Load(kind); ok {
		return known.(*traits)
	}
	narrowest := &layout.Item{Kind: kind, Width: 1}
	t := &traits{mayBeCramped: isCramped(narrowest)}
	if kind.Branches() {
		least, _, _ := narrowest.Sizes(oracle.Mode64)
		t.hasShortForm = least == shortJump
	}
	knownTraits.Store(kind, t)
	return t
}

// hasShortForm reports whether a kind is a branch that may take a displacement of one byte.
func hasShortForm(kind *layout.Kind) bool { return kind.Branches() && traitsOf(kind).hasShortForm }

// mayBeCramped reports whether some items of a kind are cramped.
func mayBeCramped(kind *layout.Kind) bool { return kind.Reach != nil && traitsOf(kind).mayBeCramped }

// isCramped reports whether an assembler may refuse an item for a distance inside a layout.
func isCramped(it *layout.Item) bool {
	if it.Kind.Reach == nil {
		return false
	}
	bits := it.Kind.Reach(it, oracle.Mode64)
	return bits != 0 && bits < 32
}

// goesAnywhere reports whether a kind refers to one label, at any distance inside a layout.
func goesAnywhere(kind *layout.Kind) bool {
	return refersToOne(kind) && !mayBeCramped(kind)
}

// grows reports whether a kind is a branch that is short if it can be, and long otherwise.
func grows(kind *layout.Kind) bool { return hasShortForm(kind) && goesAnywhere(kind) }

func refersToOne(kind *layout.Kind) bool { return kind.UsesLabel() && !isDifference(kind) }

func isDifference(kind *layout.Kind) bool { return kind.Refers == layout.Difference }

func isCondition(kind *layout.Kind) bool { return slices.Contains(layout.Conditions[:], kind) }

func aligns(kind *layout.Kind) bool {
	return kind.Pads() && len(kind.Fields) > 0 && kind.Fields[0].Holds == layout.BoundaryField
}

// standsAnywhere reports whether a kind may stand at any place in a layout.
func standsAnywhere(kind *layout.Kind) bool { return kind.Weight > 0 }

// those returns the kinds that pass a test.
func those(kinds []*layout.Kind, test func(*layout.Kind) bool) (passed []*layout.Kind) {
	for _, kind := range kinds {
		if test(kind) {
			passed = append(passed, kind)
		}
	}
	return passed
}

// distinct returns the kinds of the repertoire, with one conditional jump for all of them.
// They differ only in their opcode, so the exhaustive cases let them take turns: see draft.variant.
func (r *Repertoire) distinct() []*layout.Kind {
	first := slices.IndexFunc(r.kinds, isCondition)
	return those(r.kinds, func(kind *layout.Kind) bool { return !isCondition(kind) || kind == r.kinds[first] })
}

// locksAlone reports whether the target takes a locked group outside bundles.
func (r *Repertoire) locksAlone() bool {
	return r.answered[feature{op: layout.Layout, kind: layout.LockItem}]
}

// neighbours lists what the exhaustive cases put beside a reference: each distinct kind that may
// stand anywhere, and a locked group.
func (r *Repertoire) neighbours() []*layout.Kind {
	return those(r.distinct(), func(kind *layout.Kind) bool {
		return standsAnywhere(kind) || kind == layout.LockItem && r.locksAlone()
	})
}
