package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// WholeInstructions is broken by padding that ends inside an instruction.
var WholeInstructions = &Rule{Name: "whole-instructions",
	Doc: "The last instruction of padding ends with it. One that runs over swallows the code that follows.",
	padding: func(s *step) *Violation {
		if s.Class != oracle.Truncated || s.foreign() != nil {
			return nil
		}
		v := s.breaks("", "runs past the end of the padding, and swallows the code that follows")
		if s.Family() == model.LoadAddress {
			return v.asPlace("16-bit", s.its("is a filler of 16-bit code, which is longer in this mode and swallows what follows"))
		}
		return v.asPlace("cut off", s.its("is a NOP that is cut off"))
	}}

// foreign completes a cut-off instruction with zeros, and returns it if its
// opcode is no padding at all. That matters more: a lone 00 is zero fill.
func (s *step) foreign() *model.Inst {
	filled := oracle.NewInput(s.code)
	if whole := model.Decode(filled.Bytes[:], s.Image.Mode); s.ModRMAt > 0 && whole.Status == oracle.Sized {
		return &whole
	}
	return nil
}

// ValidEncoding is broken by padding that faults.
var ValidEncoding = &Rule{Name: "valid-encoding",
	Doc: "No instruction of padding faults on decoding: none has LOCK, is over 15 bytes, does not exist, or needs APX where --cpu does not have it.",
	padding: func(s *step) *Violation {
		if s.Class != oracle.Invalid {
			return nil
		}
		return s.breaks(fmt.Sprint(s.Flaw), s.Describe()).asPlace(s.Describe(), s.its(s.Describe()))
	}}

// JumpTarget is broken by a jump over padding that misses.
var JumpTarget = &Rule{Name: "jump-target",
	Doc: "A jump in padding goes forward, lands inside the padding or at its end, and keeps the whole instruction pointer on every CPU.",
	padding: func(s *step) *Violation {
		switch {
		case s.Effect&oracle.Jumps == 0:
		case s.Effect&oracle.CutsIP != 0:
			return s.breaks("16-bit", s.Describe()).asPlace("", s.its(s.Describe()))
		case s.next < s.at+int(s.Length):
			return s.breaks("backward", "jumps backward")
		case s.next > s.span.End:
			return s.breaks("beyond", fmt.Sprintf("jumps to offset %d, past the end of the padding at %d", s.next, s.span.End))
		}
		return nil
	}}

// NoEffect is broken by padding that does something.
var NoEffect = &Rule{Name: "no-effect",
	Doc: "Execution meets only NOPs, forward jumps, and fillers that change nothing in this mode. Hints do not count: a CPU may give them a meaning.",
	padding: func(s *step) *Violation {
		switch {
		case s.Class.Pads(), s.Effect&oracle.Jumps != 0:
			return nil
		case s.Class == oracle.Truncated:
			whole := s.foreign()
			return s.breaks(effectOf(whole), "with the code after it "+whole.Describe())
		}
		return s.breaks(effectOf(&s.Inst), s.Describe()).asPlace(s.Describe(), s.its(s.Describe()))
	}}

// effectOf names the kind of harm, whichever register or length it comes with.
func effectOf(inst *model.Inst) string {
	switch {
	case inst.Class != oracle.Other:
		return inst.Class.String()
	case inst.SelfAssigns():
		return "clears-top"
	case inst.Family() == model.OneByteNop:
		return "exchanges"
	case inst.Family() != model.Outside:
		return "assigns"
	case inst.Is(0, 0x00):
		return "zeros"
	}
	return "not-padding"
}

// TrapPadding is broken by fill that execution can pass through.
var TrapPadding = &Rule{Name: "trap-padding", roles: []layout.Role{layout.TrapFill},
	Doc: "Trap padding traps at whichever byte it is entered.",
	span: func(s *step) *Violation {
		for s.at < s.span.End {
			rest, times := s.Code[s.at:s.span.End], 1
			s.decode(rest)
			if len(s.code) == 1 {
				times = repeats(rest, 1)
			}
			s.tell(times)
			if s.Class != oracle.Trap {
				return &Violation{Offset: s.at, End: s.span.End,
					Message: fmt.Sprintf("entered at offset %d, the padding does not trap: % X %s", s.at, s.code, s.Describe())}
			}
			s.at += times
		}
		return nil
	}}
