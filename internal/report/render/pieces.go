package render

import (
	"encoding/hex"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A piece is one instruction of some bytes, or a stretch that is not shown as instructions.
type piece struct {
	at     int
	code   []byte
	inst   model.Inst
	kind   pieceKind
	faulty bool
}

type pieceKind int

const (
	instruction pieceKind = iota
	jumpedOver
	elided
)

// split cuts code where execution from its first byte would, so it follows
// forward jumps. It also cuts at fault, which is -1 if no instruction is at fault.
func split(code []byte, mode oracle.Mode, fault int) []piece {
	var pieces []piece
	for at := 0; at < len(code); {
		end := len(code)
		if at < fault && fault < end {
			end = fault
		}
		inst := model.Decode(code[at:end], mode)
		next := end // bytes that are no instruction stay together
		if inst.Length > 0 {
			next = at + int(inst.Length)
		} else if inst.Flaw == model.IllegalLock && inst.Family() <= model.HintSpace && inst.Family() != model.Outside {
			next = at + int(inst.ImmAt) // a locked NOP or hint, which has no immediate
		}
		pieces = append(pieces, piece{at: at, code: code[at:next], inst: inst, faulty: at == fault})
		if inst.Flow() == model.Jump && inst.Disp > 0 && int(inst.Disp) <= end-next {
			pieces = append(pieces, piece{at: next, code: code[next : next+int(inst.Disp)], kind: jumpedOver})
			next += int(inst.Disp)
		}
		at = next
	}
	return pieces
}

// witness splits a finding's bytes, and keeps of a long padding only its ends
// and the instructions around the faulty one. It is empty if they are not hex.
func witness(f *report.Finding) []piece {
	code, err := hex.DecodeString(f.Bytes)
	if err != nil {
		return nil
	}
	fault := -1
	if len(f.Answers) > 0 || f.Offset > 0 {
		fault = f.Offset
	}
	pieces := split(code, f.Mode, fault)
	keep := func(i int) bool {
		if len(pieces) <= 6 || i < 2 || i == len(pieces)-1 {
			return true
		}
		return pieces[i-1].faulty || pieces[i].faulty || pieces[i+1].faulty
	}
	var kept []piece
	for i, p := range pieces {
		switch {
		case keep(i), keep(i-1) && keep(i+1):
			kept = append(kept, p)
		case keep(i - 1):
			kept = append(kept, piece{at: p.at, code: p.code, kind: elided})
		default:
			gap := &kept[len(kept)-1]
			gap.code = code[gap.at : p.at+len(p.code)]
		}
	}
	return kept
}

// mostBytes is how many bytes of a piece are shown: enough for an instruction that is too long.
const mostBytes = 20

// String gives the piece's bytes, or says what stands in their place.
func (p piece) String() string {
	switch {
	case p.kind == jumpedOver:
		return "(" + plural(len(p.code), "byte") + " jumped over)"
	case p.kind == elided:
		return moreBytes(len(p.code))
	case len(p.code) > mostBytes:
		return fmt.Sprintf("% X %s", p.code[:mostBytes], moreBytes(len(p.code)-mostBytes))
	}
	return fmt.Sprintf("% X", p.code)
}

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
