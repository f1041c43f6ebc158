package encoder_test

import (
	"fmt"
	"log"

	"github.com/nopdiff/nopdiff/encoder"
)

func Example() {
	e, err := encoder.New(encoder.Mode64, encoder.V8)
	if err != nil {
		log.Fatal(err)
	}
	const base = 0x401000      // where the code will run
	code := []byte{0x31, 0xc0} // XOR EAX, EAX
	code = e.AppendAlign(code, base+uint64(len(code)), 16)
	fmt.Printf("% x\n", code)
	// Output: 31 c0 66 66 66 0f 1f 84 00 00 00 00 00 0f 1f 00
}

func ExampleNew() {
	_, err := encoder.New(encoder.Mode64, encoder.LEA)
	fmt.Println(err)
	// Output: style lea is wrong in 64-bit mode: its fillers clear the top half of RSI
}

func ExampleEncoder_AppendNop() {
	for _, style := range []encoder.Style{encoder.V8, encoder.Subzero, encoder.LLVM15, encoder.LEA} {
		e, _ := encoder.New(encoder.Mode32, style)
		fmt.Printf("%-8s% x\n", style, e.AppendNop(nil, 10))
	}
	// Output:
	// v8      66 66 0f 1f 84 00 00 00 00 00
	// subzero 0f 1f 84 00 00 00 00 00 66 90
	// llvm15  66 2e 0f 1f 84 00 00 00 00 00
	// lea     2e 8d b4 26 00 00 00 00 66 90
}

func ExampleEncoder_Fill() {
	e, _ := encoder.New(encoder.Mode64, encoder.Intel)
	code := []byte{0xe8, 0x10, 0x20, 0x30, 0x40, 0xc3} // CALL; RET
	e.Fill(code[:5])
	fmt.Printf("% x\n", code)
	// Output: 0f 1f 44 00 00 c3
}

func ExampleEncoder_AppendFunctionAlign() {
	e, _ := encoder.New(encoder.Mode64, encoder.Subzero)
	fmt.Printf("% x\n", e.AppendFunctionAlign(nil, 29))
	// Output: f4 f4 f4
}

func ExampleEncoder_AppendBundleAlignEnd() {
	e, _ := encoder.New(encoder.Mode32, encoder.Subzero)
	// Seven bytes at offset 30 move to 57. The first NOP stops at 32.
	for pad := e.AppendBundleAlignEnd(nil, 30, 32, 7); len(pad) > 0; {
		n := encoder.NopLen(pad, encoder.Mode32)
		fmt.Printf("% x\n", pad[:n])
		pad = pad[n:]
	}
	// Output:
	// 66 90
	// 0f 1f 84 00 00 00 00 00
	// 0f 1f 84 00 00 00 00 00
	// 0f 1f 84 00 00 00 00 00
	// 90
}

func ExampleEncoder_AppendJCCPad() {
	e, _ := encoder.New(encoder.Mode64, encoder.Intel)
	// Two bytes at offset 30 end on the boundary: fine in a bundle, not for a jump.
	fmt.Println(len(e.AppendBundlePad(nil, 30, 32, 2)), len(e.AppendJCCPad(nil, 30, 2)))
	// Output: 0 2
}

func ExampleIsNop() {
	fmt.Println(encoder.IsNop([]byte{0x48, 0x90}, encoder.Mode64))
	fmt.Println(encoder.IsNop([]byte{0x41, 0x90}, encoder.Mode64)) // XCHG R8D, EAX
	fmt.Println(encoder.IsNop([]byte{0xf3, 0x90}, encoder.Mode64)) // PAUSE
	// Output:
	// true
	// false
	// false
}

func ExampleNopRunLen() {
	fmt.Println(encoder.NopRunLen([]byte{0x0f, 0x1f, 0x00, 0x66, 0x90, 0xc3}, encoder.Mode64))
	// Output: 5
}

func ExampleFindMarks() {
	e, _ := encoder.New(encoder.Mode64, encoder.V8)
	code := e.AppendIACAStart(nil)
	code = append(code, 0x48, 0x01, 0xd8) // ADD RAX, RBX
	code = e.AppendIACAEnd(code)
	code = encoder.AppendSSCMark(code, 7)
	for _, m := range encoder.FindMarks(code) {
		fmt.Println(m.Offset, m.Length, m.Kind, m.Form, m.Tag)
	}
	// Output:
	// 0 10 start ud2 111
	// 13 10 end ud2 222
	// 23 8 ssc plain 7
}

func ExampleNew_padAndAlign() {
	e, err := encoder.New(encoder.Mode64, encoder.V8)
	if err != nil {
		panic(err) // the style is wrong in that mode
	}
	code := e.AppendNop(nil, 3)
	code = e.AppendAlign(code, 0x40100e, 16)
	fmt.Printf("%x %v\n", code, encoder.IsNop(code, encoder.Mode64))
	// Output: 0f1f006690 true
}
