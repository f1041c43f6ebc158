package encodertest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// An Item is one line of a layout. Fields that its Kind does not use are zero.
type Item struct {
	Kind     Kind
	N        int // a label, a length, a limit, an offset, a fill byte or a section
	Boundary int // a power of two
	Code     []byte
	Minus    int    // the label that a difference subtracts from label N
	Width    int    // of a Delta, in bytes
	Value    uint64 // the address of an Extern, or what a Store stores
}

// A Kind is a kind of item, named as in a finding's request.
type Kind string

// The kinds. Each label that is used is bound once, by a Label or an Extern, before or after its uses.
const (
	Op          Kind = "op"           // the one instruction Code, which does not depend on its address
	Data        Kind = "data"         // Code, which is no instruction
	Label       Kind = "label"        // label N is here
	Jmp         Kind = "jmp"          // a jump to label N, in any encoding that reaches it
	Jne         Kind = "jne"          // the same, if not equal
	Call        Kind = "call"         // a call of label N
	Addr        Kind = "addr"         // the address of label N into RAX, EAX or AX, by one MOV or LEA
	Nop         Kind = "nop"          // N bytes of padding
	Patch       Kind = "patch"        // one NOP instruction of N bytes
	Align       Kind = "align"        // the least padding up to a multiple of Boundary
	AlignMax    Kind = "align-max"    // the same, but nothing if that takes more than N bytes
	AlignOffset Kind = "align-offset" // the least padding after which the address plus N is a multiple of Boundary
	AlignFill   Kind = "align-fill"   // like Align, with copies of the byte N
	Trap        Kind = "trap"         // like Align, with bytes that trap wherever they are entered
	Lock        Kind = "lock"         // nothing may be added from here
	Unlock      Kind = "unlock"       // to here
	IACAStart   Kind = "iaca-start"   // the mark, in any form
	IACAEnd     Kind = "iaca-end"     // the mark, in any form
	Bundles     Kind = "bundles"      // comes first: no instruction or locked group may cross a multiple of Boundary
	JCC         Kind = "jcc"          // comes first: this layout is held to the rule of Encoder.PadsJumps

	Loop     Kind = "loop"      // LOOP to label N, with the mode's own counter
	Jcxz     Kind = "jcxz"      // JCXZ, JECXZ or JRCXZ to label N, by the mode
	JmpShort Kind = "jmp-short" // like Jmp, but only with a displacement of one byte
	JmpNear  Kind = "jmp-near"  // like Jmp, but only with a displacement of four bytes, or two in 16-bit mode
	JneShort Kind = "jne-short" // like Jne, in the form of JmpShort
	JneNear  Kind = "jne-near"  // like Jne, in the form of JmpNear
	Extern   Kind = "extern"    // label N is at the address Value, outside the layout
	Store    Kind = "store"     // a MOV of the 32-bit Value to label N, RIP-relative in 64-bit mode
	Pointer  Kind = "pointer"   // data: the address of label N, in the mode's width
	Delta    Kind = "delta"     // data: label N less label Minus, in Width bytes
	ULEB     Kind = "uleb"      // data: the same in unsigned LEB128, of any length that holds it
	SLEB     Kind = "sleb"      // data: the same in signed LEB128
	Section  Kind = "section"   // what follows goes at the end of section N, from 0 to 15
)

// Conditions returns the kinds of conditional jump to label N, among them [Jne].
// The index of each is the low four bits of its opcode: "jo" is first, and "jg" last.
func Conditions() []Kind {
	var kinds []Kind
	for _, kind := range layout.Conditions {
		kinds = append(kinds, Kind(kind.Name))
	}
	return kinds
}

func (e *Encoder) layOut(r layout.Request) layout.Reply {
	items := make([]Item, 0, len(r.Items))
	for _, it := range r.Items {
		item := Item{Kind: Kind(it.Kind.String()), N: it.N, Boundary: it.Boundary, Minus: it.Minus, Width: it.Width, Value: it.Value}
		if it.Code != "" {
			item.Code = slices.Clip([]byte(it.Code))
		}
		items = append(items, item)
	}
	code, err := e.Layout(int(r.Mode), r.Pos, items)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return layout.Reply{Status: layout.Skip}
	case err != nil:
		return layout.Reply{Status: layout.Error, Text: err.Error()}
	}
	return layout.Reply{Code: code}
}

func (e *Encoder) lacks(it layout.Item) bool {
	return !slices.Contains(e.Items, Kind(it.Kind.String())) || it.Boundary > cmp.Or(e.MaxBoundary, layout.MaxLength) ||
		it.Kind == layout.NopItem && !e.inRange(layout.Request{Op: layout.Nop, Length: it.N}) ||
		it.Kind.Pads() && it.MostBytes() > max(e.MaxNopLength, defaultMaxNopLength)
}

func (e *Encoder) validateItems() error {
	if (e.Layout == nil) != (len(e.Items) == 0) {
		return errors.New("set both Layout and its Items, or neither")
	}
	for _, kind := range e.Items {
		if !slices.ContainsFunc(layout.Kinds, func(k *layout.Kind) bool { return k.Name == string(kind) }) {
			return fmt.Errorf("there is no item %q", kind)
		}
	}
	return nil
}
