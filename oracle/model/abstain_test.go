package model

import (
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

// No decoder can show that the model guesses a length where nothing is assigned.
func TestMapZeroOfVEXHoldsOnlyTwoJumps(t *testing.T) {
	for opcode := range 256 {
		inst := Decode([]byte{0xc4, 0xe0, 0x78, byte(opcode), 0xc0, 0, 0, 0, 0}, oracle.Mode64)
		if isJump := opcode == 0x74 || opcode == 0x75; (inst.Status == oracle.Abstained) == isJump {
			t.Errorf("opcode %02X is %v", opcode, inst.Result)
		}
	}
}
