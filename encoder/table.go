package encoder

import "bytes"

const (
	shortMax = 64   // paddings up to this length are stored whole
	runMax   = 4096 // longer ones are copied in pieces of about this length
)

// table holds ready-made padding, so that writing any is a copy or a few.
type table struct {
	longest int                          // length of the longest instruction
	run     []byte                       // that instruction, repeated
	short   [shortMax + 1][shortMax]byte // short[n][:n] is the padding of n bytes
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

func (t *table) fill(buf []byte) {
	if len(buf) <= shortMax {
		copy(buf, t.short[len(buf)][:])
		return
	}
	rest := len(buf) % t.longest
	whole := len(buf) - rest
	repeat(buf[:whole], t.run)
	copy(buf[whole:], t.short[rest][:])
}

// repeat fills buf with copies of pattern, the last of them cut short.
func repeat(buf, pattern []byte) {
	for len(buf) > 0 {
		buf = buf[copy(buf, pattern):]
	}
}
