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
	Marked   bool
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
	pieces := witness(f)
	for _, p := range pieces {
		line := diagramLine{At: p.at, Fields: p.fields(), Marked: p.faulty && len(pieces) > 1}
		if line.Fields == nil {
			line.Words = p.String()
		} else if len(p.code) > mostBytes {
			line.Words = moreBytes(len(p.code) - mostBytes)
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

// fields cuts an instruction into its parts. What the model could not place comes last, in no part.
func (p piece) fields() []field {
	if p.kind != instruction {
		return nil
	}
	code, in := p.code[:min(len(p.code), mostBytes)], &p.inst
	ends := []uint8{in.OpcodeAt, in.ModRMAt, in.SIBAt, in.DispAt, in.ImmAt, in.Length, mostBytes}
	var fields []field
	at := 0
	for i, part := range []string{"prefix", "opcode", "modrm", "sib", "disp", "imm", "rest"} {
		if end := min(int(ends[i]), len(code)); end > at {
			fields = append(fields, field{part, fmt.Sprintf("% X", code[at:end])})
			at = end
		}
	}
	return fields
}
