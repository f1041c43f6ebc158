package reference

import (
	"errors"
	"fmt"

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

	Writer
}

func (l *Layouts) answer(e *encoder.Encoder, r layout.Request) layout.Reply {
	code, err := l.Build(e, r.Pos, r.Items)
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
	l.Reset(e, options)
	l.labels = l.labels[:0]
	for i := range items {
		write := Writers[items[i].Kind]
		if write == nil {
			return nil, fmt.Errorf("the builder has no method for the item %s", items[i].Kind)
		}
		write(&l.Writer, &items[i])
	}
	return l.Builder.Build()
}
