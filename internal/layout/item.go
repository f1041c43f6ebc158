package layout

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An Item is one line of a layout. Fields that its Kind does not use are zero.
type Item struct {
	Kind     Kind
	N        int    // a label, a length, a limit, an offset or a fill byte
	Boundary int    // a power of two
	Code     string // raw bytes
}

// A Kind is a kind of item.
type Kind uint8

// The kinds, with the fields of Item that each uses.
const (
	OpItem          Kind = iota // Code: one instruction, which does not depend on its address
	DataItem                    // Code
	LabelItem                   // N
	JmpItem                     // N
	JneItem                     // N
	CallItem                    // N
	AddrItem                    // N: the label's address into RAX, EAX or AX
	NopItem                     // N bytes of padding
	PatchItem                   // one NOP of N bytes
	AlignItem                   // Boundary
	AlignMaxItem                // Boundary, unless that takes more than N bytes
	AlignOffsetItem             // Boundary, for the address plus N
	LockItem                    // nothing may be added from here
	UnlockItem                  // to here
	TrapItem                    // Boundary, with bytes that trap
	AlignFillItem               // Boundary, with the byte N
	IACAStartItem
	IACAEndItem
	BundlesItem // Boundary: no instruction or locked group of the layout crosses a multiple of it
	JCCItem     // no jump of the layout crosses or ends on a multiple of JCCWindow
)

// MaxItems is the most items of a layout, and one more than the highest label.
const MaxItems = 1 << 16

// kinds has the name of each Kind, and a letter for each field after it: H is Code, B is Boundary and N is N, up to most.
var kinds = [...]struct {
	name, fields string
	most         int
}{
	OpItem: {"op", "H", 0}, DataItem: {"data", "H", 0}, LabelItem: {"label", "N", MaxItems - 1},
	JmpItem: {"jmp", "N", MaxItems - 1}, JneItem: {"jne", "N", MaxItems - 1}, CallItem: {"call", "N", MaxItems - 1}, AddrItem: {"addr", "N", MaxItems - 1},
	NopItem: {"nop", "N", MaxLength}, PatchItem: {"patch", "N", oracle.MaxLength},
	AlignItem: {"align", "B", 0}, AlignMaxItem: {"align-max", "BN", MaxLength}, AlignOffsetItem: {"align-offset", "BN", MaxLength},
	LockItem: {"lock", "", 0}, UnlockItem: {"unlock", "", 0},
	TrapItem: {"trap", "B", 0}, AlignFillItem: {"align-fill", "BN", 0xff},
	IACAStartItem: {"iaca-start", "", 0}, IACAEndItem: {"iaca-end", "", 0},
	BundlesItem: {"bundles", "B", 0}, JCCItem: {"jcc", "", 0},
}

// Kinds is the number of kinds.
const Kinds = Kind(len(kinds))

func (k Kind) String() string { return kinds[k].name }

// Branches reports whether the item is a jump or call.
func (k Kind) Branches() bool { return k == JmpItem || k == JneItem || k == CallItem }

// UsesLabel reports whether the item refers to a label.
func (k Kind) UsesLabel() bool { return k.Branches() || k == AddrItem }

// Pads reports whether the item asks for padding of any sort.
func (k Kind) Pads() bool {
	return k >= NopItem && k <= AlignOffsetItem || k == TrapItem || k == AlignFillItem
}

// BlendsIn reports whether the item's padding cannot be told from an assembler's own beside it. A patch site can: it is one instruction.
func (k Kind) BlendsIn() bool { return k.Pads() && k != PatchItem }

// PaddingAt is the right length of an item that Pads, at an address.
func (it Item) PaddingAt(address uint64) int {
	if it.Kind == AlignOffsetItem {
		address += uint64(it.N)
	}
	switch n := int(-address & uint64(it.Boundary-1)); {
	case it.Boundary == 0:
		return it.N
	case it.Kind == AlignMaxItem && n > it.N:
		return 0
	default:
		return n
	}
}

// MostBytes bounds the length of the item's own bytes, in the usual encodings.
func (it Item) MostBytes() int {
	switch {
	case it.Kind.Pads():
		return max(it.Boundary-1, it.PaddingAt(0))
	case it.Kind.Branches():
		return 6
	case it.Kind == AddrItem:
		return 7
	case it.Kind == IACAStartItem, it.Kind == IACAEndItem:
		return 10
	}
	return len(it.Code)
}

func (it Item) String() string { return string(it.append(nil)) }

func (it Item) append(dst []byte) []byte {
	dst = append(dst, it.Kind.String()...)
	for _, field := range kinds[it.Kind].fields {
		switch dst = append(dst, ':'); field {
		case 'H':
			dst = hex.AppendEncode(dst, []byte(it.Code))
		case 'B':
			dst = strconv.AppendInt(dst, int64(it.Boundary), 10)
		default:
			dst = strconv.AppendInt(dst, int64(it.N), 10)
		}
	}
	return dst
}

// Settings returns what the items bundles and jcc ask of a valid layout: the size of its bundles or 0, and padding for the JCC erratum.
func Settings(items []Item) (bundle int, jcc bool) {
	for _, it := range items[:min(2, len(items))] {
		if it.Kind == BundlesItem {
			bundle = it.Boundary
		}
		jcc = jcc || it.Kind == JCCItem
	}
	return bundle, jcc
}

// NewLayout returns the request for some items, which must be valid: see CheckItems.
func NewLayout(mode oracle.Mode, base uint64, items []Item) Request {
	text := make([]byte, 0, 10*len(items))
	for i, it := range items {
		if i > 0 {
			text = append(text, ' ')
		}
		text = it.append(text)
	}
	return Request{Op: Layout, Mode: mode, Pos: base, Code: string(text)}
}

// Items returns the items of a layout, or nil for another operation.
func (r *Request) Items() []Item { return r.AppendItems(nil) }

// AppendItems is Items in the caller's memory.
func (r *Request) AppendItems(dst []Item) []Item {
	if r.Op != Layout {
		return dst
	}
	dst, _ = parseItems(dst, r.Code)
	return dst
}

// Kinds reports which kinds of item a layout has.
func (r *Request) Kinds() (has [Kinds]bool) {
	for word := range strings.SplitSeq(r.Code, " ") {
		if kind, _, _ := cutKind(word); r.Op == Layout && kind < Kinds {
			has[kind] = true
		}
	}
	return has
}

func parseItems(items []Item, text string) ([]Item, error) {
	first := len(items)
	items = slices.Grow(items, min(strings.Count(text, " ")+1, MaxItems))
	var codes strings.Builder // one allocation for all
	codes.Grow(len(text) / 2)
	for word, rest := cutField(text); word != ""; word, rest = cutField(rest) {
		it, err := parseItem(word, &codes)
		if len(items)-first == MaxItems {
			err = fmt.Errorf("a layout has at most %d items", MaxItems)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d, %.40q: %w", len(items)-first+1, word, err)
		}
		items = append(items, it)
	}
	return items, nil
}

// cutKind returns Kinds for a name that is none.
func cutKind(word string) (kind Kind, fields string, more bool) {
	name, fields, more := strings.Cut(word, ":")
	for kind < Kinds && (len(name) != len(kinds[kind].name) || !strings.EqualFold(name, kinds[kind].name)) {
		kind++
	}
	return kind, fields, more
}

func parseItem(word string, codes *strings.Builder) (it Item, err error) {
	k, rest, more := cutKind(word)
	if it.Kind = k; k == Kinds {
		return it, fmt.Errorf("%w: there is no such item", ErrUnknownOp)
	}
	kind := &kinds[k]
	for _, field := range kind.fields {
		if field == 'H' { // the only field of its item
			var short [oracle.MaxLength]byte
			code, err := hex.AppendDecode(short[:0], []byte(rest))
			if err != nil || len(code) == 0 {
				return it, errors.New("want pairs of hex digits after the colon")
			}
			codes.Write(code)
			it.Code = codes.String()[codes.Len()-len(code):]
			return it, nil
		}
		var value string
		value, rest, more = strings.Cut(rest, ":")
		n, err := strconv.ParseUint(value, 10, 31)
		switch {
		case field == 'B' && (err != nil || n == 0 || n&(n-1) != 0 || n > MaxLength):
			return it, fmt.Errorf("want a power of two up to %d for the boundary", MaxLength)
		case field == 'B':
			it.Boundary = int(n)
		case err != nil || n > uint64(kind.most) || n == 0 && it.Kind == PatchItem:
			return it, fmt.Errorf("want a decimal number up to %d, and for patch above 0", kind.most)
		default:
			it.N = int(n)
		}
	}
	if more {
		return it, fmt.Errorf("%s takes %d fields", kind.name, len(kind.fields))
	}
	return it, nil
}

// CheckItems says why a right assembler could not lay out some items, or returns nil.
func CheckItems(mode oracle.Mode, base uint64, items []Item) error {
	bound := map[int]bool{}
	for _, it := range items {
		if it.Kind == LabelItem && bound[it.N] {
			return fmt.Errorf("label %d is bound twice", it.N)
		} else if it.Kind == LabelItem {
			bound[it.N] = true
		}
	}
	var size, group, bundle int // at most, of the code so far and of the open locked group
	locked := false
	for i, it := range items {
		var why string
		if size, group = size+it.MostBytes(), group+it.MostBytes(); !locked {
			group = it.MostBytes()
		}
		switch {
		case it.Kind.UsesLabel() && !bound[it.N]:
			why = "its label is not bound"
		case it.Kind == OpItem:
			why = flawOfOp([]byte(it.Code), mode)
		case it.Kind == LockItem, it.Kind == UnlockItem:
			if locked = !locked; locked != (it.Kind == LockItem) {
				why = "lock and unlock must take turns"
			}
		case it.Kind == BundlesItem, it.Kind == JCCItem:
			if bundle = max(bundle, it.Boundary); i > 0 && (i > 1 || items[0].Kind < BundlesItem || items[0].Kind == it.Kind) {
				why = "bundles and jcc come first, once each"
			} else if it.Kind == BundlesItem && it.Boundary < 16 {
				why = "a bundle has at least 16 bytes"
			}
		case (it.Kind == IACAStartItem || it.Kind == IACAEndItem) && mode == oracle.Mode16:
			why = "there are no marks in 16-bit mode"
		}
		if why == "" && locked && bundle != 0 && group > bundle {
			why = "its locked group may not fit in a bundle"
		}
		if why != "" {
			return fmt.Errorf("item %d, %.40q: %s", i+1, it, why)
		}
	}
	switch last := uint64(1)<<mode - 1; {
	case len(items) == 0:
		return UsageError(Layout)
	case locked:
		return errors.New("the last lock has no unlock")
	case size > MaxLength:
		return fmt.Errorf("the code may have over %d bytes", MaxLength)
	case base > last || uint64(size) > last-base:
		return fmt.Errorf("the code may pass the end of the %d-bit address space", mode)
	}
	return nil
}

func flawOfOp(code []byte, mode oracle.Mode) string {
	inst := model.Decode(code, mode)
	switch {
	case int(inst.Length) != len(code):
		return fmt.Sprintf("it is not one instruction in %d-bit mode: use data for other bytes", mode)
	case slices.Contains([]model.Flow{model.Jump, model.Branch, model.Call}, inst.Flow()):
		return "it depends on its address: use jmp, jne or call"
	}
	return ""
}
