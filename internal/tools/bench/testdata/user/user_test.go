// Package user is what a user of encodertest writes, around an encoder that costs next to nothing.
package user

import (
	"bytes"
	"testing"

	"github.com/nopdiff/nopdiff/encoder/encodertest"
)

var subject = encodertest.Encoder{
	Nop: func(_, n int) []byte { return bytes.Repeat([]byte{0x90}, n) },
	Align: func(_ int, pos uint64, boundary int) []byte {
		return bytes.Repeat([]byte{0x90}, int(-pos%uint64(boundary)))
	},
}

func TestPadding(t *testing.T) {
	if err := encodertest.Check(subject); err != nil {
		t.Fatal(err)
	}
}

func FuzzPadding(f *testing.F) { encodertest.Fuzz(f, subject) }
