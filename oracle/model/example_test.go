package model_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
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

func ExampleInst_Records() {
	inst := model.Decode([]byte{0x0f, 0x0d, 0xc0}, oracle.Mode64)
	for _, record := range inst.Records() {
		fmt.Printf("%s: %s (%v)\n", record.CPUs, record.Does, inst.On(record.Vendor))
	}
	// Output:
	// Intel: has no effect (3 bytes, hint)
	// AMD: faults (refused, invalid)
}

func ExampleClaims() {
	claims := model.Claims{Decoder: xarch.New()}
	prefetch := model.Decode([]byte{0x66, 0x0f, 0x18, 0x00}, oracle.Mode64)
	answer := oracle.Result{Status: oracle.Accepted, Length: 4, Class: oracle.Nop}
	fmt.Println(claims.Depart(&prefetch, &prefetch.Result, &answer))
	// Output: hides-effect
}
