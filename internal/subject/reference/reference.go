// Package reference makes the reference encoder a subject like any other.
package reference

import (
	"cmp"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// Name is the reference on the command line. One style is Name, a slash and the style.
const Name = "reference"

// New returns one style as a subject. The empty style is each mode's default.
// It skips the modes in which the style is wrong.
func New(style encoder.Style) *subject.Func { return WithJCC(style, builder.JCCOff) }

// WithJCC is like New, but pads every layout for the JCC erratum, unless jcc is off.
func WithJCC(style encoder.Style, jcc builder.JCCPadding) *subject.Func {
	encoders := map[oracle.Mode]*encoder.Encoder{}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if e, err := newEncoder(mode, style); err == nil {
			encoders[mode] = e
		}
	}
	accepts := func(r layout.Request) bool {
		return encoders[r.Mode] != nil && r.Op.ExistsIn(r.Mode)
	}
	var buffer []byte
	layouts := Layouts{JCC: jcc}
	return &subject.Func{
		Label:   Name + "/" + style.String(),
		Accepts: accepts,
		Answer: func(r layout.Request) layout.Reply {
			switch {
			case !accepts(r):
				return layout.Reply{Status: layout.Skip}
			case r.Op == layout.IsNop:
				return layout.YesOrNo(IsNop([]byte(r.Code), r.Mode))
			case r.Op == layout.Layout:
				return layouts.answer(encoders[r.Mode], r)
			}
			buffer = Append(buffer[:0], encoders[r.Mode], r)
			return layout.Reply{Code: buffer}
		},
	}
}

func newEncoder(mode oracle.Mode, style encoder.Style) (*encoder.Encoder, error) {
	return encoder.New(encoder.Mode(mode), cmp.Or(style, encoder.DefaultStyle(encoder.Mode(mode))))
}

// Style returns a style, to hold others to. It is for one goroutine.
func Style(style encoder.Style) *rules.Style {
	return &rules.Style{Name: style.String(), Answer: New(style).Answer}
}

// Styles returns every Style.
func Styles() (styles []*rules.Style) {
	for _, style := range encoder.Styles() {
		styles = append(styles, Style(style))
	}
	return styles
}

// IsNop is encoder.IsNop.
func IsNop(code []byte, mode oracle.Mode) bool { return encoder.IsNop(code, encoder.Mode(mode)) }

// Append adds what e gives for a request of any operation but IsNop and Layout.
func Append(code []byte, e *encoder.Encoder, r layout.Request) []byte {
	switch r.Op {
	case layout.Align:
		return e.AppendAlign(code, r.Pos, r.Boundary)
	case layout.Trap:
		return e.AppendTrapAlign(code, r.Pos, r.Boundary)
	case layout.Bundle:
		return e.AppendBundlePad(code, r.Pos, r.Boundary, r.Length)
	case layout.BundleEnd:
		return e.AppendBundleAlignEnd(code, r.Pos, r.Boundary, r.Length)
	case layout.JCC:
		return e.AppendJCCPad(code, r.Pos, r.Length)
	case layout.IACAStart:
		return e.AppendIACAStart(code)
	case layout.IACAEnd:
		return e.AppendIACAEnd(code)
	}
	return e.AppendNop(code, r.Length)
}
