package hextext

import "encoding/binary"

// pairs maps two hex digits, loaded as a little-endian word, to validPair plus
// their value, and all else to 0. It is large, but text touches little of it.
var pairs [1 << 16]uint16

const validPair = 0x100

func init() {
	const lower, upper = "0123456789abcdef", "0123456789ABCDEF"
	for i, hi := range lower + upper {
		for j, lo := range lower + upper {
			pairs[lo<<8|hi] = uint16(validPair | i%16<<4 | j%16)
		}
	}
}

func pairAt(text []byte) uint16 { return pairs[binary.LittleEndian.Uint16(text)] }

// appendPlain is the fast path, for what programs write: hex pairs with nothing, or
// with one space, colon or dash, between them. It declines all else.
func appendPlain(dst, line []byte) ([]byte, bool) {
	step, gap := 2, byte(0)
	// "db 90" has a second reading, which the full parser reports.
	if len(line) > 2 && (line[2] == ':' || line[2] == '-' || line[2] == ' ' && (len(line) != 5 || byte(pairAt(line)) != 0xdb)) {
		step, gap = 3, line[2]
	} else if n := len(line) / 2; n >= 4 && len(line)%2 == 0 && n <= cap(dst)-len(dst) {
		return dst[:len(dst)+n], decode(dst[len(dst):len(dst)+n], line)
	}
	i := 0
	for ; i+2 <= len(line) && pairAt(line[i:]) != 0 && (gap == 0 || i == 0 || line[i-1] == gap); i += step {
		dst = append(dst, byte(pairAt(line[i:])))
	}
	return dst, i-step+2 == len(line)
}

// decode fills out from text, which has eight digits or more, and reports whether that was all hex.
func decode(out, text []byte) bool {
	// The last four bytes go first; the loop may overlap them.
	valid := fourPairs(text[len(text)-8:])
	binary.LittleEndian.PutUint32(out[len(out)-4:], packPairs(valid))
	for len(text) > 8 && len(out) > 4 {
		x := fourPairs(text)
		valid &= x
		binary.LittleEndian.PutUint32(out, packPairs(x))
		text, out = text[8:], out[4:]
	}
	return valid&allValid == allValid
}

const allValid = validPair * 0x0001_0001_0001_0001

// fourPairs looks up eight digits, into the four 16-bit lanes of its result.
func fourPairs(text []byte) uint64 {
	x := binary.LittleEndian.Uint64(text)
	return uint64(pairs[uint16(x)]) | uint64(pairs[uint16(x>>16)])<<16 | uint64(pairs[uint16(x>>32)])<<32 | uint64(pairs[x>>48])<<48
}

// packPairs joins the values of four valid lanes.
func packPairs(x uint64) uint32 {
	x ^= allValid
	x |= x >> 8
	return uint32(uint16(x)) | uint32(x>>32)<<16
}
