package cpu_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/cpu"
)

func ExampleOpen() {
	o, err := cpu.Open()
	if err != nil {
		fmt.Println(err) // not every machine has this oracle
		return
	}
	defer o.Close()

	lea := []byte{0x8d, 0x76, 0x00}
	fmt.Println("32-bit:", o.Describe(oracle.Mode32, lea))
	fmt.Println("64-bit:", o.Describe(oracle.Mode64, lea))
}
