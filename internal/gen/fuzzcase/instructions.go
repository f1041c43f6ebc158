package fuzzcase

import (
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
)

// A form is fixed bytes, then a number of operand bytes that may hold anything.
type form struct {
	bytes   string
	operand int
}

// Lengths are known by construction, so no oracle is trusted for them.
var (
	anyMode = []form{
		{"\x55", 0},         // push
		{"\x5d", 0},         // pop
		{"\xc3", 0},         // ret
		{"\x31\xc0", 0},     // xor
		{"\x01\xd8", 0},     // add
		{"\xff\xe0", 0},     // jmp register
		{"\xff\xd1", 0},     // call register
		{"\xf3\xa4", 0},     // rep movsb
		{"\xf3\x90", 0},     // pause
		{"\x0f\xaf\xc1", 0}, // imul
		{"\x0f\x28\xc1", 0}, // movaps
		{"\xb0", 1},         // mov al
		{"\x74", 1},         // je
		{"\xeb", 1},         // jmp
		{"\x83\xe0", 1},     // and
		{"\x8b\x45", 1},     // load
		{"\xc2", 2},         // ret n
	}
	wideModes = []form{
		{"\xb8", 4},                 // mov eax
		{"\xe8", 4},                 // call
		{"\x0f\x85", 4},             // jne
		{"\x66\xb9", 2},             // mov cx
		{"\x89\x44\x24", 1},         // store to the stack
		{"\x8d\x84\x8b", 4},         // lea with an index
		{"\xf0\xff\x05", 4},         // lock inc
		{"\xc7\x84\x24", 8},         // store of a constant
		{"\x66\x0f\x3a\x0f\xc1", 1}, // palignr
	}
	forms = map[oracle.Mode][]form{
		oracle.Mode16: append([]form{{"\xb8", 2}, {"\xe8", 2}, {"\x66\xb9", 4}, {"\x8d\x80", 2}, {"\x41", 0}}, anyMode...),
		oracle.Mode32: append(append([]form{{"\x41", 0}, {"\x67\x8b\x80", 2}, {"\xa1", 4}}, anyMode...), wideModes...),
		oracle.Mode64: append(append([]form{{"\x48\xb8", 8}, {"\x49\x90", 0}, {"\x41\x54", 0}, {"\x48\x8d\x05", 4}}, anyMode...), wideModes...),
	}
)

func instruction(mode oracle.Mode, choice uint8, operand uint64) []byte {
	f := pick(forms[mode], choice)
	return binary.LittleEndian.AppendUint64([]byte(f.bytes), operand)[:len(f.bytes)+f.operand]
}
