package ndisasm

import (
	"testing"

	"github.com/nopdiff/nopdiff/oracle/internal/program/programtest"
)

func TestProgram(t *testing.T) {
	programtest.Run(t, &tool, map[string]string{
		"\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00": "11 bytes, nop", // printed on two lines
		"\x0f\x19\x00": "3 bytes, nop", // hint_nop8
		"\xf0\x90":     "2 bytes, nop",
		"\x41\x66\x90": "refused",
		"\x8d\xc0":     "refused",
		"\xb0\xdb":     "2 bytes",
	})
}

func FuzzListing(f *testing.F) {
	f.Add([]byte("00000000  41                rex.b\n00000001  6690              xchg ax,ax\n         -00\n"), []byte{0x41, 0x66, 0x90})
	programtest.Fuzz(f, &tool)
}
