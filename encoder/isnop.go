package encoder

// maxInstructionLen is the architectural limit; a longer instruction faults.
const maxInstructionLen = 15

// IsNop reports whether code starts with a whole NOP instruction: 90, or 0F 1F
// with any ModRM operand, after any legal prefixes and in at most 15 bytes.
//
// It is false for PAUSE (90 where the later of F2 and F3 is F3), for an
// exchange with R8 (REX.B directly before 90), with LOCK, for an instruction
// that is cut short, and for an unknown mode. It is also false for other
// instructions that happen to have no effect, such as the [LEA] fillers, and
// for the hint opcodes 0F 0D and 0F 18 to 0F 1E, which gain meanings over time.
func IsNop(code []byte, mode Mode) bool { return NopLen(code, mode) != 0 }

// What a byte means before and at the opcode, as bits that can be accumulated.
const (
	legacyPrefix = 1 << iota // any but LOCK, which makes a NOP fault
	rexPrefix
	addressSize
	repeatPrefix
)

var prefixKinds = [256]uint8{
	0x26: legacyPrefix, 0x2e: legacyPrefix, 0x36: legacyPrefix, 0x3e: legacyPrefix,
	0x64: legacyPrefix, 0x65: legacyPrefix, 0x66: legacyPrefix,
	0x67: legacyPrefix | addressSize,
	0xf2: legacyPrefix | repeatPrefix, 0xf3: legacyPrefix | repeatPrefix,
	0x40: rexPrefix, 0x41: rexPrefix, 0x42: rexPrefix, 0x43: rexPrefix,
	0x44: rexPrefix, 0x45: rexPrefix, 0x46: rexPrefix, 0x47: rexPrefix,
	0x48: rexPrefix, 0x49: rexPrefix, 0x4a: rexPrefix, 0x4b: rexPrefix,
	0x4c: rexPrefix, 0x4d: rexPrefix, 0x4e: rexPrefix, 0x4f: rexPrefix,
}

// NopLen returns the length of the NOP that code starts with, or 0 if [IsNop]
// is false.
func NopLen(code []byte, mode Mode) int {
	allowed := uint8(legacyPrefix)
	if mode == Mode64 {
		allowed |= rexPrefix
	} else if !mode.valid() {
		return 0
	}
	code = code[:min(len(code), maxInstructionLen)]
	var seen uint8
	for i, b := range code {
		if kind := prefixKinds[b]; kind&allowed != 0 {
			seen |= kind
			continue
		}
		if b == 0x90 {
			if seen&(rexPrefix|repeatPrefix) != 0 && changes90(code[:i]) {
				return 0
			}
			return i + 1
		}
		if b != 0x0f || i+2 >= len(code) || code[i+1] != 0x1f {
			return 0
		}
		// 67 swaps 16 and 32-bit addressing; in 64-bit mode it keeps the layout.
		addr16 := mode == Mode16
		if seen&addressSize != 0 {
			addr16 = mode == Mode32
		}
		if n := i + 2 + operandLen(code[i+2:], addr16); n <= len(code) {
			return n
		}
		return 0
	}
	return 0
}

// changes90 reports whether prefixes turn 90 into an exchange or PAUSE.
func changes90(prefixes []byte) bool {
	if prefixes[len(prefixes)-1]&0xf1 == 0x41 { // REX.B counts only in last place
		return true
	}
	pause := false
	for _, b := range prefixes {
		if b|1 == 0xf3 {
			pause = b == 0xf3
		}
	}
	return pause
}

// operandLen returns the length of the ModRM byte that starts operand, with its
// SIB byte and displacement. The result exceeds len(operand) if that is cut short.
func operandLen(operand []byte, addr16 bool) int {
	modRM := operand[0]
	if addr16 {
		return int(operandLen16[modRM])
	}
	if modRM&0xc7 == 0x04 && len(operand) > 1 && operand[1]&7 == 5 {
		return 6 // a SIB byte with no base register takes a disp32
	}
	return int(operandLen32[modRM])
}

var operandLen16, operandLen32 = operandLengths()

func operandLengths() (addr16, addr32 [256]uint8) {
	for modRM := range 256 {
		mod, rm := modRM>>6, modRM&7
		addr16[modRM], addr32[modRM] = 1, 1
		if mod != 3 && rm == 4 {
			addr32[modRM]++ // SIB
		}
		if mod == 1 {
			addr16[modRM]++
			addr32[modRM]++
		}
		if mod == 2 || mod == 0 && rm == 6 {
			addr16[modRM] += 2
		}
		if mod == 2 || mod == 0 && rm == 5 {
			addr32[modRM] += 4
		}
	}
	return addr16, addr32
}

// NopRunLen returns the total length of the consecutive NOPs that code starts
// with, as [IsNop] defines them.
func NopRunLen(code []byte, mode Mode) int {
	total := 0
	for mode.valid() {
		for total < len(code) && code[total] == 0x90 {
			total++
		}
		n := NopLen(code[total:], mode)
		if n == 0 {
			break
		}
		total += n
	}
	return total
}
