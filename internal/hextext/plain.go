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
	out := dst[len(dst) : len(dst)+n]
	if n < 4 {
		var seen byte
		for i := range out {
			hi, lo := nibbles[line[2*i]], nibbles[line[2*i+1]]
			out[i] = hi<<4 | lo
			seen |= hi | lo
		}
		return dst[:len(dst)+n], seen < 16
	}
	// The last eight digits go first; the loop may overlap them.
	x := binary.LittleEndian.Uint64(line[len(line)-8:])
	valid := hexLanes(x)
	binary.LittleEndian.PutUint32(out[n-4:], packLanes(x))
	for i := 0; i < n-4; i += 4 {
		x = binary.LittleEndian.Uint64(line[2*i : 2*i+8])
		valid &= hexLanes(x)
		binary.LittleEndian.PutUint32(out[i:i+4], packLanes(x))
	}
	return dst[:len(dst)+n], valid&topBits == topBits
}

const (
	lanes   = 0x0101010101010101
	topBits = 0x80 * lanes
)

// hexLanes sets the top bit of each byte of x that is a hex digit. Adding
// 0x80-k to an ASCII byte sets that bit if the byte is at least k. A byte past
// ASCII may carry into its neighbour, but always fails its own test.
func hexLanes(x uint64) uint64 {
	lower := x | 0x20*lanes
	digit := (x + (0x80-'0')*lanes) &^ (x + (0x7f-'9')*lanes)
	letter := (lower + (0x80-'a')*lanes) &^ (lower + (0x7f-'f')*lanes)
	return (digit | letter) &^ x
}

// packLanes turns eight hex digits into four bytes.
func packLanes(x uint64) uint32 {
	x = x&(0x0f*lanes) + (x>>6&lanes)*9 // bit 6 marks a letter
	x = (x<<4 | x>>8) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}

func appendSpaced(dst, line []byte) ([]byte, bool) {
	n := (len(line) + 1) / 3
	// "db 90" has a second reading, which the full parser reports.
	if len(line)%3 != 2 || n > cap(dst)-len(dst) || n == 2 && pairValue(line[0], line[1]) == 0xdb {
		return dst, false
	}
	out := dst[len(dst) : len(dst)+n]
	seen, gaps := nibbles[line[0]]|nibbles[line[1]], byte(0)
	out[0] = pairValue(line[0], line[1])
	for i := 1; i < n; i++ {
		item := line[3*i-1 : 3*i+2]
		hi, lo := nibbles[item[1]], nibbles[item[2]]
		out[i] = hi<<4 | lo
		seen |= hi | lo
		gaps |= item[0] ^ ' '
	}
	return dst[:len(dst)+n], seen < 16 && gaps == 0
}
