package builder

import (
	"fmt"
	"math/bits"
)

// Pointer adds a label's address as data, in the mode's width.
func (b *Builder) Pointer(to Label) {
	if b.err == nil {
		b.refer(item{kind: pointerItem, size: int(b.e.Mode()) / 8}, to)
	}
}

// Delta adds the address of label less that of from, as little-endian data of 1, 2, 4 or
// 8 bytes. A difference that fits neither signed nor unsigned is an [ErrOutOfRange].
func (b *Builder) Delta(size int, label, from Label) {
	if b.require(size <= 8 && isBoundary(size), "a difference has 1, 2, 4 or 8 bytes, not %d", size) {
		b.subtract(item{kind: deltaItem, size: size}, label, from)
	}
}

// ULEB128 adds the address of label less that of from, as unsigned LEB128. A
// negative difference is an [ErrOutOfRange]. The number may be longer than it need
// be, if its own length bears on its value or on a long chain of other such numbers.
func (b *Builder) ULEB128(label, from Label) { b.subtract(item{kind: ulebItem}, label, from) }

// SLEB128 is like [Builder.ULEB128], for a signed number.
func (b *Builder) SLEB128(label, from Label) { b.subtract(item{kind: slebItem}, label, from) }

func (b *Builder) subtract(it item, label, from Label) {
	if b.knows(from) {
		it.less = from
		b.refer(it, label)
	}
}

func (b *Builder) difference(it *item) int64 { return int64(b.target(it.label) - b.target(it.less)) }

// holds reports whether an item that has been placed can hold its difference.
func (b *Builder) holds(it *item) bool {
	value := b.difference(it)
	switch it.kind {
	case deltaItem:
		width := 8 * it.size
		return value>>width == 0 || value>>(width-1) == -1
	case ulebItem:
		return value >= 0 || b.target(it.label) > b.target(it.less) // which is 2^63 or more
	}
	return true
}

func (b *Builder) differenceError(it *item) error {
	return fmt.Errorf("label %d less label %d, which is %d, %w", it.label, it.less, b.difference(it), ErrOutOfRange)
}

// lebLen returns the least length of a LEB128 item, where its labels now stand.
func (b *Builder) lebLen(it *item) int {
	value := b.difference(it)
	width := bits.Len64(uint64(value))
	if it.kind == slebItem {
		width = bits.Len64(uint64(value^value>>63)) + 1
	}
	return max(1, (width+6)/7)
}

// longestLEB returns a length that holds the item wherever its labels stand.
func (b *Builder) longestLEB(it *item) int {
	if b.binding(it.label).outside || b.binding(it.less).outside {
		return 10
	}
	return 5 // for up to MaxSize
}

func (b *Builder) appendValue(code []byte, it *item) []byte {
	switch it.kind {
	case pointerItem:
		return appendInteger(code, b.target(it.label), it.size)
	case deltaItem:
		return appendInteger(code, uint64(b.difference(it)), it.size)
	case ulebItem:
		return appendLEB(code, uint64(b.difference(it)), it.size)
	}
	return appendLEB(code, b.difference(it), it.size)
}

func appendInteger(code []byte, value uint64, size int) []byte {
	for i := range size {
		code = append(code, byte(value>>(8*i)))
	}
	return code
}

func appendLEB[T int64 | uint64](code []byte, value T, size int) []byte {
	for range size - 1 {
		code = append(code, byte(value)|0x80)
		value >>= 7
	}
	return append(code, byte(value)&0x7f)
}
