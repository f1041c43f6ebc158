package disasm

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/native"
)

// A Numbered is a C decoder that gives each mnemonic a number. The numbers change
// between releases, so it is asked for the name of each, once.
type Numbered struct {
	native.Loop
	StatusBits, Refusal uintptr // of the function's result, and their value if it refuses
	IDAt, LengthAt      int     // in its output

	Name func(id uint16) string
	Text func(mode oracle.Mode, code []byte) []byte

	claims [1 << 16]oracle.Class // of the mnemonic, plus 1
}

// Judge is that of [oracle.Oracle].
func (n *Numbered) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i, reply := range n.Each(batch) {
		r, in := &out[i], &batch.Inputs[i]
		if reply.Value&n.StatusBits == n.Refusal {
			*r = oracle.Result{Status: oracle.Refused}
			continue
		}
		id, length := binary.LittleEndian.Uint16(reply.Output[n.IDAt:]), reply.Output[n.LengthAt]
		class := n.claims[id] - 1
		if class >= oracle.Other {
			class = n.lookCloser(id, batch.Mode, in.Bytes[:min(length, in.Len)])
		}
		// A whole Result would be copied by one wide load of narrow stores, which stalls.
		r.Status, r.Length, r.Class, r.Effect, r.Next = oracle.Accepted, length, class, 0, 0
	}
	return nil
}

// Describe is that of [oracle.Oracle].
func (n *Numbered) Describe(mode oracle.Mode, code []byte) string { return Tidy(n.Text(mode, code)) }

func (n *Numbered) lookCloser(id uint16, mode oracle.Mode, inst []byte) oracle.Class {
	if n.claims[id] == 0 {
		n.claims[id] = named([]byte(n.Name(id))) + 1
	}
	switch class := n.claims[id] - 1; {
	case class != oracle.Other:
		return class
	case is90(inst):
		return Class(n.Text(mode, inst), inst)
	}
	return oracle.Unknown
}
