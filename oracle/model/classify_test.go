package model

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func TestClassAndDescription(t *testing.T) {
	for _, c := range []struct {
		mode   oracle.Mode
		hex    string
		length uint8
		class  oracle.Class
		words  string
	}{
		{64, "416690", 3, oracle.Nop, "NOP"},
		{64, "664190", 3, oracle.Other, "exchanges AX with R8W, because of REX.B"},
		{64, "f34190", 3, oracle.Hint, "PAUSE"},
		{64, "f3f24190", 4, oracle.Other, "exchanges"},
		{32, "4190", 1, oracle.Other, "INC or DEC"},
		{64, "f090", 0, oracle.Invalid, "LOCK"},
		{64, strings.Repeat("66", 14) + "90", 15, oracle.Nop, "NOP"},
		{64, strings.Repeat("66", 15) + "90", 0, oracle.Invalid, "15 bytes"},
		{64, "0f1f", 0, oracle.Truncated, "cut off"},
		{64, "", 0, oracle.Truncated, "cut off"},
		{16, "0f1f440000", 4, oracle.Nop, "NOP"},
		{32, "670f1f840000", 6, oracle.Nop, "NOP"},
		{64, "f30f1efa", 4, oracle.Hint, "ENDBR64"},
		{64, "0f1900", 3, oracle.Hint, "reserved"},
		{64, "0f0b", 2, oracle.Trap, "UD2"},
		{64, "4889f6", 3, oracle.Filler, "RSI to itself"},
		{64, "4c89f6", 3, oracle.Other, "changes RSI"},
		{64, "87c0", 2, oracle.Other, "top half of RAX"},
		{64, "88e4", 2, oracle.Filler, "AH"},
		{64, "67488d7600", 5, oracle.Other, "top half of RSI"},
		{32, "678d7400", 4, oracle.Other, "top half of ESI"},
		{32, "668db600000100", 7, oracle.Filler, "SI to itself"},
		{32, "8d343500000000", 7, oracle.Filler, "ESI to itself"},
		{32, "8d347500000000", 7, oracle.Other, "changes ESI"},
		{64, "4e8d242500000000", 8, oracle.Filler, "R12 to itself"},
		{64, "488d2d00000000", 7, oracle.Other, "changes RBP"},
		{16, "8d7400", 3, oracle.Filler, "SI to itself"},
		{64, "8dc0", 0, oracle.Invalid, "LEA with a register"},
		{32, "66e90000", 4, oracle.Other, "cuts EIP"},
		{64, "66e900000000", 6, oracle.Other, "Intel and AMD"},
		{64, "06", 0, oracle.Invalid, "no instruction"},
		{64, "62f17c4810442401", 8, oracle.Other, "not a padding"},
	} {
		code, _ := hex.DecodeString(c.hex)
		inst := Decode(code, c.mode)
		if inst.Length != c.length || inst.Class != c.class || !strings.Contains(inst.Describe(), c.words) {
			t.Errorf("%s in %d-bit mode: %v, %q; want %d, %v, %q", c.hex, c.mode, inst.Result, inst.Describe(), c.length, c.class, c.words)
		}
	}
}

// FuzzDecode checks that an instruction is made by its own bytes alone: it needs them all, and no more.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"\x66\x0f\x1f\x84\x00\x00\x00\x00\x00", "\xc4\xe3\x79\x0f\xc0\x01", "\x8f\xc0\x90", "\xf7\x04\x25\x00\x00\x00\x00\x01\x00\x00\x00", "\x66\xd5\x80\x1f\x44\x00\x00", "\x62\xf4\x7d\x08\xf7\xc0\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, mode := range []oracle.Mode{16, 32, 64} {
			inst := Decode(code, mode)
			if inst.Describe() == "" || inst.Length > oracle.MaxLength {
				t.Fatalf("%x in %d-bit mode: %+v", code, mode, inst)
			}
			if inst.Length == 0 {
				continue
			}
			if alone := Decode(code[:inst.Length:inst.Length], mode); alone != inst {
				t.Errorf("%x in %d-bit mode: %+v, but alone %+v", code, mode, inst, alone)
			}
			for end := range inst.Length {
				if cut := Decode(code[:end:end], mode); cut.Class != oracle.Truncated {
					t.Errorf("%x in %d-bit mode is %v, not truncated", code[:end], mode, cut.Class)
				}
			}
		}
	})
}
