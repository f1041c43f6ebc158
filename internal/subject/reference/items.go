package reference

import (
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/layout"
)

// A Writer is a builder that knows labels by their numbers.
type Writer struct {
	builder.Builder
	labels []builder.Label
}

// Label returns the builder's label for a number.
func (w *Writer) Label(n int) builder.Label {
	if missing := n + 1 - len(w.labels); missing > 0 {
		w.labels = append(w.labels, make([]builder.Label, missing)...)
	}
	if w.labels[n] == 0 {
		w.labels[n] = w.NewLabel()
	}
	return w.labels[n]
}

// Writers has the builder's method for each kind of item.
var Writers = withConditions(map[*layout.Kind]func(*Writer, *layout.Item){
	layout.OpItem:        func(w *Writer, it *layout.Item) { w.Op([]byte(it.Code)...) },
	layout.DataItem:      func(w *Writer, it *layout.Item) { w.Data([]byte(it.Code)...) },
	layout.IACAStartItem: func(w *Writer, _ *layout.Item) { w.IACAStart() },
	layout.IACAEndItem:   func(w *Writer, _ *layout.Item) { w.IACAEnd() },

	layout.LabelItem:   func(w *Writer, it *layout.Item) { w.Bind(w.Label(it.N)) },
	layout.ExternItem:  func(w *Writer, it *layout.Item) { w.BindAddress(w.Label(it.N), it.Value) },
	layout.SectionItem: func(w *Writer, it *layout.Item) { w.Section(it.N) },
	layout.LockItem:    func(w *Writer, _ *layout.Item) { w.Lock() },
	layout.UnlockItem:  func(w *Writer, _ *layout.Item) { w.Unlock() },
	layout.BundlesItem: option,
	layout.JCCItem:     option,

	layout.JmpItem:      func(w *Writer, it *layout.Item) { w.Jump(w.Label(it.N)) },
	layout.CallItem:     func(w *Writer, it *layout.Item) { w.Call(w.Label(it.N)) },
	layout.LoopItem:     func(w *Writer, it *layout.Item) { w.Loop(w.Label(it.N)) },
	layout.JcxzItem:     func(w *Writer, it *layout.Item) { w.JumpIfCounterZero(w.Label(it.N)) },
	layout.JmpShortItem: func(w *Writer, it *layout.Item) { w.JumpShort(w.Label(it.N)) },
	layout.JmpNearItem:  func(w *Writer, it *layout.Item) { w.JumpNear(w.Label(it.N)) },
	layout.JneShortItem: func(w *Writer, it *layout.Item) { w.JumpIfShort(builder.NotEqual, w.Label(it.N)) },
	layout.JneNearItem:  func(w *Writer, it *layout.Item) { w.JumpIfNear(builder.NotEqual, w.Label(it.N)) },

	layout.AddrItem:    func(w *Writer, it *layout.Item) { w.LoadAddress(0, w.Label(it.N)) },
	layout.StoreItem:   func(w *Writer, it *layout.Item) { w.Store(w.Label(it.N), uint32(it.Value)) },
	layout.PointerItem: func(w *Writer, it *layout.Item) { w.Pointer(w.Label(it.N)) },
	layout.DeltaItem:   func(w *Writer, it *layout.Item) { w.Delta(it.Width, w.Label(it.N), w.Label(it.Minus)) },
	layout.ULEBItem:    func(w *Writer, it *layout.Item) { w.ULEB128(w.Label(it.N), w.Label(it.Minus)) },
	layout.SLEBItem:    func(w *Writer, it *layout.Item) { w.SLEB128(w.Label(it.N), w.Label(it.Minus)) },

	layout.NopItem:         func(w *Writer, it *layout.Item) { w.Nop(it.N) },
	layout.PatchItem:       func(w *Writer, it *layout.Item) { w.Patch(it.N) },
	layout.AlignItem:       func(w *Writer, it *layout.Item) { w.Align(it.Boundary) },
	layout.AlignMaxItem:    func(w *Writer, it *layout.Item) { w.AlignMax(it.Boundary, it.N) },
	layout.AlignOffsetItem: func(w *Writer, it *layout.Item) { w.AlignOffset(it.Boundary, it.N) },
	layout.TrapItem:        func(w *Writer, it *layout.Item) { w.AlignTrap(it.Boundary) },
	layout.AlignFillItem:   func(w *Writer, it *layout.Item) { w.AlignFill(it.Boundary, byte(it.N)) },
})

// option writes no bytes, since the builder has been given the item as an option. The call keeps the numbers of the items in its errors right.
func option(w *Writer, _ *layout.Item) { w.Data() }

func withConditions(writers map[*layout.Kind]func(*Writer, *layout.Item)) map[*layout.Kind]func(*Writer, *layout.Item) {
	for number, kind := range layout.Conditions {
		writers[kind] = func(w *Writer, it *layout.Item) { w.JumpIf(builder.Condition(number), w.Label(it.N)) }
	}
	return writers
}
