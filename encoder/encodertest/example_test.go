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

// This assembler has only short jumps, and does not notice when one cannot reach.
func ExampleItem() {
	err := encodertest.Check(encodertest.Encoder{
		Modes: []int{64},
		Items: []encodertest.Kind{encodertest.Op, encodertest.Label, encodertest.Jmp},
		Layout: func(_ int, _ uint64, items []encodertest.Item) (code []byte, err error) {
			labels, jumps := map[int]int{}, map[int]int{}
			for _, it := range items {
				switch it.Kind {
				case encodertest.Op:
					code = append(code, it.Code...)
				case encodertest.Label:
					labels[it.N] = len(code)
				case encodertest.Jmp:
					code = append(code, 0xeb, 0)
					jumps[len(code)] = it.N
				}
			}
			for end, label := range jumps {
				code[end-1] = byte(labels[label] - end)
			}
			return code, nil
		},
	})
	if wrong, ok := errors.AsType[*encodertest.Error](err); ok {
		fmt.Println(wrong.Findings[0].Rule)
	}
	// Output: branch-target
}
