package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

var wholeInstructions = instructionRule{WholeInstructions, func(s *step) (cause, why string) {
	if s.Class != oracle.Truncated || s.foreign() != nil {
		return "", ""
	}
	return "", "runs past the end of the padding, and swallows the code that follows"
}}

// foreign completes a cut-off instruction with zeros, and returns it if its
// opcode is no padding at all. That matters more: a lone 00 is zero fill.
func (s *step) foreign() *model.Inst {
	filled := oracle.NewInput(s.code)
	if whole := model.Decode(filled.Bytes[:], s.Mode); s.ModRMAt > 0 && whole.Status == oracle.Sized {
		return &whole
	}
	return nil
}

var validEncoding = instructionRule{ValidEncoding, func(s *step) (cause, why string) {
	if s.Class != oracle.Invalid {
		return "", ""
	}
	return fmt.Sprint(s.Flaw), s.Describe()
}}

var jumpTarget = instructionRule{JumpTarget, func(s *step) (cause, why string) {
	switch {
	case s.Effect&oracle.Jumps == 0:
	case s.Effect&oracle.CutsIP != 0:
		return "16-bit", s.Describe()
	case s.next < s.at+int(s.Length):
		return "backward", "jumps backward"
	case s.next > s.size:
		return "beyond", fmt.Sprintf("jumps to offset %d, past the end of the padding at %d", s.next, s.size)
	}
	return "", ""
}}

var noEffect = instructionRule{NoEffect, func(s *step) (cause, why string) {
	switch {
	case s.Class.Pads(), s.Effect&oracle.Jumps != 0:
		return "", ""
	case s.Class == oracle.Truncated:
		whole := s.foreign()
		return effectOf(whole), "with the code after it " + whole.Describe()
	}
	return effectOf(s.Inst), s.Describe()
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

var bundleCrossing = instructionRule{BundleCrossing, func(s *step) (cause, why string) {
	if s.bundle == 0 || !crosses(s.pos+uint64(s.at), len(s.code), s.bundle) {
		return "", ""
	}
	return "", fmt.Sprintf("crosses a boundary of the %d-byte bundles", s.bundle)
}}
