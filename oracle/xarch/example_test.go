package xarch_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

func ExampleNew() {
	fmt.Println(oracle.JudgeOne(xarch.New(), oracle.Mode64, []byte{0x0f, 0x1f, 0x00}))
	fmt.Println(oracle.JudgeOne(xarch.New(), oracle.Mode64, []byte{0x0f, 0x1f}))
	// Output:
	// 3 bytes, nop <nil>
	// refused <nil>
}
