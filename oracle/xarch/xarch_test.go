package xarch

import (
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func TestContract(t *testing.T) {
	oracletest.Run(t, func() (oracle.Oracle, error) { return New(), nil })
}

func TestPanicCostsOneAnswer(t *testing.T) {
	d := decoder{func(code []byte, mode int) (x86asm.Inst, error) {
		if code[0] == 0xcc {
			panic("planted")
		}
		return x86asm.Decode(code, mode)
	}}
	out := make([]oracle.Result, 2)
	err := d.Judge(oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{oracle.NewInput([]byte{0xcc}), oracle.NewInput([]byte{0x90})}}, out)
	if err != nil || out[0].Status != oracle.Crashed || out[1].Class != oracle.Nop {
		t.Errorf("got %v, %v; want a crash and then a NOP", out, err)
	}
	if text := d.Describe(oracle.Mode64, []byte{0xcc}); text != "" {
		t.Errorf("Describe gave %q", text)
	}
}
