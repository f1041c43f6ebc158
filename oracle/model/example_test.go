package model_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func ExampleDecode() {
	for _, mode := range []oracle.Mode{oracle.Mode32, oracle.Mode64} {
		inst := model.Decode([]byte{0x8d, 0x76, 0x00}, mode)
		fmt.Println(inst.Class, "- it", inst.Describe())
	}
	// Output:
	// filler - it is a LEA of ESI to itself, with no effect
	// other - it is a LEA of ESI to itself, which clears the top half of RSI
}
