// Package model is nopdiff's own statement of the x86 architecture: the class
// of every padding-family encoding, and the length of any instruction (legacy,
// VEX, EVEX, XOP, 3DNow! and APX). It shares nothing with the reference encoder.
//
// The padding family is 90, 0F 0D, 0F 18..1F, LEA, MOV and XCHG between
// registers, HLT, INT3, UD2, the marks' MOV to EBX and direct JMP, with any
// prefixes. Outside it the model gives a length and abstains on validity. As an
// oracle it abstains altogether on an opcode that does not exist: see [Inst.Exists].
//
// Where CPUs differ it gives both answers: see [Inst.Records]. Padding with
// APX's REX2 prefix is such a case, since it faults on a CPU without APX.
package model

import "github.com/nopdiff/nopdiff/oracle"

// New returns the model as an oracle.
func New() oracle.Oracle { return judge{} }

type judge struct{}

func (judge) Info() oracle.Info {
	return oracle.Info{Name: "model", Version: "1", Role: oracle.Model}
}

func (judge) Judge(batch oracle.Batch, out []oracle.Result) error {
	var inst Inst
	for i := range batch.Inputs {
		inst.Decode(batch.Inputs[i].Code(), batch.Mode)
		// Field by field: one wide load of these fresh narrow stores would stall.
		r := &out[i]
		r.Status, r.Length, r.Class, r.Effect, r.Next = inst.Status, inst.Length, inst.Class, inst.Effect, inst.Next
		if inst.Status != oracle.Accepted {
			*r = inst.Verdict(batch.Inputs[i].Code())
		}
	}
	return nil
}

func (judge) Describe(mode oracle.Mode, code []byte) string {
	inst := Decode(code, mode)
	if inst.Flaw != UnknownOpcode && !inst.Exists(code) {
		return "is no instruction that the model knows"
	}
	return inst.Describe()
}

func (judge) Close() error { return nil }
