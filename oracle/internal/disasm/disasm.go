// Package disasm turns what a disassembler says into the class that it claims.
package disasm

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
)

// OnlyPrefixes reports whether every byte of code is a prefix in the mode.
func OnlyPrefixes(code []byte, mode oracle.Mode) bool {
	for _, b := range code {
		switch b {
		case 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3:
		default:
			if b&0xf0 != 0x40 || mode != oracle.Mode64 {
				return false
			}
		}
	}
	return true
}

// is90 reports whether a whole instruction is opcode 90 with any prefixes.
func is90(inst []byte) bool {
	last := len(inst) - 1
	if last < 0 || inst[last] != 0x90 {
		return false
	}
	if hasREX2 := last >= 2 && inst[last-2] == 0xd5 && inst[last-1] < 0x80; hasREX2 {
		last -= 2
	}
	return OnlyPrefixes(inst[:last], oracle.Mode64)
}

// Class gives the claim that Intel-syntax text makes of a whole instruction: see [oracle.Result].
func Class(text, inst []byte) oracle.Class {
	for word := range bytes.FieldsSeq(text) {
		switch class := named(word); {
		case class == oracle.Other:
			_, operands, _ := bytes.Cut(text, word)
			first, second, _ := bytes.Cut(operands, []byte{','})
			if !is90(inst) || bytes.Equal(bytes.TrimSpace(first), bytes.TrimSpace(second)) {
				return oracle.Unknown
			}
			return class
		case class != oracle.Unknown:
			return class
		}
	}
	return oracle.Unknown
}

// Result is the answer of a decoder that read inst and printed text. With no bytes it is a refusal.
func Result(text, inst []byte) oracle.Result {
	if len(inst) == 0 {
		return oracle.Result{Status: oracle.Refused}
	}
	return oracle.Result{Status: oracle.Accepted, Length: uint8(len(inst)), Class: Class(text, inst)}
}

// named gives the class of a mnemonic. For Other, the operands decide.
func named(mnemonic []byte) oracle.Class {
	switch string(mnemonic) {
	case "nop":
		return oracle.Nop
	case "pause":
		return oracle.Hint
	case "xchg":
		return oracle.Other
	}
	if bytes.HasPrefix(mnemonic, []byte("hint_nop")) { // ndisasm numbers the reserved hints
		return oracle.Nop
	}
	return oracle.Unknown
}

// Tidy puts text on one line, with single spaces.
func Tidy(text []byte) string { return string(bytes.Join(bytes.Fields(text), []byte{' '})) }
