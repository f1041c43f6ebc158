package codemap

import (
	"bytes"

	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// traits sorts opcodes, so that the sweep passes over most after one look-up.
type traits uint8

const (
	mayPad   traits = 1 << iota // or be a hint, a mark, or fill that was read as an instruction
	mayLeave                    // may pass control elsewhere
	odd                         // frequent in data, and all but absent from programs
	common                      // frequent in programs
)

var opcodeTraits = func() (table [2][256]traits) {
	add := func(t traits, opcodeMap int, opcodes string) {
		for _, op := range []byte(opcodes) {
			table[opcodeMap][op] |= t
		}
	}
	between := func(first, last byte) string {
		var ops []byte
		for op := first; op <= last; op++ {
			ops = append(ops, op)
		}
		return string(ops)
	}
	add(mayPad, 0, "\x00\x8d\x90\xc6\xcc\xf4\xe9"+between(0x86, 0x8b))
	add(mayPad, 1, "\x0d"+between(0x18, 0x1f))
	add(mayLeave, 0, "\x9a\xc2\xc3\xca\xcb\xcc\xcd\xcf\xe8\xe9\xea\xeb\xf4\xff"+between(0x70, 0x7f)+between(0xe0, 0xe3))
	add(mayLeave, 1, "\x05\x0b\xb9\xff"+between(0x80, 0x8f))
	// Segment registers, decimal arithmetic, ports, far transfers, ENTER, XLAT and the interrupt flag.
	add(odd, 0, "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x62\x82\x8c\x8e\x9a\xc4\xc5\xc8\xca\xcb\xce\xcf\xe0\xe1\xea\xf1\xfa\xfb"+
		between(0x6c, 0x6f)+between(0xd4, 0xd7)+between(0xe4, 0xe7)+between(0xec, 0xef))
	add(common, 0, "\x31\x39\x81\x83\x85\x89\x8b\x8d\x90\xc3\xc7\xc9\xe8\xe9\xeb\xfc"+between(0x50, 0x5f)+between(0xb8, 0xbf))
	for op := range table[1] {
		table[1][op] |= common
	}
	return table
}()

func traitsOf(in *model.Inst) traits {
	if in.Encoding != model.Legacy || in.Map > 1 {
		return common
	}
	return opcodeTraits[in.Map][in.Opcode]
}

// isOdd reports an instruction that suggests that the bytes are data.
func (m *Map) isOdd(in *model.Inst, at int) bool {
	switch {
	case m.isRelocated(at):
		return true
	case in.Is(0, 0xff):
		reg := in.ModRM >> 3 & 7
		return reg == 3 || reg == 5 || reg == 7 // far transfers, and FF FF as in a negative number
	case in.Is(0, 0x00) && in.ModRM == 0:
		return true
	}
	return traitsOf(in)&odd != 0 && m.Mode != oracle.Mode16 || in.Prefixes&model.StaleREX != 0 && in.Class != oracle.Nop
}

// Passage is whether execution goes on to the next instruction.
type Passage uint8

// The passages.
const (
	Stops   Passage = iota
	Perhaps         // after a call or system call, which need not return
	GoesOn
)

// PassageOf tells whether execution goes on after an instruction.
func PassageOf(in *model.Inst) Passage {
	if traitsOf(in)&mayLeave == 0 {
		return GoesOn
	}
	switch in.Flow() {
	case model.Jump, model.IndirectJump, model.Return:
		return Stops
	case model.Call, model.IndirectCall:
		return Perhaps
	case model.Branch:
		return GoesOn
	}
	switch {
	case in.Is(0, 0xcd), in.Is(1, 0x05):
		return Perhaps
	case in.Is(0, 0xff):
		return GoesOn
	}
	return Stops // a trap, UD0 or UD1
}

// IsDirect reports a jump, branch or call that holds its own destination.
func IsDirect(flow model.Flow) bool {
	return flow == model.Jump || flow == model.Branch || flow == model.Call
}

// kindOf sorts a whole instruction.
func (m *Map) kindOf(in *model.Inst, at int) Kind {
	switch {
	case in.Class == oracle.Nop:
		return Nop
	case in.Class == oracle.Trap && in.Length == 1:
		return Trap
	case in.Class != oracle.Filler && !in.SelfAssigns(), m.isRelocated(at + int(in.DispAt)):
		return Code
	case in.Class == oracle.Filler:
		return Filler
	case m.meantAsPadding(in, at):
		return Harmful
	}
	return Code
}

func (m *Map) isNotable(in *model.Inst, at int, kind Kind) bool {
	return kind != Code || in.Class == oracle.Hint || in.Effect&oracle.CutsIP != 0 ||
		in.Opcode == 0xc6 && m.hasAt(at, rules.MarkStore)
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
	// MOV counts only where old releases of GNU as put it, before a filler of EDI.
	return m.hasAt(at, "\x89\xf6\x8d\xbc\x27\x00\x00\x00\x00")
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
	switch b {
	case 0x66, 0x67, 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf0, 0xf2:
		return true
	}
	return m.Mode == oracle.Mode64 && b&0xf0 == 0x40
}

// swallower gives the length of fill that the CPU joins with the bytes after
// it, or 0: a lone zero, or a filler of 16-bit code. The same bytes begin real
// instructions, so they count as fill only if they end on a boundary, the code
// makes no sense as the CPU reads it, and it does make sense after them.
func (m *Map) swallower(at, limit int) int {
	n := 0
	switch {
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
		if to, known := m.Destination(&in, at); IsDirect(in.Flow()) && known && to == skipped {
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
