package encoder

import "bytes"

const (
	shortMax = 63   // paddings up to this length are stored whole
	runMax   = 4096 // longer ones are copied in pieces of about this length
)

// table holds ready-made padding, so that writing any is a copy or a few.
type table struct {
	longest int                              // length of the longest instruction
	run     []byte                           // that instruction, repeated
	short   [shortMax + 1][shortMax + 1]byte // short[n][:n] is the padding of n bytes
}

func newTable(instructions []string) *table {
	m := len(instructions)
	t := &table{longest: m, run: bytes.Repeat([]byte(instructions[m-1]), runMax/m)}
	for n := 1; n <= shortMax; n++ {
		rest := n % m
		copy(t.short[n][:], t.run[:n-rest])
		if rest > 0 {
			copy(t.short[n][n-rest:], instructions[rest-1])
		}
	}
	return t
}

// fill writes the padding of len(buf) bytes. Lengths are as good as random, so
// the branches in copy cost more than its stores. Short paddings take a fixed
// number of overlapping stores instead, all inside buf.
func (t *table) fill(buf []byte) {
	n := uint(len(buf))
	switch {
	case n == 0:
	case n < 16:
		src := &t.short[n]
		buf[0], buf[n/2], buf[n-1] = src[0], src[n/2], src[n-1]
		// That was all of 1 to 3 bytes, whose four wider stores go to spare.
		var spare [4]byte
		dst := [2][]byte{spare[:], buf}[(n+12)/16]
		last := uint(len(dst)) - 4
		step := n / 8 * 4
		move4(dst, src, 0)
		move4(dst, src, step)
		move4(dst, src, last-step)
		move4(dst, src, last)
	case n <= shortMax:
		src, last, step := &t.short[n], n-16, n/32*16
		move16(buf, src, 0)
		move16(buf, src, step)
		move16(buf, src, last-step)
		move16(buf, src, last)
	default:
		t.fillLong(buf)
	}
}

func (t *table) fillLong(buf []byte) {
	whole := len(buf) - len(buf)%t.longest
	repeat(buf[:whole], t.run)
	t.fill(buf[whole:])
}

func move4(dst []byte, src *[shortMax + 1]byte, at uint) {
	*(*[4]byte)(dst[at : at+4]) = [4]byte(src[at : at+4])
}

func move16(dst []byte, src *[shortMax + 1]byte, at uint) {
	chunk := [16]byte(src[at : at+16]) // a direct assignment would call memmove
	*(*[16]byte)(dst[at : at+16]) = chunk
}

// repeat fills buf with copies of pattern, the last of them cut short.
func repeat(buf, pattern []byte) {
	for len(buf) > 0 {
		buf = buf[copy(buf, pattern):]
	}
}
