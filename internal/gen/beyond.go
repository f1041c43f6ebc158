package gen

import (
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// This file has what a decoder is asked beyond the sweep, which has short runs of prefixes, few SIB bytes and only zeros after them.

// padded follows code with zeros: enough for any displacement, and up to 15 bytes, so that a decoder may find it longer than it is.
func padded(code string) oracle.Input {
	in := oracle.NewInput([]byte(code + "\x00\x00\x00\x00"))
	in.Len = max(in.Len, oracle.MaxLength)
	return in
}

// appendMixedRuns puts each prefix at each place of long runs. A decoder may have room for only so
// many prefixes, or so many kinds. The bodies show whether LOCK, F3, a REX, 67 or 66 was heeded.
func appendMixedRuns(inputs []oracle.Input, mode oracle.Mode) []oracle.Input {
	kinds := legacyPrefixes
	if mode == oracle.Mode64 {
		kinds += "\x40\x41\x48"
	}
	for _, around := range []struct {
		prefixes string
		bodies   []string
	}{
		{"\x36\x64\x2e\x26\x3e\x65", []string{"\x90", "\x0f\x1f\x04", "\xbb", "\x8d\x00"}},
		{"\x36\x64\x67\x2e\x26\x66\xf2\x3e\x65", []string{"\x90", "\x0f\x1f\x04"}},
		{"\x66", []string{"\x90", "\x8d\x1f"}},
		{"\x67", []string{"\x8d\x34"}},
	} {
		for length := 3; length < oracle.MaxLength; length++ {
			run := strings.Repeat(around.prefixes, length)[:length]
			for place := range length {
				for i := range len(kinds) {
					for _, body := range around.bodies {
						inputs = append(inputs, padded(run[:place]+kinds[i:i+1]+run[place+1:]+body))
					}
				}
			}
		}
	}
	return inputs
}

// appendRepeatedSizes repeats 66 and 67 on ordinary instructions whose length depends on them. A second one must not cancel the first.
func appendRepeatedSizes(inputs []oracle.Input, _ oracle.Mode) []oracle.Input {
	withImmediate := []string{"\x05", "\x68", "\x69\xc0", "\x81\xc0", "\xa9", "\xb8", "\xc7\xc0", "\xf7\xc0"}
	withAddress := []string{"\xa1", "\x8b\x04", "\x8b\x06", "\x81\x80"}
	for count := 1; count <= 4; count++ {
		for _, run := range runs("\x66\x67", count) {
			for _, body := range slices.Concat(withImmediate, withAddress) {
				inputs = append(inputs, padded(run+body))
			}
		}
	}
	return inputs
}

// appendEverySIB gives each SIB byte with each size of displacement. LEA has it with each register, since that decides what is a filler.
func appendEverySIB(inputs []oracle.Input, mode oracle.Mode) []oracle.Input {
	// The first gives a SIB byte, and lets a LEA be a filler.
	prefixes := map[oracle.Mode][]string{
		oracle.Mode16: {"\x67"}, oracle.Mode32: {"", "\x66"}, oracle.Mode64: {"\x48", "", "\x67", "\x41", "\x42"},
	}[mode]
	var heads []string
	for _, mod := range []byte{0x04, 0x44, 0x84} {
		for _, prefix := range prefixes {
			heads = append(heads, prefix+"\x0f\x1f"+string([]byte{mod}))
		}
		heads = append(heads, prefixes[0]+"\x0f\x18"+string([]byte{mod | 0x08}))
	}
	for reg := range byte(8) {
		heads = append(heads, prefixes[0]+"\x8d"+string([]byte{0x04 | reg<<3}), prefixes[0]+"\x8d"+string([]byte{0x44 | reg<<3}))
	}
	heads = append(heads, prefixes[0]+"\x8d\xb4")
	for _, head := range heads {
		for sib := range 256 {
			inputs = append(inputs, padded(head+string([]byte{byte(sib)})))
		}
	}
	return inputs
}

// appendEveryByte gives each value to each byte of a displacement or an immediate, and to the byte after an instruction that has neither.
func appendEveryByte(inputs []oracle.Input, mode oracle.Mode) []oracle.Input {
	heads := []string{"\x90", "\x0f\x1f\x00", "\x0f\x1f\x40", "\x0f\x1f\x80", "\x0f\x18\x48", "\xeb", "\xe9", "\xbb"}
	heads = append(heads, map[oracle.Mode][]string{
		oracle.Mode16: {"\x0f\x1f\x06", "\x8d\x74", "\x8d\xb4", "\x67\x0f\x1f\x80"},
		oracle.Mode32: {"\x0f\x1f\x05", "\x0f\x1f\x44\x00", "\x0f\x1f\x84\x00", "\x8d\x76", "\x8d\xb6", "\x67\x0f\x1f\x80"},
		oracle.Mode64: {"\x0f\x1f\x05", "\x0f\x1f\x44\x00", "\x0f\x1f\x84\x00", "\x48\x8d\x76", "\x48\x8d\xb6"},
	}[mode]...)
	for _, head := range heads {
		zeros := padded(head)
		end := max(int(model.Decode(zeros.Code(), mode).Length), len(head)+1)
		for place := len(head); place < end; place++ {
			for value := 1; value < 256; value++ {
				in := zeros
				in.Bytes[place] = byte(value)
				inputs = append(inputs, in)
			}
		}
	}
	return inputs
}

// appendAfterInvalid asks a right instruction straight after each sort of invalid one, since a decoder that gives
// up early may keep the prefixes that it has read. It also puts the invalid one after the right one in the same bytes.
func appendAfterInvalid(inputs []oracle.Input, mode oracle.Mode) []oracle.Input {
	invalid := []string{
		"\xf0\x90", "\xf0\x0f\x1f\x00", "\x8d\xc0", // LOCK, and LEA of a register
		strings.Repeat("\x2e", 15) + "\x90", strings.Repeat("\x2e", 12) + "\x0f\x1f\x80\x00\x00\x00\x00", // too long
		"\x2e", "\x0f", "\x0f\x1f", "\x0f\x1f\x44", "\x0f\x1f\x80\x00", "\xbb\x00", // cut off in each part
		"\x0f\x04", "\x0f\x38\xac\x00", "\xff\xf8", "\xc5\xf8\x00\x00", // no such opcode
	}
	prefixes := []string{"", "\x66", "\x67", "\xf3", "\xf0"}
	if mode == oracle.Mode64 {
		invalid, prefixes = append(invalid, "\xd5\x00\x66\x90", "\x06"), append(prefixes, "\x49")
	}
	for _, bad := range invalid {
		for _, right := range []string{"\x90", "\x0f\x1f\x04", "\xbb", "\x89\xf6"} {
			code := Complete([]byte(right), mode)
			for _, prefix := range prefixes {
				inputs = append(inputs, oracle.NewInput([]byte(prefix+bad)), padded(right))
			}
			inputs = append(inputs, oracle.NewInput(append(code, bad...)))
		}
	}
	return inputs
}
