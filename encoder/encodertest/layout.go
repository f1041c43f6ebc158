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
	N        int // a label, a length, a limit, an offset or a fill byte
	Boundary int // a power of two
	Code     []byte
}

// A Kind is a kind of item, named as in a finding's request.
type Kind string

// The kinds. Each label that is used is bound once.
const (
	Op          Kind = "op"           // the one instruction Code, which does not depend on its address
	Data        Kind = "data"         // Code, which is no instruction
	Label       Kind = "label"        // label N is here
	Jmp         Kind = "jmp"          // a jump to label N, in any encoding that reaches it
	Jne         Kind = "jne"          // the same, if not equal
	Call        Kind = "call"         // a call of label N
	Addr        Kind = "addr"         // the address of label N into RAX by a RIP-relative LEA, or into EAX or AX by a MOV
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
)

func (e *Encoder) layOut(r layout.Request) layout.Reply {
	var items []Item
	for _, it := range r.Items {
		item := Item{Kind: Kind(it.Kind.String()), N: it.N, Boundary: it.Boundary}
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
	unknown := slices.Clone(e.Items)
	for _, kind := range layout.Kinds {
		unknown = slices.DeleteFunc(unknown, func(k Kind) bool { return string(k) == kind.String() })
	}
	if len(unknown) > 0 {
		return fmt.Errorf("there is no item %q", unknown[0])
	}
	return nil
}
