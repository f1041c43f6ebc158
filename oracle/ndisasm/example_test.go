package ndisasm_test

import (
	"fmt"
	"log"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/ndisasm"
)

func ExampleOpen() {
	decoder, err := ndisasm.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer decoder.Close()
	code := []byte{0x0f, 0x1f, 0x00}
	result, err := oracle.JudgeOne(decoder, oracle.Mode64, code)
	fmt.Println(result, decoder.Describe(oracle.Mode64, code), err)
}
