package reference

import (
	"errors"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/layout"
)

// JCCPadding is how a style pads for the JCC erratum. Each way has styles for every mode, so that a check of all covers both.
func JCCPadding(style encoder.Style) builder.JCCPadding {
	switch style {
	case encoder.LLVM7, encoder.LLVM10, encoder.LLVM11, encoder.LLVM15, encoder.LEA:
		return builder.JCCPrefixes
	}
	return builder.JCCNops
}

// A Layouts gives items to the builder. It keeps its memory for the next layout.
type Layouts struct {
	// JCC, unless off, pads every layout, as if it began with the jcc item.
	JCC builder.JCCPadding

	builder builder.Builder
	labels  map[int]builder.Label
}

func (l *Layouts) answer(e *encoder.Encoder, r layout.Request) layout.Reply {
	code, err := l.Build(e, r.Pos, r.Items())
	switch {
	case errors.Is(err, builder.ErrNoFit):
		return layout.Reply{Status: layout.Skip, Text: err.Error()}
	case err != nil:
		return layout.Reply{Status: layout.Error, Text: err.Error()}
	}
	return layout.Reply{Code: code}
}

// Build returns the code of some items.
func (l *Layouts) Build(e *encoder.Encoder, base uint64, items []layout.Item) ([]byte, error) {
	bundle, jcc := layout.Settings(items)
	options := builder.Options{Base: base, Bundle: bundle, JCC: l.JCC}
	if jcc && l.JCC == builder.JCCOff {
		options.JCC = JCCPadding(e.Style())
	}
	l.builder.Reset(e, options)
	if clear(l.labels); l.labels == nil {
		l.labels = map[int]builder.Label{}
	}
	for _, it := range items {
		l.add(it)
	}
	return l.builder.Build()
}

func (l *Layouts) label(n int) builder.Label {
	if l.labels[n] == 0 {
		l.labels[n] = l.builder.NewLabel()
	}
	return l.labels[n]
}

func (l *Layouts) add(it layout.Item) {
	switch b := &l.builder; it.Kind {
	case layout.OpItem:
		b.Op([]byte(it.Code)...)
	case layout.DataItem:
		b.Data([]byte(it.Code)...)
	case layout.LabelItem:
		b.Bind(l.label(it.N))
	case layout.JmpItem:
		b.Jump(l.label(it.N))
	case layout.JneItem:
		b.JumpIf(builder.NotEqual, l.label(it.N))
	case layout.CallItem:
		b.Call(l.label(it.N))
	case layout.AddrItem:
		b.LoadAddress(0, l.label(it.N))
	case layout.NopItem:
		b.Nop(it.N)
	case layout.PatchItem:
		b.Patch(it.N)
	case layout.AlignItem:
		b.Align(it.Boundary)
	case layout.AlignMaxItem:
		b.AlignMax(it.Boundary, it.N)
	case layout.AlignOffsetItem:
		b.AlignOffset(it.Boundary, it.N)
	case layout.LockItem:
		b.Lock()
	case layout.UnlockItem:
		b.Unlock()
	case layout.TrapItem:
		b.AlignTrap(it.Boundary)
	case layout.AlignFillItem:
		b.AlignFill(it.Boundary, byte(it.N))
	case layout.IACAStartItem:
		b.IACAStart()
	case layout.IACAEndItem:
		b.IACAEnd()
	case layout.BundlesItem, layout.JCCItem:
		b.Data() // an option, but errors count it as an item
	}
}
