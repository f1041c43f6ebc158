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
	Layout // Pos, and in Code the text of its items: see NewLayout and Items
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
}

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
