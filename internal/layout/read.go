package layout

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// read recognises one item at an offset, and fills in its part. It returns its end, or -1.
func (m *matcher) read(part *Part, at int) int {
	forms := []string{part.Code}
	switch kind := part.Kind; {
	case kind == OpItem:
		return m.readInstruction(part, at, part.Code, 0)
	case kind.UsesLabel():
		return m.readReference(part, at)
	case kind.Pads():
		return m.readPadding(&part.Item, at)
	case kind == IACAStartItem, kind == IACAEndItem:
		forms = MarkForms(kind == IACAStartItem)
		slices.Reverse(forms) // the plain form begins the UD2 form of an end mark
	}
	for _, form := range forms {
		if end := at + len(form); end <= len(m.Code) && string(m.Code[at:end]) == form {
			return end
		}
	}
	return -1
}

// role is that of the item's span.
func (it *Item) role() Role {
	switch {
	case it.Kind == OpItem, it.Kind.UsesLabel():
		return Instruction
	case it.Kind == TrapItem:
		return TrapFill
	case !it.Kind.Pads(), it.Kind == AlignFillItem && it.N != 0x90: // assemblers take a fill of 90 for leave to use any NOPs
		return Data
	}
	return Padding
}

// rightEnd is where padding that starts at an offset must end.
func (m *matcher) rightEnd(it *Item, at int) int { return at + it.PaddingAt(m.Address+uint64(at)) }

func (m *matcher) readPadding(it *Item, at int) int {
	end := m.rightEnd(it, at)
	if end > len(m.Code) || it.Kind == PatchItem && int(model.Decode(m.Code[at:end], m.Mode).Length) != it.N {
		return -1
	}
	for at >= 0 && at < end {
		at = m.afterPiece(it, at, end)
	}
	return at
}

// afterPiece steps over one instruction or byte of what the item pads with, which stays before end, or returns -1.
func (m *matcher) afterPiece(it *Item, at, end int) int {
	switch role := it.role(); {
	case role == Padding:
		return m.afterPadding(at, end)
	case at == end:
	case role == Data && m.Code[at] == byte(it.N), role == TrapFill && model.Decode(m.Code[at:end], m.Mode).Class == oracle.Trap:
		return at + 1
	}
	return -1
}

// afterPadding returns where execution goes from a NOP, a filler or a forward jump that stays before end, or -1 from anything else.
func (m *matcher) afterPadding(at, end int) int {
	m.decoded++
	inst := model.Decode(m.Code[at:end], m.Mode)
	next := at + int(inst.Length)
	if distance, jumps := JumpDistance(&inst); jumps && distance >= 0 && next+distance <= end {
		return next + distance
	} else if inst.Class.Pads() {
		return next
	}
	return -1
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

func (m *matcher) prefixesAt(at int) []byte {
	return m.Code[at:][:CountPrefixes(m.Code[at:min(at+4*oracle.MaxLength, len(m.Code))], m.Mode)]
}

// readInstruction recognises the bytes of head and an operand of some length, after any added prefixes, harmless or not.
func (m *matcher) readInstruction(part *Part, at int, head string, operand int) int {
	rest := m.Code[at:]
	have, want := len(m.prefixesAt(at)), CountPrefixes(head, m.Mode)
	end := have + len(head) - want + operand
	if end > len(rest) || string(rest[have:end-operand]) != head[want:] {
		return -1
	}
	for i := range want {
		if bytes.Count(rest[:have], []byte{head[i]}) < strings.Count(head[:want], head[i:i+1]) {
			return -1
		}
	}
	if string(rest[:have]) != head[:want] {
		part.Bare = append([]byte(head), rest[end-operand:end]...)
	}
	return at + end
}

// The opcodes that reach a label, by the size of their operand: a byte, or a word of the mode.
var (
	byteForms = map[*Kind][]string{JmpItem: {"\xeb"}, JneItem: {"\x75"}}
	wordForms = map[*Kind][]string{JmpItem: {"\xe9"}, JneItem: {"\x0f\x85"}, CallItem: {"\xe8"}, AddrItem: {"\xb8", "\xc7\xc0"}}
)

// readReference recognises a branch or an addr item, and the address that it holds.
func (m *matcher) readReference(part *Part, at int) int {
	bits, resized, forms := int(m.Mode), "", wordForms[part.Kind]
	if m.Mode != oracle.Mode64 && bytes.IndexByte(m.prefixesAt(at), 0x66) >= 0 {
		if bits ^= 16 | 32; part.Kind != CallItem && (part.Kind != AddrItem || bits == 32) { // those would push or load too little
			resized = "\x66"
		}
	} else if m.Mode == oracle.Mode64 && part.Kind == AddrItem {
		forms = []string{"\x48\x8d\x05"}
	}
	try := func(size int, heads ...string) int {
		for _, head := range heads {
			if end := m.readInstruction(part, at, resized+head, size); end >= 0 {
				if part.Target = signExtendBytes(m.Code[end-size : end]); part.Kind != AddrItem || m.Mode == oracle.Mode64 {
					part.Target += m.Address + uint64(end)
				}
				part.Target &= 1<<bits - 1
				return end
			}
		}
		return -1
	}
	word := min(bits/8, 4)
	if end := max(try(word, forms...), try(1, byteForms[part.Kind]...)); end >= 0 || part.Kind != JneItem {
		return end
	}
	// Where there is no long JNE, a JE skips a JMP.
	if skip := max(try(1, "\x74"), try(word, "\x0f\x84")); skip >= 0 {
		jump := Part{Item: Item{Kind: JmpItem}}
		if end := m.readReference(&jump, skip); end >= 0 && jump.Bare == nil && part.Target == m.Address+uint64(end) {
			part.Target = jump.Target
			return end
		}
	}
	return -1
}

func signExtendBytes(littleEndian []byte) uint64 {
	var value int64
	for _, b := range littleEndian {
		value = int64(uint64(value)>>8) | int64(b)<<56
	}
	return uint64(value >> (64 - 8*len(littleEndian)))
}

// JumpDistance tells how far beyond its end a direct jump goes, if it keeps the whole instruction pointer.
func JumpDistance(jump *model.Inst) (distance int, ok bool) {
	if jump.Mode == oracle.Mode16 && jump.Length-jump.ImmAt == 2 {
		return int(uint16(jump.Disp)), jump.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps // IP wraps, so rel16 reaches the whole segment
	}
	return int(jump.Disp), jump.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps
}
