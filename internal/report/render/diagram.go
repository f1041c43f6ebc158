package render

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/report"
)

// A diagram is a finding's bytes, and under them how far each oracle reads.
type diagram struct {
	Lines []diagramLine
	Raw   string // bytes that are not hex
}

type diagramLine struct {
	At       int
	Fields   []field
	Words    string // in place of bytes that are not shown
	Faulty   bool
	Readings []reading
}

// A field is the bytes of one part of an instruction.
type field struct{ Part, Hex string }

type reading struct {
	report.Answer
	Span  int // in bytes
	Words string
}

func diagramOf(f *report.Finding) diagram {
	const mostAnswers = 24
	var readings []reading
	for _, a := range f.Answers[:min(len(f.Answers), mostAnswers)] {
		readings = append(readings, reading{a, min(max(a.Length, 0), mostBytes), answerWords(a)})
	}
	var d diagram
	for _, p := range witness(f) {
		line := diagramLine{At: p.at, Fields: p.fields(), Faulty: p.faulty}
		if line.Fields == nil {
			line.Words = p.String()
		} else if len(p.code) > mostBytes {
			line.Words = "(" + plural(len(p.code)-mostBytes, "more byte") + ")"
		}
		if p.faulty {
			line.Readings, readings = readings, nil
		}
		d.Lines = append(d.Lines, line)
	}
	if len(d.Lines) == 0 {
		d.Raw = f.Bytes
	}
	if len(readings) > 0 {
		d.Lines = append(d.Lines, diagramLine{At: f.Offset, Readings: readings})
	}
	return d
}

// fields cuts an instruction into its parts. Of one that ends early, the rest goes to the part that had begun.
func (p piece) fields() []field {
	if p.kind != instruction {
		return nil
	}
	code := p.code[:min(len(p.code), mostBytes)]
	parts := []string{"prefix", "opcode", "modrm", "sib", "disp", "imm"}
	ends := []uint8{p.inst.OpcodeAt, p.inst.ModRMAt, p.inst.SIBAt, p.inst.DispAt, p.inst.ImmAt, 0}
	var fields []field
	at := 0
	for i, part := range parts {
		end := min(int(ends[i]), len(code))
		if end < at || i == len(parts)-1 || i > 0 && end == 0 {
			end = len(code)
		}
		if i == 0 && ends[0] == 0 && ends[1] == 0 && p.inst.Prefixes != 0 {
			end = len(code) // no opcode was reached
		}
		if end > at {
			fields = append(fields, field{part, fmt.Sprintf("% x", code[at:end])})
		}
		at = end
	}
	return fields
}
