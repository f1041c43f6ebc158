package program

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/disasm"
)

// gap follows each input. From any of its bytes it decodes as one instruction
// that ends where the gap does, and a cut-off instruction takes at most 9 of
// them (SIB, disp32, imm32). So decoding is in step again at the next input.
const gap = "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90"

func layOut(inputs []oracle.Input) []byte {
	var image []byte
	for i := range inputs {
		image = append(append(image, inputs[i].Code()...), gap...)
	}
	return image
}

// A Visitor gets the first instruction of input i. For a refusal, length is 0 and there is no text.
type Visitor func(i, length int, text []byte)

// A listing is a tool's output, at one of its lines.
type listing struct {
	*Tool
	address int // -1 after the last line
	text    []byte
	rest    []byte
}

// advance moves to the next line that has an address.
func (l *listing) advance() {
	for len(l.rest) > 0 {
		var line []byte
		line, l.rest, _ = bytes.Cut(l.rest, []byte{'\n'})
		label, text := l.Split(line)
		if address, err := strconv.ParseUint(string(bytes.TrimSpace(label)), 16, 31); err == nil {
			l.address, l.text = int(address), text
			return
		}
	}
	l.address, l.text = -1, nil
}

// Read finds each input's first instruction in the disassembly of layOut's bytes.
func (t *Tool) Read(output []byte, batch oracle.Batch, visit Visitor) error {
	l := listing{Tool: t, rest: output}
	l.advance()
	var text []byte
	start := 0
	for i := range batch.Inputs {
		code := batch.Inputs[i].Code()
		for l.address >= 0 && l.address < start {
			l.advance()
		}
		if l.address != start {
			return fmt.Errorf("the listing has no instruction at %#x, where input %x begins", start, code)
		}
		length, lines := 0, 0
		for text = text[:0]; length >= 0 && length <= len(code) && disasm.OnlyPrefixes(code[:length], batch.Mode); lines++ {
			text = append(append(text, l.text...), ' ')
			l.advance()
			length = l.address - start
		}
		if length < 0 || length > len(code) || lines > 1 && !t.JoinsPrefixes || t.refuses(text) {
			visit(i, 0, nil)
		} else {
			visit(i, length, text)
		}
		start += len(code) + len(gap)
	}
	return nil
}

func (t *Tool) refuses(text []byte) bool {
	return slices.ContainsFunc(t.Refusals, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}
