// Package layout holds what a subject is asked and what it replies, and their one
// text form, the target protocol that docs/protocol.md describes.
package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// Op is an operation of a subject.
type Op uint8

// The operations, with the fields of Request that each uses.
const (
	Nop       Op = iota // Length
	Align               // Boundary, Pos
	Trap                // Boundary, Pos
	Bundle              // Boundary, Pos, Length
	BundleEnd           // Boundary, Pos, Length
	IACAStart
	IACAEnd
	IsNop  // Code
	JCC    // Pos, Length
	Layout // Pos, Items
	Decode // Code. It is the one operation of a decoder, and goes before the panel and not the rules.
)

// OpNames holds the name of each Op.
var OpNames = []string{"nop", "align", "trap", "bundle", "bundle-end", "iaca-start", "iaca-end", "isnop", "jcc", "layout", "decode"}

func (op Op) String() string { return OpNames[op] }

// ExistsIn reports whether the operation has a meaning in a mode. No analyser reads marks in 16-bit code.
func (op Op) ExistsIn(mode oracle.Mode) bool {
	return mode != oracle.Mode16 || op != IACAStart && op != IACAEnd
}

// Context is what surrounds a request in an assembler's source.
type Context uint8

// The contexts.
const (
	Plain     Context = iota // after an instruction
	AfterData                // after a data directive
	MixedMode                // in a file that changes to another mode later
	Bundled                  // under a directive that no instruction crosses a multiple of BundledSize
)

// BundledSize is the size of a bundle in the Bundled context. There a Nop request starts at Pos too.
const BundledSize = 32

// ContextNames holds the name of each Context.
var ContextNames = []string{"plain", "after-data", "mixed-mode", "bundled"}

func (c Context) String() string { return ContextNames[c] }

// MaxLength is the most padding that a request may ask for, and the largest boundary.
const MaxLength = 1 << 20

// A Request is one question for an encoder. Fields that its Op does not use are zero.
type Request struct {
	Op       Op
	Mode     oracle.Mode
	Context  Context
	Length   int    // of the padding for Nop; else of the code that follows it
	Boundary int    // or the size of a bundle: a power of two
	Pos      uint64 // the address of the first byte of the padding
	Code     string // raw bytes
	Items    []Item // which nobody changes once the request is made
}

// String returns the request as the protocol has it. That leaves out its context.
func (r Request) String() string { return string(AppendRequest(nil, r)) }

// A Key stands for a request in a map: equal requests have equal keys.
type Key struct {
	op       Op
	mode     oracle.Mode
	context  Context
	length   int
	boundary int
	pos      uint64
	code     string
}

// Key returns the key of the request.
func (r Request) Key() Key {
	key := Key{r.Op, r.Mode, r.Context, r.Length, r.Boundary, r.Pos, r.Code}
	if r.Op == Layout {
		key.code = r.ItemsText()
	}
	return key
}

// Equal reports whether two requests ask the same.
func (r Request) Equal(other Request) bool { return r.Key() == other.Key() }

// ItemsText returns the items of a layout as the protocol has them.
func (r *Request) ItemsText() string {
	return string(appendItems(make([]byte, 0, 12*len(r.Items)), r.Items))
}

// NewLayout returns the request for some items, which must be valid: see CheckItems. It keeps the slice.
func NewLayout(mode oracle.Mode, base uint64, items []Item) Request {
	return Request{Op: Layout, Mode: mode, Pos: base, Items: items}
}

// Pads reports whether the operation gives one padding that execution passes through.
func (op Op) Pads() bool {
	return op == Nop || op == Align || op == Bundle || op == BundleEnd || op == JCC
}

// ShowsStyle reports whether the reply comes straight from an encoder's table of NOPs.
func (r *Request) ShowsStyle() bool { return (r.Op == Nop || r.Op == Align) && r.Context == Plain }

// MaxDecoding is the most bytes that a Decode request has.
const MaxDecoding = len(oracle.Input{}.Bytes)

// NewDecode returns the request to decode the first instruction of code.
func NewDecode(mode oracle.Mode, code []byte) Request {
	return Request{Op: Decode, Mode: mode, Code: string(code[:min(len(code), MaxDecoding)])}
}

// ParseRequestIn reads a request, and the name of its context, which may be empty for Plain.
func ParseRequestIn(text, context string) (Request, error) {
	r, err := ParseRequest(text)
	if i := slices.Index(ContextNames, context); i >= 0 {
		r.Context = Context(i)
	} else if context != "" && err == nil {
		err = fmt.Errorf("unknown context %.40q: want one of %s", context, strings.Join(ContextNames, ", "))
	}
	return r, err
}
