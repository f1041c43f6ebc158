// Package fuzzcase lays out the arguments of the native fuzz targets, and reads
// and writes the files that hold them.
package fuzzcase

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Case is what one execution of a target asks.
type Case struct {
	Mode      oracle.Mode
	Style     encoder.Style    // of the reference; empty where none is chosen
	Requests  []layout.Request // for an encoder; all are valid
	Encodings [][]byte         // for the oracles
}

// The targets. Request is the layout of encodertest.Fuzz; the others are functions of package fuzz.
const (
	NopTarget       = "FuzzNop"
	AlignTarget     = "FuzzAlign"
	IsNopTarget     = "FuzzIsNop"
	IACATarget      = "FuzzIACA"
	BundleTarget    = "FuzzBundle"
	DecodersTarget  = "FuzzDecoders"
	ProgramTarget   = "FuzzProgram"
	LayoutTarget    = "FuzzLayout"
	ArgumentsTarget = "FuzzArguments"
	RequestTarget   = "encodertest.Fuzz"
)

// Targets lists the targets of package fuzz.
func Targets() []string {
	return []string{NopTarget, AlignTarget, IsNopTarget, IACATarget, BundleTarget, DecodersTarget, ProgramTarget, LayoutTarget, ArgumentsTarget}
}

// Nop is the layout of FuzzNop.
func Nop(mode, style uint8, length uint32) Case {
	return styled(mode, style, layout.Request{Op: layout.Nop, Length: int(length)})
}

// Align is the layout of FuzzAlign. The boundary is 2 to the power.
func Align(mode, style uint8, trap bool, power uint8, pos []byte) Case {
	r := layout.Request{Op: layout.Align, Boundary: boundary(power)}
	if trap {
		r.Op = layout.Trap
	}
	return styled(mode, style, placed(r, pos))
}

var groupOps = []layout.Op{layout.Bundle, layout.BundleEnd, layout.JCC}

// Bundle is the layout of FuzzBundle. A bundle has 16, 32 or 64 bytes, unless pos says more.
func Bundle(mode, style, op, size, length uint8, pos []byte) Case {
	return styled(mode, style, placed(layout.Request{Op: pick(groupOps, op), Boundary: 16 << (size % 3), Length: int(length)}, pos))
}

// IsNop is the layout of FuzzIsNop. The request's instruction is made whole; the encoding is as given.
func IsNop(mode uint8, code []byte) Case {
	c := fitted(pick(modes, mode), layout.Request{Op: layout.IsNop, Code: string(code)})
	c.Encodings = Decoders(code, mode).Encodings
	return c
}

// IACA is the layout of FuzzIACA: the two marks round a body, and an SSC mark with a 32-bit tag.
func IACA(mode, _ uint8, _, _ []byte) Case {
	return fitted(pick(modes[:2], mode), layout.Request{Op: layout.IACAStart}, layout.Request{Op: layout.IACAEnd})
}

// Decoders is the layout of FuzzDecoders.
func Decoders(code []byte, mode uint8) Case {
	c := Case{Mode: pick(modes, mode)}
	if in := oracle.NewInput(code); in.Len > 0 {
		c.Encodings = [][]byte{in.Code()}
	}
	return c
}

// requestOps is fixed, so that a new operation does not change what a stored crasher asks.
const requestOps = 9

// Request is the layout of encodertest.Fuzz: any one request. data is the position, or the code for IsNop, or a layout.
func Request(mode, op uint8, length uint32, power uint8, data []byte) Case {
	if items, ok := bytes.CutPrefix(data, []byte(layoutMagic)); ok {
		return Case{Mode: pick(modes, mode), Requests: Layout(items, mode, 0).Requests}
	}
	r := layout.Request{Op: layout.Op(op % requestOps), Length: int(length), Boundary: boundary(power), Code: string(data)}
	return fitted(pick(modes, mode), placed(r, data))
}

// Seed returns the target that asks a request, and its arguments. The empty
// style is the first that the mode has. It returns no target for a request
// that none can ask, such as one in an assembler's context.
func Seed(r layout.Request, style encoder.Style) (target string, args []any) {
	mode, index := modeIndex(r.Mode), styleIndex(r.Mode, style)
	switch {
	case r.Op == layout.Layout && r.Context == layout.Plain:
		return LayoutTarget, LayoutSeed(r, style)
	case r.Context != layout.Plain || !gen.Fit(r).Equal(r):
		return "", nil
	case r.Op == layout.Nop:
		return NopTarget, []any{mode, index, uint32(r.Length)}
	case r.Op == layout.Align, r.Op == layout.Trap:
		return AlignTarget, []any{mode, index, r.Op == layout.Trap, powerOf(r.Boundary), placeOf(r)}
	case r.Op == layout.IsNop:
		return IsNopTarget, []any{mode, []byte(r.Code)}
	case r.Op == layout.IACAStart, r.Op == layout.IACAEnd:
		return IACATarget, []any{mode, uint8(encoder.MarkUD2), []byte{1}, []byte{0x90}}
	}
	return BundleTarget, []any{mode, index, uint8(slices.Index(groupOps, r.Op)), powerOf(r.Boundary / 16), uint8(r.Length), placeOf(r)}
}

// DecodersSeed returns the arguments of FuzzDecoders for an encoding.
func DecodersSeed(mode oracle.Mode, code []byte) []any { return []any{code, modeIndex(mode)} }

// IsNopSeed returns the arguments of FuzzIsNop for an encoding, which may be cut short.
func IsNopSeed(mode oracle.Mode, code []byte) []any { return []any{modeIndex(mode), code} }

// ProgramSeed returns the arguments of FuzzProgram. Any data makes a program.
func ProgramSeed(mode oracle.Mode, style encoder.Style, data []byte) []any {
	return []any{modeIndex(mode), styleIndex(mode, style), data}
}

// ArgumentsSeed returns the arguments of FuzzArguments, which takes each as it is, right or wrong.
func ArgumentsSeed(mode oracle.Mode, name string, size, length int) []any {
	return []any{uint8(mode), []byte(name), uint8(size), uint8(length)}
}

// RequestSeed returns the arguments of encodertest.Fuzz for a valid request.
func RequestSeed(r layout.Request) []any {
	if r.Op == layout.Layout {
		return []any{modeIndex(r.Mode), uint8(0), uint32(0), uint8(0), append([]byte(layoutMagic), layoutData(r)...)}
	}
	return []any{modeIndex(r.Mode), uint8(r.Op), uint32(r.Length), powerOf(r.Boundary), append(placeOf(r), r.Code...)}
}

// Styles lists the styles that are right in a mode.
func Styles(mode oracle.Mode) []encoder.Style { return styles[mode] }

var modes = []oracle.Mode{oracle.Mode64, oracle.Mode32, oracle.Mode16}

var styles = func() map[oracle.Mode][]encoder.Style {
	all := map[oracle.Mode][]encoder.Style{}
	for _, mode := range modes {
		all[mode] = slices.DeleteFunc(encoder.Styles(), func(style encoder.Style) bool {
			_, err := encoder.New(encoder.Mode(mode), style)
			return err != nil
		})
	}
	return all
}()

func pick[T any](choices []T, n uint8) T { return choices[int(n)%len(choices)] }
func modeIndex(mode oracle.Mode) uint8   { return uint8(slices.Index(modes, mode)) }
func boundary(power uint8) int           { return 1 << (power % 13) }
func powerOf(boundary int) uint8         { return uint8(bits.Len(uint(boundary)|1) - 1) }

func styleIndex(mode oracle.Mode, style encoder.Style) uint8 {
	return uint8(max(0, slices.Index(styles[mode], style)))
}

func styled(mode, style uint8, r layout.Request) Case {
	c := fitted(pick(modes, mode), r)
	c.Style = pick(styles[c.Mode], style)
	return c
}

func fitted(mode oracle.Mode, requests ...layout.Request) Case {
	for i, r := range requests {
		r.Mode = mode
		requests[i] = gen.Fit(r)
	}
	return Case{Mode: mode, Requests: requests}
}
