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

// append adds the padding of length bytes. Lengths are as good as random, so
// the branches in copy cost more than its stores. Short paddings fall into three
// wide classes instead, each a few overlapping stores inside the added bytes.
func (t *table) append(code []byte, length int) []byte {
	n, start := uint(length), len(code)
	if n > shortMax || length > cap(code)-start {
		return t.appendSlow(code, length)
	}
	code = code[:start+length]
	buf, src := code[start:], &t.short[n]
	switch {
	case n >= 16:
		last, step := n-16, n/32*16
		move16(buf, src, 0)
		move16(buf, src, step)
		move16(buf, src, last-step)
		move16(buf, src, last)
	case n >= 4:
		last, step := n-4, n/8*4
		move4(buf, src, 0)
		move4(buf, src, step)
		move4(buf, src, last-step)
		move4(buf, src, last)
	case n > 0:
		buf[0], buf[n/2], buf[n-1] = src[0], src[n/2], src[n-1]
	}
	return code
}

// appendSlow is append for a long padding, or one that needs a new array.
func (t *table) appendSlow(code []byte, length int) []byte {
	start := len(code)
	code = extend(code, length)
	whole := length - length%t.longest
	repeat(code[start:start+whole], t.run)
	return t.append(code[:start+whole], length-whole)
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
