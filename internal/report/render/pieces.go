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
