package encodertest_test

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/nopdiff/nopdiff/encoder/encodertest"
)

func ExampleCheck() {
	err := encodertest.Check(encodertest.Encoder{
		Nop: func(_, n int) []byte { return bytes.Repeat([]byte{0x90}, n) },
	})
	fmt.Println(err)
	// Output: <nil>
}

// LEA ESI, [ESI+0] is harmless in 32-bit mode, but clears the top of RSI in 64-bit mode.
func ExampleError() {
	table := []string{"", "\x90", "\x66\x90", "\x8d\x76\x00"}
	err := encodertest.Check(encodertest.Encoder{
		Nop:          func(_, n int) []byte { return []byte(table[n]) },
		MaxNopLength: 3,
	})
	if wrong, ok := errors.AsType[*encodertest.Error](err); ok {
		for _, f := range wrong.Findings {
			fmt.Println(f.Rule, "|", f.Request, "|", f.Bytes)
		}
	}
	// Output: no-effect | nop 64 3 | 8d7600
}
