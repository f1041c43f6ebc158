// Package builder lays out x86 code: it binds labels, gives each jump a form
// that reaches, and pads for alignment, bundles and Intel's jump conditional
// code (JCC) erratum. It depends on the standard library and [encoder] only.
//
// The caller encodes the instructions, and the builder places them:
//
//	b := builder.New(e, builder.Options{Base: 0x1000})
//	loop := b.NewLabel()
//	b.Align(16)
//	b.Bind(loop)
//	b.Op(0xff, 0xc9) // DEC ECX
//	b.JumpIf(builder.NotEqual, loop)
//	code, err := b.Build()
//
// Time and memory are linear in the items and bytes, however the jumps depend
// on each other, apart from sorting the items by section. A jump starts short
// and never shrinks once it has grown.
//
// # Far targets
//
// [Builder.BindAddress] puts a label outside the layout. Addresses wrap at the
// mode's width, so only in 64-bit mode can one be beyond the reach of a near
// branch. The branch then goes through a pointer that lies in its own bytes,
// and changes no register or flag that the plain form would keep.
//
// # Padding of its own
//
// For bundles and the JCC erratum the builder pads what is in the way up to the next
// boundary. No padding goes inside a locked group, or between STI or a load of SS and the
// next instruction: it goes before them. Padding that was asked for stays where
// it was asked for.
//
// # Errors
//
// No argument causes a panic. [Builder.Build] returns the first mistake, with
// the number of its item: each method that adds something is one, from 1.
package builder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
)

// MaxSize is the most bytes of a layout, and the largest boundary.
const MaxSize = 1 << 28

// ErrNoFit is wrapped by the errors about items that are valid, but that this
// style, address space or amount of freedom to pad has no room for.
var ErrNoFit = errors.New("does not fit")

// ErrOutOfRange is wrapped by the errors about a value that its field cannot
// hold: a pinned jump or a store that does not reach its label, or a difference
// of labels that is too large. No style or option would make room for it.
var ErrOutOfRange = errors.New("is out of range")

// JCCPadding is a way to keep each jump, call, return and fused compare and
// jump from crossing or ending on a multiple of [encoder.JCCBoundary].
type JCCPadding uint8

// The ways.
const (
	JCCOff  JCCPadding = iota // leave jumps where they fall
	JCCNops                   // put NOPs before them
	// JCCPrefixes lengthens earlier instructions with segment prefixes that change
	// nothing, up to five prefixes each, and uses NOPs for the rest. With bundles
	// it is JCCNops, since a sandbox's validator refuses such prefixes.
	JCCPrefixes
)

// Options hold for a whole layout.
type Options struct {
	// Base is the address of the first byte.
	Base uint64
	// Bundle, unless 0, is a power of two of at least 16. No instruction or
	// locked group crosses a multiple of it.
	Bundle int
	// JCC is how to work around the JCC erratum.
	JCC JCCPadding
}

// A Builder collects the items of one layout. Make one with [New]. It is for one goroutine.
type Builder struct {
	e         *encoder.Encoder
	options   Options
	items     []item
	bytes     []byte // of the items that have their own
	labels    []binding
	section   int  // the current one
	sectioned bool // whether Section was called
	locked    bool
	built     bool
	err       error
}

// New returns an empty layout, in the mode and style of e.
func New(e *encoder.Encoder, options Options) *Builder {
	b := new(Builder)
	b.Reset(e, options)
	return b
}

// Reset makes b like a new builder, and keeps its memory.
func (b *Builder) Reset(e *encoder.Encoder, options Options) {
	*b = Builder{e: e, options: options, items: b.items[:0], bytes: b.bytes[:0], labels: b.labels[:0]}
	switch bundle := options.Bundle; {
	case e == nil:
		b.err = errors.New("builder: the encoder is nil")
	case bundle != 0 && (bundle < 16 || !isBoundary(bundle)):
		b.err = fmt.Errorf("builder: bundle size %d is not a power of two from 16 to %d", bundle, MaxSize)
	case options.JCC > JCCPrefixes:
		b.err = fmt.Errorf("builder: unknown JCC padding %d", options.JCC)
	}
}

// Op adds one whole instruction, which must not depend on its address.
func (b *Builder) Op(code ...byte) {
	if !b.require(len(code) > 0 && len(code) <= maxInstructionLen, "an instruction has 1 to 15 bytes, not %d", len(code)) {
		return
	}
	traits := classify(code, b.e.Mode())
	if b.require(traits&relative == 0, "an instruction of %d bytes is a relative branch: use Jump, JumpIf or Call", len(code)) {
		b.addBytes(item{kind: opItem, traits: traits}, code)
	}
}

// Data adds bytes that are not code. They may cross a bundle boundary.
func (b *Builder) Data(data ...byte) { b.addBytes(item{kind: dataItem}, data) }

// Nop adds n bytes of padding.
func (b *Builder) Nop(n int) {
	if b.require(uint(n) <= MaxSize, "length %d is negative or above MaxSize", n) {
		b.add(item{kind: nopItem, size: n})
	}
}

// Patch adds n bytes of padding as one instruction, for a site that is patched
// while it runs. Above [encoder.Encoder.MaxNopLen] that is an [ErrNoFit].
func (b *Builder) Patch(n int) {
	switch {
	case !b.require(n > 0 && n <= maxInstructionLen, "an instruction has 1 to 15 bytes, not %d", n):
	case n > b.e.MaxNopLen():
		b.err = itemError(len(b.items), fmt.Errorf("a patch site of %d bytes %w: the longest instruction of style %s in %d-bit mode has %d",
			n, ErrNoFit, b.e.Style(), b.e.Mode(), b.e.MaxNopLen()))
	default:
		b.add(item{kind: patchItem, size: n})
	}
}

// Align adds the least NOPs up to a multiple of boundary, a power of two.
func (b *Builder) Align(boundary int) { b.AlignMax(boundary, MaxSize) }

// AlignMax is like [Builder.Align], but adds nothing where that takes more than limit bytes.
func (b *Builder) AlignMax(boundary, limit int) {
	if b.require(limit >= 0, "limit %d is negative", limit) {
		b.align(item{kind: nopItem, limit: limit}, boundary)
	}
}

// AlignOffset adds the least NOPs after which the address plus offset is a multiple of boundary.
func (b *Builder) AlignOffset(boundary, offset int) {
	b.align(item{kind: nopItem, limit: MaxSize, n: offset}, boundary)
}

// AlignFill is like [Builder.Align], with copies of one byte.
func (b *Builder) AlignFill(boundary int, fill byte) {
	b.align(item{kind: fillItem, limit: MaxSize, operand: fill}, boundary)
}

// AlignTrap is like [Builder.Align], with the bytes of [encoder.Encoder.AppendTrapAlign].
func (b *Builder) AlignTrap(boundary int) { b.align(item{kind: trapItem, limit: MaxSize}, boundary) }

// IACAStart adds the mark of [encoder.Encoder.AppendIACAStart], in one piece.
func (b *Builder) IACAStart() { b.mark(encoder.MarkStart) }

// IACAEnd adds the mark of [encoder.Encoder.AppendIACAEnd], in one piece.
func (b *Builder) IACAEnd() { b.mark(encoder.MarkEnd) }

// Lock starts a group inside which the builder adds nothing. Groups do not nest.
func (b *Builder) Lock() { b.setLocked(true, lockItem) }

// Unlock ends the group.
func (b *Builder) Unlock() { b.setLocked(false, unlockItem) }

// Section sends the items that follow to the end of section n. A layout starts
// in section 0. The sections follow each other in order of number, with no gap.
func (b *Builder) Section(n int) {
	if b.require(n >= 0, "section %d is negative", n) && b.require(!b.locked, "section %d starts inside a locked group", n) {
		b.section = n
		b.sectioned = true
		b.add(item{kind: sectionItem})
	}
}

// Build returns the code. More items may be added afterwards, for another Build.
func (b *Builder) Build() ([]byte, error) {
	b.built = false
	if b.err != nil {
		return nil, b.err
	}
	if b.locked {
		return nil, errors.New("builder: the last Lock has no Unlock")
	}
	b.joinSections()
	if err := b.findLabels(); err != nil {
		return nil, err
	}
	size, err := b.settle()
	if err != nil {
		return nil, err
	}
	if err := b.checkRanges(); err != nil {
		return nil, err
	}
	if b.options.JCC == JCCPrefixes && b.options.Bundle == 0 {
		b.padWithPrefixes()
	}
	b.built = true
	return b.write(size), nil
}

// joinSections puts the items in the order of their bytes.
func (b *Builder) joinSections() {
	if b.sectioned {
		slices.SortFunc(b.items, func(x, y item) int {
			return cmp.Or(cmp.Compare(x.section, y.section), cmp.Compare(x.number, y.number))
		})
	}
}

func (b *Builder) add(it item) {
	it.number = len(b.items)
	it.section = b.section
	b.items = append(b.items, it)
	b.built = false
}

func (b *Builder) addBytes(it item, code []byte) {
	if b.require(len(code) <= MaxSize-len(b.bytes), "%d more bytes pass MaxSize", len(code)) {
		it.n, it.size = len(b.bytes), len(code)
		b.bytes = append(b.bytes, code...)
		b.add(it)
	}
}

func (b *Builder) align(it item, boundary int) {
	if b.require(isBoundary(boundary), "boundary %d is not a power of two up to MaxSize", boundary) {
		it.boundary = boundary
		b.add(it)
	}
}

func (b *Builder) mark(kind encoder.MarkKind) {
	if b.err == nil && b.require(b.e.Mode() != encoder.Mode16, "there are no marks in %d-bit mode", int(b.e.Mode())) {
		b.addBytes(item{kind: markItem}, encoder.AppendMark(nil, encoder.MarkUD2, kind))
	}
}

func (b *Builder) setLocked(locked bool, k kind) {
	if b.err == nil && b.locked == locked {
		b.err = itemError(len(b.items), errors.New("calls of Lock and Unlock must take turns"))
	}
	b.locked = locked
	b.add(item{kind: k})
}

// require keeps the first mistake, and reports whether there has been none.
func (b *Builder) require(ok bool, format string, n int) bool {
	if !ok && b.err == nil {
		b.err = itemError(len(b.items), fmt.Errorf(format, n))
	}
	return b.err == nil
}

func itemError(i int, err error) error { return fmt.Errorf("builder: item %d: %w", i+1, err) }

func isBoundary(n int) bool { return n > 0 && n <= MaxSize && n&(n-1) == 0 }
