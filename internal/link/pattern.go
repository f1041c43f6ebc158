package link

import (
	"strconv"
	"strings"
)

// A pattern is bytes that depend on the registers of a sequence, written as words:
//
//	8b        a byte
//	05^reg.A  a byte, with some bits of register A flipped in: see registerBits
//	40?^R.A   the same, but left out if no bit is flipped, as an optional REX is
//	<slot>    a field that the linker fills in: 4 bytes, or 8 for <pltoff>
//	;         the end of an instruction, where a linker needs the next to follow at once
//	|         the end of an instruction, where other code may stand
type pattern string

// registerBits gives the bits of a register's number at their place in a byte.
var registerBits = map[string]func(r byte) byte{
	"reg": func(r byte) byte { return r & 7 << 3 },       // in ModRM, and the index of SIB
	"rm":  func(r byte) byte { return r & 7 },            // in ModRM, and the base of SIB
	"R":   func(r byte) byte { return r&8>>1 | r&16<<2 }, // in REX and REX2
	"B":   func(r byte) byte { return r&8>>3 | r&16 },    // in REX and REX2
	"eR":  func(r byte) byte { return r&8<<4 | r&16 },    // in the first byte of EVEX
	"eB":  func(r byte) byte { return r&8<<2 | r&16>>1 }, // in the first byte of EVEX
	"v":   func(r byte) byte { return r & 15 << 3 },      // in the second
	"V":   func(r byte) byte { return r & 16 >> 1 },      // in the third
}

// A template is a pattern with its registers chosen.
type template struct {
	code   []byte // with zeros in the fields
	fields []field
	joints []joint
}

type field struct {
	at, size int
	name     string
}

// A joint is where one instruction of a template ends and the next begins.
type joint struct {
	at    int
	loose bool // other code may stand here
}

func (p pattern) with(registers Registers) (t template) {
	for word := range strings.FieldsSeq(string(p)) {
		switch {
		case word == ";" || word == "|":
			t.joints = append(t.joints, joint{len(t.code), word == "|"})
		case word[0] == '<':
			f := field{len(t.code), 4, strings.Trim(word, "<>")}
			if f.name == "pltoff" {
				f.size = 8
			}
			t.fields = append(t.fields, f)
			t.code = append(t.code, make([]byte, f.size)...)
		default:
			t.code = appendByte(t.code, word, registers)
		}
	}
	return t
}

func appendByte(code []byte, word string, registers Registers) []byte {
	plain, err := strconv.ParseUint(word[:2], 16, 8)
	if err != nil {
		panic("link: a pattern has the word " + word)
	}
	flips, optional := strings.CutPrefix(word[2:], "?")
	var bits byte
	for flip := range strings.SplitSeq(flips, "^") {
		if place, name, ok := strings.Cut(flip, "."); ok {
			bits ^= registerBits[place](byte(registers[name[0]-'A']))
		}
	}
	if optional && bits == 0 {
		return code
	}
	return append(code, byte(plain)^bits)
}

func (p pattern) renamed(field, to string) pattern {
	return pattern(strings.Replace(string(p), field, to, 1))
}

// instructions divides the code at its joints.
func (t template) instructions() (all [][]byte) {
	at := 0
	for _, j := range t.joints {
		all = append(all, t.code[at:j.at:j.at])
		at = j.at
	}
	return append(all, t.code[at:])
}
