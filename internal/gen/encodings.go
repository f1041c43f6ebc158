package gen

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/nopdiff/nopdiff/oracle"
)

// familyOpcodes are the padding family's opcodes; those from withModRM on take a ModRM.
var familyOpcodes = []string{
	"\x90", "\xf4", "\xcc", "\x0f\x0b", "\xbb", "\xeb", "\xe9",
	"\x8d", "\x86", "\x87", "\x88", "\x89", "\x8a", "\x8b",
	"\x0f\x0d", "\x0f\x18", "\x0f\x19", "\x0f\x1a", "\x0f\x1b", "\x0f\x1c", "\x0f\x1d", "\x0f\x1e", "\x0f\x1f",
}

const withModRM = 7

// appendPrefixes appends a run of prefixes: mostly short, at times past the 15-byte limit.
func appendPrefixes(code []byte, random *rand.Rand, mode oracle.Mode) []byte {
	count := min(random.IntN(5), random.IntN(5))
	if random.IntN(8) == 0 {
		count = random.IntN(17)
	}
	for range count {
		alphabet := legacyPrefixes
		if mode == oracle.Mode64 && random.IntN(3) == 0 {
			alphabet = rexPrefixes
		}
		prefix := alphabet[random.IntN(len(alphabet))]
		if prefix == 0xf0 && count > 3 && random.IntN(4) != 0 {
			prefix = 0x66 // or LOCK would decide nearly every long run
		}
		code = append(code, prefix)
	}
	return code
}

// AppendFamily appends an encoding of the padding family, and enough bytes for any operand.
func AppendFamily(code []byte, random *rand.Rand, mode oracle.Mode) []byte {
	code = appendPrefixes(code, random, mode)
	choice := random.IntN(len(familyOpcodes))
	if often := random.IntN(6); often < 3 {
		choice = [...]int{0, withModRM, len(familyOpcodes) - 1}[often] // 90, LEA, 0F 1F
	}
	opcode := familyOpcodes[choice]
	code = append(code, opcode...)
	draw := random.Uint64()
	modrm, sib := byte(draw), byte(draw>>8)
	if choice > withModRM && len(opcode) == 1 {
		modrm |= 0xc0
	}
	if draw>>16&1 == 0 { // name the same register twice, as a filler does
		reg := modrm >> 3 & 7
		if sib = sib&0xc0 | 0x20 | reg; draw>>17&1 == 0 {
			modrm = modrm&^7 | reg
		} else if modrm < 0xc0 {
			modrm = modrm&^7 | 4
		}
	}
	if code = append(code, modrm); modrm&7 == 4 {
		code = append(code, sib)
	}
	displacement := uint32(draw>>32) & [...]uint32{0, 0, 0xffff0000, 0xffffffff}[draw>>18&3]
	return binary.LittleEndian.AppendUint32(code, displacement)
}

// AppendGeneral appends something that is likely an instruction of any kind, and random bytes after it.
func AppendGeneral(code []byte, random *rand.Rand, mode oracle.Mode) []byte {
	if random.IntN(2) == 0 {
		code = appendPrefixes(code, random, mode)
	}
	draw := random.Uint64()
	first, second := byte(draw), byte(draw>>8)
	switch random.IntN(10) {
	case 0, 1:
		code = append(code, 0x0f)
	case 2:
		code = append(code, 0x0f, 0x38|first&2)
	case 3:
		code = append(code, 0xc5, first|0xf8)
	case 4:
		code = append(code, 0xc4, 0xe1+first%3, second|0x78)
	case 5:
		code = append(code, 0x62, 0xf1+first%3, second|0x7c, 0x08|byte(draw>>16)&0x67)
	case 6:
		code = append(code, 0x8f, 0xe8+first%3, 0x78|second&0x84)
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(code, random.Uint64()), uint32(draw>>32))
}
