package object

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Assume gives the object the mode that the user states, where that can be true
// of it. No header says 16 bits, and an assembler puts code of any mode in a
// relocatable object. Of a file that was only found in a folder, the user has
// said less: it becomes 16-bit only if its code reads no worse so. With no mode
// stated, the same holds for what a compiler has made as 16-bit code.
func (o *Object) Assume(mode oracle.Mode, named bool) {
	if mode == 0 && o.Mode == oracle.Mode32 && o.returnsWide() {
		mode, named = oracle.Mode16, false
	}
	applies := named && !o.Linked
	if mode == oracle.Mode16 && o.Mode == oracle.Mode32 {
		applies = named || o.misreadings(mode) <= o.misreadings(o.Mode)
	}
	if applies && mode != 0 && mode != o.Mode && !o.Dump {
		o.Mode = mode
		o.Format = fmt.Sprintf("%s, as %d-bit", o.Format, mode)
	}
}

// returnsWide reports whether most returns are 66 C3, as compilers write them in 16-bit code and never in other code.
func (o *Object) returnsWide() bool {
	wide, all := 0, 0
	for _, s := range o.Sections {
		wide += bytes.Count(s.Code, []byte{0x66, 0xc3})
		all += bytes.Count(s.Code, []byte{0xc3})
	}
	return 2*wide > all
}

// misreadings counts the signs of a wrong operand size in a straight reading:
// an invalid instruction, or one that starts in the top half of a small number.
func (o *Object) misreadings(mode oracle.Mode) (count int) {
	for _, s := range o.Sections {
		for code := s.Code; len(code) > 1; {
			length := model.Decode(code, mode).Length
			if length == 0 || code[0] == 0 && code[1] == 0 {
				count++
			}
			code = code[max(length, 1):]
		}
	}
	return count
}

// startsWithTable reports whether a straight reading of the first bytes meets
// zeros again and again, as in a row of small numbers, and no way out.
func startsWithTable(code []byte, mode oracle.Mode) bool {
	const head, leastRuns = 48, 3
	runs := 0
	for at := 0; at < head && len(code) > 4*head; {
		in := model.Decode(code[at:], mode)
		if code[at] == 0 && code[at+1] == 0 {
			runs++
			at = head - len(bytes.TrimLeft(code[at:head], "\x00"))
		} else if flow := in.Flow(); flow == model.Jump || flow == model.Return {
			break
		} else {
			at += max(int(in.Length), 1)
		}
	}
	return runs >= leastRuns
}
