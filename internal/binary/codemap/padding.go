package codemap

import (
	"bytes"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// kindOf sorts a whole instruction.
func (m *Map) kindOf(in *model.Inst, at int) Kind {
	switch {
	case in.Class == oracle.Nop:
		return Nop
	case in.Class == oracle.Trap && in.Length == 1:
		return Trap
	case in.Is(0, 0x90) && in.Class == oracle.Other && m.exchangePads(in, at):
		return Harmful
	case in.Class != oracle.Filler && !in.SelfAssigns(), m.relocated.has(at + int(in.DispAt)):
		return Code
	case in.Class == oracle.Filler:
		return Filler
	case m.meantAsPadding(in, at):
		return Harmful
	}
	return Code
}

func (m *Map) isNotable(in *model.Inst, at int, kind Kind) bool {
	return kind != Code || in.Class == oracle.Hint || in.Class == oracle.Trap || in.Effect&oracle.CutsIP != 0 || m.isSpoiled(in, at) ||
		in.Opcode == 0xc6 && m.hasAt(at, layout.MarkStore)
}

// meantAsPadding tells a filler from a real zero-extension, which has the same
// effect. A compiler that wants that effect writes the shortest encoding.
func (m *Map) meantAsPadding(in *model.Inst, at int) bool {
	end := at + int(in.Length)
	switch in.Opcode {
	case 0x8d:
		mod, rm, reg := in.ModRM>>6, in.ModRM&7, in.ModRM>>3&7
		const sp, bp, si = 4, 5, 6
		if mod == 0 && (rm != sp || in.SIB&7 == sp) || mod == 1 && rm == bp {
			return false
		}
		// A wide displacement may be a constant that the linker found to be 0.
		// Assemblers pad with SI and DI, and other padding ends on a boundary.
		return in.ImmAt-in.DispAt < 4 || reg >= si && in.REX == 0 || m.aligned(end, 16)
	case 0x87:
		// <cpuid.h> saves EBX in a register of the compiler's choice, which may be EBX.
		const cpuid, reach = "\x0f\xa2", 16
		return !bytes.Contains(m.Code[max(at-reach, 0):min(end+reach, len(m.Code))], []byte(cpuid))
	}
	// Old releases of GNU as put a MOV before a filler of EDI. Otherwise it counts only amid padding, or before a loop.
	if m.hasAt(at, "\x89\xf6\x8d\xbc\x27\x00\x00\x00\x00") {
		return true
	}
	before, after := m.nopBefore(at), m.nopsFrom(end)
	return before > 1 && after > end+1 && m.aligned(after, 16) && !m.aligned(end, 8) || m.movePadsLoop(in, at)
}

// exchangePads tells 90 with REX.B that was meant for a NOP from a real
// exchange with R8, by the NOPs next to it, or by a twin that undoes it.
func (m *Map) exchangePads(in *model.Inst, at int) bool {
	end := at + int(in.Length)
	if m.hasAt(end, string(m.Code[at:end])) {
		return true
	}
	before, after := m.nopBefore(at), m.nopsFrom(end)
	if m.aligned(after, 8) {
		return before > 0 || after > end
	}
	return in.OperandBits() != 64 && (before > 1 || after > end+1 || before > 0 && after > end)
}

// nopBefore gives the length of a NOP that ends at an offset with its work of aligning unfinished, or 0.
func (m *Map) nopBefore(at int) int {
	if m.aligned(at, 8) {
		return 0
	}
	if in, ok := m.before(at); ok && in.Class == oracle.Nop && !m.targets.has(at) {
		return int(in.Length)
	}
	return 0
}

// nopsFrom gives the end of the NOPs at an offset, of which a cache line's worth is read.
func (m *Map) nopsFrom(at int) int {
	for limit := at + 64; at < limit; {
		in := model.Decode(m.Code[at:], m.Mode)
		if in.Class != oracle.Nop {
			break
		}
		at += int(in.Length)
	}
	return at
}

// before decodes the known instruction that ends at an offset. It also serves in the middle of a sweep.
func (m *Map) before(end int) (in model.Inst, ok bool) {
	for at := end - 1; at >= max(0, end-oracle.MaxLength); at-- {
		if m.starts.has(at) {
			in.Decode(m.Code[at:end], m.Mode)
			return in, int(in.Length) == end-at
		}
	}
	return in, false
}

// isSpoiled reports a whole instruction that added prefixes have broken.
func (m *Map) isSpoiled(in *model.Inst, at int) bool {
	return in.Prefixes != 0 && (in.Prefixes&model.StaleREX != 0 || in.Encoding != model.Legacy) && rules.PrefixHarm(m.Code[at:], in) != ""
}

// surplusPrefixes gives how many prefixes too many take an instruction over 15 bytes, or 0.
func (m *Map) surplusPrefixes(at, limit int) int {
	for n := 1; n < oracle.MaxLength && at+n < limit && (rules.IsSegment(m.Code[at+n-1]) || m.Code[at+n-1] == 0x66); n++ {
		if in := model.Decode(m.free(at+n, limit), m.Mode); in.Length != 0 && !m.covered.has(at+n-1) {
			if n+int(in.Length) <= oracle.MaxLength {
				break
			}
			return n
		}
	}
	return 0
}

func (m *Map) hasAt(at int, text string) bool {
	return at >= 0 && len(m.Code)-at >= len(text) && string(m.Code[at:at+len(text)]) == text
}

// HasPrologue reports whether a frame is set up at an offset, or ENDBR stands there.
func (m *Map) HasPrologue(at int) bool {
	if m.Mode == oracle.Mode64 {
		return m.hasAt(at, "\x55\x48\x89\xe5") || m.hasAt(at, "\xf3\x0f\x1e\xfa")
	}
	return m.hasAt(at, "\x55\x89\xe5") || m.hasAt(at, "\x55\x8b\xec") || m.hasAt(at, "\xf3\x0f\x1e\xfb")
}

// maxPrefixes is the most prefixes that are still taken for one over-long NOP.
const maxPrefixes = 256

// malformedNop gives the length of a NOP that the model refuses, or 0 if the
// bytes from at up to limit are something else.
func (m *Map) malformedNop(at, limit int) int {
	opcode := at
	for opcode < min(limit, at+maxPrefixes) && m.isNopPrefix(m.Code[opcode]) {
		opcode++
	}
	// Of the prefixes, only 67 and the last REX bear on what the rest is.
	var bare []byte
	if bytes.IndexByte(m.Code[at:opcode], 0x67) >= 0 {
		bare = append(bare, 0x67)
	}
	if opcode > at && m.Code[opcode-1]&0xf0 == 0x40 {
		bare = append(bare, m.Code[opcode-1])
	}
	in := model.Decode(append(bare, m.Code[opcode:min(limit, opcode+oracle.MaxLength)]...), m.Mode)
	switch {
	case in.Class == oracle.Nop:
		return opcode - at + int(in.Length-in.OpcodeAt)
	case in.Flaw == model.CutOff && in.Is(1, 0x1f):
		return limit - at
	}
	return 0
}

func (m *Map) isNopPrefix(b byte) bool {
	return layout.IsPrefix(b, m.Mode) && b != 0xf3
}

// swallower gives the length of fill that the CPU joins with the bytes after
// it, or 0: a lone zero, or a filler of 16-bit code. The same bytes begin real
// instructions, so they count as fill only if they end on a boundary, the code
// makes no sense as the CPU reads it, and it does make sense after them.
func (m *Map) swallower(at, limit int) int {
	n := 0
	switch {
	case m.Code[at] == 0 && m.endsWideNop(at):
		return 1
	case m.Code[at] == 0:
		n = 1
	case m.Mode == oracle.Mode16:
	case m.hasAt(at, "\x8d\x74\x00"):
		n = 3
	case m.hasAt(at, "\x8d\xb4\x00\x00"):
		n = 4
	}
	if n == 0 || at+n > limit || !m.aligned(at+n, uint64(min(2*n, 4))) {
		return 0
	}
	if m.derails(at, limit, at+n) && (at+n == limit || !m.derails(at+n, limit, -1)) {
		return n
	}
	return 0
}

// endsWideNop reports whether a zero in 16-bit code is the last byte of a NOP for 32-bit code.
func (m *Map) endsWideNop(at int) bool {
	if m.Mode != oracle.Mode16 || m.targets.has(at) {
		return false
	}
	narrow, ok := m.before(at)
	return ok && rules.IsWideNop(m.Code[at-int(narrow.Length):at+1], &narrow)
}

// derails reads straight on from at, and reports whether that ends in nonsense,
// or passes over an offset that is known or turns out to be a target.
func (m *Map) derails(at, limit, skipped int) bool {
	const horizon, near = 32, 2
	if skipped >= 0 && m.targets.has(skipped) {
		return true
	}
	var in model.Inst
	for i := range horizon {
		if at == limit || i > 0 && m.HasPrologue(at) {
			return i <= near && PassageOf(&in) == GoesOn
		}
		in.Decode(m.Code[at:limit], m.Mode)
		if in.Length == 0 || (i <= near || skipped < 0) && m.isOdd(&in, at) {
			return true
		}
		if to, known := m.destination(&in, at); known && to == skipped {
			return true
		}
		if PassageOf(&in) == Stops {
			// Falling into INT3 is how a swallowed RET looks before a linker's fill.
			return skipped >= 0 && i == 1 && in.Is(0, 0xcc)
		}
		at += int(in.Length)
	}
	return false
}

// HasWideJumpOverPadding reports whether an offset holds what 16-bit code
// jumps over long padding with: 66 E9, 32 bits of distance, and a filler.
func (m *Map) HasWideJumpOverPadding(at int) bool {
	return m.hasAt(at, "\x66\xe9") && m.hasAt(at+4, "\x00\x00") &&
		(m.hasAt(at+6, "\x8d") || m.hasAt(at+6, "\x2e\x8d") || m.hasAt(at+6, "\x89\xf6") || m.hasAt(at+6, "\x90"))
}
