package builder_test

import (
	"fmt"
	"log"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
)

func Example() {
	e, err := encoder.New(encoder.Mode64, encoder.Intel)
	if err != nil {
		panic(err)
	}
	b := builder.New(e, builder.Options{Base: 0x1000})
	done := b.NewLabel()
	b.JumpIf(builder.NotEqual, done)
	b.Op(0xfc) // CLD
	b.Align(8)
	b.Bind(done)
	b.Op(0xc3) // RET
	code, err := b.Build()
	fmt.Printf("%x %v\n", code, err)
	// Output: 7506fc0f1f440000c3 <nil>
}

// The RET would end on a 32-byte boundary. The prefix that changes nothing here is SS.
func ExampleJCCPadding() {
	e, err := encoder.New(encoder.Mode32, encoder.Intel)
	if err != nil {
		log.Fatal(err)
	}
	for _, way := range []builder.JCCPadding{builder.JCCOff, builder.JCCNops, builder.JCCPrefixes} {
		b := builder.New(e, builder.Options{Base: 28, JCC: way})
		b.Op(0x8b, 0x45, 0x08) // MOV EAX, [EBP+8]
		b.Op(0xc3)
		code, err := b.Build()
		fmt.Printf("% x %v\n", code, err)
	}
	// Output:
	// 8b 45 08 c3 <nil>
	// 8b 45 08 90 c3 <nil>
	// 36 8b 45 08 c3 <nil>
}

// A sandbox's mask and jump must lie in one bundle.
func ExampleBuilder_Lock() {
	e, err := encoder.New(encoder.Mode32, encoder.Subzero)
	if err != nil {
		log.Fatal(err)
	}
	b := builder.New(e, builder.Options{Base: 29, Bundle: 32})
	b.Lock()
	b.Op(0x83, 0xe0, 0xe0) // AND EAX, -32
	b.Op(0xff, 0xe0)       // JMP EAX
	b.Unlock()
	code, err := b.Build()
	fmt.Printf("% x %v\n", code, err)
	// Output: 0f 1f 00 83 e0 e0 ff e0 <nil>
}

func ExampleBuilder_Build_unbound() {
	e, err := encoder.New(encoder.Mode64, encoder.Intel)
	if err != nil {
		log.Fatal(err)
	}
	b := builder.New(e, builder.Options{})
	b.Jump(b.NewLabel())
	_, err = b.Build()
	fmt.Println(err)
	// Output: builder: item 1: label 1 is not bound
}

// A jump table in a section of its own, after the code that uses it.
func ExampleBuilder_Section() {
	e, err := encoder.New(encoder.Mode64, encoder.Intel)
	if err != nil {
		log.Fatal(err)
	}
	b := builder.New(e, builder.Options{})
	table, first := b.NewLabel(), b.NewLabel()
	b.LoadAddress(0, table)
	b.Section(1)
	b.Bind(table)
	b.Delta(4, first, table)
	b.Section(0)
	b.Bind(first)
	b.Op(0xc3)
	code, err := b.Build()
	fmt.Printf("% x %v\n", code, err)
	// Output: 48 8d 05 01 00 00 00 c3 ff ff ff ff <nil>
}

// A jump to a distant address goes through a pointer, unless its form is pinned.
func ExampleBuilder_BindAddress() {
	e, err := encoder.New(encoder.Mode64, encoder.Intel)
	if err != nil {
		log.Fatal(err)
	}
	b := builder.New(e, builder.Options{})
	exit := b.NewLabel()
	b.BindAddress(exit, 1<<32)
	b.Jump(exit)
	code, err := b.Build()
	fmt.Printf("% x %v\n", code, err)

	b.JumpNear(exit)
	_, err = b.Build()
	fmt.Println(err)
	// Output:
	// ff 25 00 00 00 00 00 00 00 00 01 00 00 00 <nil>
	// builder: item 3: label 1, at a distance of 4294967277 bytes, is out of range
}
