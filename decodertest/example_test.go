package decodertest_test

import (
	"errors"
	"fmt"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/decodertest"
)

// Go's disassembler does not know ENDBR64, with which GCC and Clang begin functions.
func ExampleCheck() {
	err := decodertest.Check(decodertest.Decoder{
		Modes: []int{64},
		Decode: func(mode int, code []byte) (int, decodertest.Answer) {
			inst, err := x86asm.Decode(code, mode)
			if err != nil || inst.Op == 0 {
				return 0, decodertest.Invalid
			}
			return inst.Len, decodertest.Sized
		},
	})
	if wrong, ok := errors.AsType[*decodertest.Error](err); ok {
		first := wrong.Findings[0]
		fmt.Println(first.Rule, "|", first.Bytes, "|", first.EmittedBy)
	}
	// Output: same-boundaries | f30f1efa | GCC and Clang
}
