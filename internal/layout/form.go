package layout

import (
	"bytes"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Form is one way to read the bytes at an offset as an item. It says what they hold; the rules say whether that is right.
type Form struct {
	End int

	// Holds is where a branch goes, or the address or the difference that the bytes stand for.
	Holds     uint64
	Overflows bool // the number in the bytes has over 64 bits, and Holds is only its low part

	Range      Range  // of a branch
	Unprefixed []byte // if its first instruction has gained prefixes: that instruction without them

	// A far branch may hold its target as data between its instructions.
	DataAt, DataEnd int

	pooled stretch // or it may go through a pointer or a veneer that lies elsewhere
}

// A Range is how far the form of a branch can reach.
type Range uint8

// The ranges.
const (
	Short Range = iota // a byte of displacement
	Near               // a word of displacement
	Far                // a whole address
)

// A Reader is what the Forms function of a Kind reads from, and gives its forms to.
type Reader struct {
	*Image
	forms []Form
}

// Offer adds a form. The matcher tries them in the order in which they are offered.
func (r *Reader) Offer(form Form) { r.forms = append(r.forms, form) }

// Has reports whether some bytes stand at an offset.
func (r *Reader) Has(at int, code string) bool {
	return at+len(code) <= len(r.Code) && string(r.Code[at:at+len(code)]) == code
}

// Number reads so many bytes at an offset, little-endian. They must be there.
func (r *Reader) Number(at, size int) (n uint64) {
	for i, b := range r.Code[at : at+size] {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (image *Image) decode(at int) model.Inst { return model.Decode(image.Code[at:], image.Mode) }

// prefixesAt returns the prefixes at an offset, even far more than an instruction may have.
func (r *Reader) prefixesAt(at int) []byte {
	code := r.Code[at:min(at+4*oracle.MaxLength, len(r.Code))]
	return code[:CountPrefixes(code, r.Mode)]
}

// instruction recognises the bytes of head and then an operand of some size. It lets any
// added prefixes pass, harmless or not, so that the rules can say what they change.
func (r *Reader) instruction(at int, head string, operandSize int) (Form, bool) {
	found, wanted := r.prefixesAt(at), head[:CountPrefixes(head, r.Mode)]
	opcode := head[len(wanted):]
	form := Form{End: at + len(found) + len(opcode) + operandSize}
	if form.End > len(r.Code) || !r.Has(at+len(found), opcode) {
		return Form{}, false
	}
	if string(found) == wanted {
		return form, true
	}
	for i := range len(wanted) {
		if bytes.Count(found, []byte{wanted[i]}) < strings.Count(wanted, wanted[i:i+1]) {
			return Form{}, false
		}
	}
	form.Unprefixed = append([]byte(head), r.Code[form.End-operandSize:form.End]...)
	return form, true
}

// afterPadding returns where execution goes from a NOP, a filler or a forward jump at an offset, or -1 if anything else is there.
func (image *Image) afterPadding(at int) int {
	inst := image.decode(at)
	next := at + int(inst.Length)
	distance, jumps := JumpDistance(&inst)
	switch {
	case jumps && distance >= 0 && next+distance <= len(image.Code):
		return next + distance
	case inst.Class.Pads():
		return next
	}
	return -1
}

// afterFill is like afterPadding, but also steps over a byte that the item fills with.
func (image *Image) afterFill(it *Item, at int) int {
	if at < len(image.Code) && it.Kind.FillsWith != nil && it.Kind.FillsWith(it, image.Code[at]) {
		return at + 1
	}
	return image.afterPadding(at)
}

// role is that of the item's span. Assemblers treat a fill byte of 0x90 as permission to use any NOPs.
func (it *Item) role() Role {
	if it.Kind.Pads() && it.Kind.Role == Data && it.N == 0x90 {
		return Padding
	}
	return it.Kind.Role
}

// IsPrefix reports whether a byte is a legacy prefix, or in 64-bit mode a REX.
func IsPrefix(b byte, mode oracle.Mode) bool {
	return b&0xe7 == 0x26 || b&0xfc == 0x64 || b == 0xf0 || b&0xfe == 0xf2 || mode == oracle.Mode64 && b&0xf0 == 0x40
}

// CountPrefixes counts those that code begins with, however many.
func CountPrefixes[T string | []byte](code T, mode oracle.Mode) (n int) {
	for n < len(code) && IsPrefix(code[n], mode) {
		n++
	}
	return n
}

// JumpDistance tells how far beyond its end a direct jump goes, if it keeps the whole instruction pointer.
func JumpDistance(jump *model.Inst) (distance int, ok bool) {
	ok = jump.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps
	if jump.Mode == oracle.Mode16 && jump.Length-jump.ImmAt == 2 {
		return int(uint16(jump.Disp)), ok // IP wraps, so a rel16 reaches the whole segment.
	}
	return int(jump.Disp), ok
}

func signExtend(value uint64, bits int) uint64 {
	return uint64(int64(value<<(64-bits)) >> (64 - bits))
}

func lowBits(value uint64, bits int) uint64 { return value & (1<<bits - 1) }
