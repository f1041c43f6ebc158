package oracle_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

func ExampleOracle() {
	batch := oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{
		oracle.NewInput([]byte{0x41, 0x66, 0x90}),
		oracle.NewInput([]byte{0x66, 0x41, 0x90}),
	}}
	results := make([]oracle.Result, len(batch.Inputs))
	if err := model.New().Judge(batch, results); err != nil {
		panic(err)
	}
	fmt.Printf("%v; %v\n", results[0], results[1])
	// Output: 3 bytes, nop; 3 bytes, other
}

func ExampleDepart() {
	lockedNop := []byte{0xf0, 0x90}
	truth, _ := oracle.JudgeOne(model.New(), oracle.Mode64, lockedNop)
	answer, _ := oracle.JudgeOne(xarch.New(), oracle.Mode64, lockedNop)
	fmt.Println(truth, "but x86asm", oracle.Depart(truth, answer), "it")
	// Output: refused, invalid but x86asm accepts it
}
