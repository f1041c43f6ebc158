package layout

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// read recognises one item at an offset, and fills in its part. It returns its end, or -1.
func (m *matcher) read(part *Part, at int) (end int, role Role) {
	rest := m.Code[at:]
	switch kind := part.Kind; {
	case kind == OpItem:
		return m.readInstruction(part, at, part.Code, 0), Instruction
	case kind.UsesLabel():
		return m.readReference(part, at), Instruction
	case kind.Pads():
		role = roleOfPadding(part.Item)
		if end = at + part.PaddingAt(m.Address+uint64(at)); end > len(m.Code) || !m.holdsPadding(part.Item, role, at, end) {
			return -1, role
		}
		return end, role
	}
	forms := []string{part.Code}
	if part.Kind == IACAStartItem || part.Kind == IACAEndItem {
		forms = MarkForms(part.Kind == IACAStartItem)
		slices.Reverse(forms) // the plain form begins the UD2 form of an end mark
	}
	for _, form := range forms {
		if len(rest) >= len(form) && string(rest[:len(form)]) == form {
			return at + len(form), Data
		}
	}
	return -1, Data
}

func roleOfPadding(it Item) Role {
	switch {
	case it.Kind == TrapItem:
		return TrapFill
	case it.Kind == AlignFillItem && it.N != 0x90: // assemblers take a fill of 90 for leave to use any NOPs
		return Data
	}
	return Padding
}

func (m *matcher) holdsPadding(it Item, role Role, at, end int) bool {
	if it.Kind == PatchItem && int(model.Decode(m.Code[at:end], m.Mode).Length) != it.N {
		return false
	}
	for at >= 0 && at < end {
		switch {
		case role == Padding:
			at = m.afterPadding(at, end)
		case role == Data && m.Code[at] == byte(it.N), role == TrapFill && model.Decode(m.Code[at:end], m.Mode).Class == oracle.Trap:
			at++
		default:
			return false
		}
	}
	return at == end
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

// readInstruction recognises the bytes of head and an operand of some length, after any added prefixes, harmless or not.
func (m *matcher) readInstruction(part *Part, at int, head string, operand int) int {
	rest := m.Code[at:]
	have, want := CountPrefixes(rest[:min(len(rest), 4*oracle.MaxLength)], m.Mode), CountPrefixes(head, m.Mode)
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
	byteForms = map[Kind]string{JmpItem: "\xeb", JneItem: "\x75"}
	wordForms = map[Kind][]string{JmpItem: {"\xe9"}, JneItem: {"\x0f\x85"}, CallItem: {"\xe8"}, AddrItem: {"\xb8", "\xc7\xc0"}}
)

// readReference recognises a branch or an addr item, and the address that it holds.
func (m *matcher) readReference(part *Part, at int) int {
	prefixes := m.Code[at:][:CountPrefixes(m.Code[at:min(at+4*oracle.MaxLength, len(m.Code))], m.Mode)]
	bits, resized, forms := int(m.Mode), "", wordForms[part.Kind]
	if m.Mode != oracle.Mode64 && bytes.IndexByte(prefixes, 0x66) >= 0 {
		if bits ^= 16 | 32; part.Kind != CallItem && (part.Kind != AddrItem || bits == 32) { // those would push or load too little
			resized = "\x66"
		}
	} else if m.Mode == oracle.Mode64 && part.Kind == AddrItem {
		forms = []string{"\x48\x8d\x05"}
	}
	try := func(head string, size int) int {
		end := m.readInstruction(part, at, resized+head, size)
		if end >= 0 {
			var value int64
			for _, b := range slices.Backward(m.Code[end-size : end]) {
				value = value<<8 | int64(b)
			}
			if part.Target = uint64(value << (64 - 8*size) >> (64 - 8*size)); part.Kind != AddrItem || m.Mode == oracle.Mode64 {
				part.Target += m.Address + uint64(end)
			}
			part.Target &= 1<<bits - 1
		}
		return end
	}
	word := min(bits/8, 4)
	for _, form := range forms {
		if end := try(form, word); end >= 0 {
			return end
		}
	}
	if form := byteForms[part.Kind]; form != "" {
		if end := try(form, 1); end >= 0 || part.Kind != JneItem {
			return end
		}
		// Where there is no long JNE, a JE skips a JMP.
		if skip := max(try("\x74", 1), try("\x0f\x84", word)); skip >= 0 {
			jump := Part{Item: Item{Kind: JmpItem}}
			if end := m.readReference(&jump, skip); end >= 0 && jump.Bare == nil && part.Target == m.Address+uint64(end) {
				part.Target = jump.Target
				return end
			}
		}
	}
	return -1
}

// JumpDistance tells how far beyond its end a direct jump goes, if it keeps the whole instruction pointer.
func JumpDistance(jump *model.Inst) (distance int, ok bool) {
	if jump.Mode == oracle.Mode16 && jump.Length-jump.ImmAt == 2 {
		return int(uint16(jump.Disp)), jump.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps // IP wraps, so rel16 reaches the whole segment
	}
	return int(jump.Disp), jump.Effect&(oracle.Jumps|oracle.CutsIP) == oracle.Jumps
}
