package jit

import (
	"bytes"
	"testing"

	"github.com/nopdiff/nopdiff/encoder/encodertest"
)

func nop(_, n int) []byte { return bytes.Repeat([]byte{0x90}, n) }

// align is wrong only at addresses that neither Check nor a seed has.
func align(mode int, pos uint64, boundary int) []byte {
	if boundary >= 64 && pos>>32 != 0 && pos%64 > 1 && pos%64 < 32 {
		pos++
	}
	return nop(mode, int(-pos%uint64(boundary)))
}

var subject = encodertest.Encoder{
	Nop:   nop,   // func(mode, n int) []byte
	Align: align, // func(mode int, pos uint64, boundary int) []byte
}

func TestPadding(t *testing.T) {
	if err := encodertest.Check(subject); err != nil {
		t.Fatal(err)
	}
}

func FuzzPadding(f *testing.F) { encodertest.Fuzz(f, subject) }
