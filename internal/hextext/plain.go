package hextext

import "encoding/binary"

// nibbles maps a hex digit to its value, and any other byte to 0xff.
var nibbles = func() (t [256]byte) {
	for c := range t {
		t[c] = 0xff
	}
	for v := range byte(16) {
		t["0123456789abcdef"[v]], t["0123456789ABCDEF"[v]] = v, v
	}
	return t
}()

func pairValue(hi, lo byte) byte { return nibbles[hi]<<4 | nibbles[lo] }

// pairs maps two hex digits, loaded as a little-endian word, to validPair plus
// their value, and all else to 0. It is large, but text touches little of it.
var pairs [1 << 16]uint16

const validPair = 0x100

func init() {
	const digits = "0123456789abcdefABCDEF"
	for _, hi := range []byte(digits) {
		for _, lo := range []byte(digits) {
			pairs[uint16(lo)<<8|uint16(hi)] = validPair | uint16(pairValue(hi, lo))
		}
	}
}

func pairAt(text []byte) uint16 { return pairs[binary.LittleEndian.Uint16(text)] }

// appendPlain is the fast path, for what programs write: hex pairs with nothing
// or one space between them. It declines all else, and a dst without room.
func appendPlain(dst, line []byte) ([]byte, bool) {
	if len(line) > 2 && line[2] == ' ' {
		return appendSpaced(dst, line)
	}
	n := len(line) / 2
	if len(line)%2 != 0 || n > cap(dst)-len(dst) {
		return dst, false
	}
	grown := dst[:len(dst)+n]
	return grown, decode(grown[len(dst):], line)
}

// decode fills out from text, which is twice as long, and reports whether that
// was all hex.
func decode(out, text []byte) bool {
	if len(text) < 8 {
		valid := uint16(validPair)
		for i := range out {
			v := pairAt(text[2*i : 2*i+2])
			out[i] = byte(v)
			valid &= v
		}
		return valid != 0
	}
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

func appendSpaced(dst, line []byte) ([]byte, bool) {
	n, valid := (len(line)+1)/3, pairAt(line)
	// "db 90" has a second reading, which the full parser reports.
	if len(line)%3 != 2 || n > cap(dst)-len(dst) || n == 2 && byte(valid) == 0xdb {
		return dst, false
	}
	out, gaps := dst[len(dst):len(dst)+n], byte(0)
	out[0] = byte(valid)
	for i := 1; i < n; i++ {
		item := line[3*i-1 : 3*i+2]
		v := pairAt(item[1:])
		out[i] = byte(v)
		valid &= v
		gaps |= item[0] ^ ' '
	}
	return dst[:len(dst)+n], valid&validPair != 0 && gaps == 0
}
