package layout

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// An Item is one line of a layout. Fields that its Kind does not use are zero.
type Item struct {
	Kind     *Kind
	N        int    // a label, a length, a limit, an offset, a fill byte or a section
	Minus    int    // the label that a difference subtracts from label N
	Boundary int    // a power of two
	Width    int    // of a delta, in bytes
	Value    uint64 // an address or an immediate
	Code     string // raw bytes
}

// PaddingAt is the right length, at an address, of an item that pads.
func (it *Item) PaddingAt(address uint64) int { return it.Kind.Padding(it, address) }

// Sizes gives the least bytes of the item at any address, the most in the usual encodings, and the most in any right form.
func (it *Item) Sizes(mode oracle.Mode) (least, usual, most int) {
	switch {
	case it.Kind.Size != nil:
		return it.Kind.Size(it, mode)
	case it.Kind.Pads() && it.Boundary != 0:
		return 0, it.Boundary - 1, it.Boundary - 1
	case it.Kind.Pads():
		return it.N, it.N, it.N
	}
	return len(it.Code), len(it.Code), len(it.Code)
}

// MostBytes bounds the length of the item in the usual encodings of any mode. The limits of a layout are counted in it.
func (it *Item) MostBytes() int {
	_, usual, _ := it.Sizes(oracle.Mode64)
	return usual
}

func (it Item) String() string { return string(it.appendText(nil)) }

func (it *Item) appendText(dst []byte) []byte {
	dst = append(dst, it.Kind.Name...)
	for _, field := range it.Kind.Fields {
		dst = append(dst, ':')
		if field.Holds == TextField {
			dst = append(dst, it.Code...)
		} else if field.IsCode() {
			dst = hex.AppendEncode(dst, []byte(it.Code))
		} else {
			dst = strconv.AppendUint(dst, field.Get(it), 10)
		}
	}
	return dst
}

// KindNamed returns the kind with a name in any letter case, or nil.
func KindNamed(name string) *Kind {
	for _, kinds := range [...][]*Kind{Kinds, LinkKinds} {
		for _, kind := range kinds {
			if len(name) == len(kind.Name) && strings.EqualFold(name, kind.Name) {
				return kind
			}
		}
	}
	return nil
}

// ParseItems reads items with spaces between them. It checks each field, but not how the items fit together: see CheckItems.
func ParseItems(text string) ([]Item, error) {
	items := make([]Item, 0, min(strings.Count(text, " ")+1, MaxItems))
	for word, rest := cutField(text); word != ""; word, rest = cutField(rest) {
		it, err := parseItem(word)
		if len(items) == MaxItems {
			err = fmt.Errorf("a layout has at most %d items", MaxItems)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d, %.40q: %w", len(items)+1, word, err)
		}
		items = append(items, it)
	}
	return slices.Clip(items), nil
}

func parseItem(word string) (Item, error) {
	name, rest, more := strings.Cut(word, ":")
	it := Item{Kind: KindNamed(name)}
	if it.Kind == nil {
		return it, fmt.Errorf("%w: there is no such item", ErrUnknownOp)
	}
	for _, field := range it.Kind.Fields {
		if field.Holds == TextField {
			it.Code = strings.ToLower(rest)
			return it, nil
		}
		var text string
		text, rest, more = strings.Cut(rest, ":")
		if err := field.parse(&it, text); err != nil {
			return it, err
		}
	}
	if more {
		return it, fmt.Errorf("%s takes %d fields", it.Kind, len(it.Kind.Fields))
	}
	return it, nil
}

func (f Field) parse(it *Item, text string) error {
	if f.IsCode() {
		var short [oracle.MaxLength]byte
		code, err := hex.AppendDecode(short[:0], []byte(text))
		if err != nil || len(code) == 0 {
			return errors.New("want pairs of hex digits after the colon")
		}
		it.Code = string(code)
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	switch {
	case err == nil && f.Takes(n):
		f.Set(it, n)
		return nil
	case f.IsPowerOfTwo():
		return fmt.Errorf("want a power of two from %d up to %d", f.Least, f.Most)
	}
	return fmt.Errorf("want a decimal number from %d up to %d", f.Least, f.Most)
}
