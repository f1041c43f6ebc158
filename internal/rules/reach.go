package rules

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ZeroFill is broken where code runs into a linker's fill.
var ZeroFill = &Rule{Name: "zero-fill", roles: []layout.Role{layout.Zeros},
	Doc: "Execution does not fall into zero bytes, which are an ADD to memory.",
	span: func(s *step) *Violation {
		if s.span.Unreached {
			return nil
		}
		const words = "execution runs into zero fill, which the CPU takes for an ADD"
		if before, ok := s.instructionBefore(s.span.At); ok && IsWideNop(s.Code[s.before.at:s.span.End], &before) {
			return s.spanBreaks("", words+": it is the rest of a NOP for 32-bit code, which is shorter in this mode")
		}
		return s.spanBreaks("", words)
	}}

// IsWideNop reports whether an instruction of 16-bit code is only the start of
// a NOP or filler that was written for 32-bit addressing.
func IsWideNop(code []byte, narrow *model.Inst) bool {
	if narrow.Mode != oracle.Mode16 {
		return false
	}
	wide := model.Decode(code, oracle.Mode32)
	return wide.Class.Pads() && wide.Length > narrow.Length
}

// TrapFill is broken where code runs into padding that is there to stop it.
var TrapFill = &Rule{Name: "trap-fill",
	Doc: "Execution neither falls nor jumps into INT3, HLT or UD2 fill. A breakpoint is right, and so is fill after a call that never returns.",
	span: func(s *step) *Violation {
		if s.span.Entry == layout.NotEntered {
			return nil
		}
		how := map[layout.Entry]string{layout.FallenInto: "execution falls into", layout.JumpedInto: "a jump lands in"}[s.span.Entry]
		v := s.spanBreaks(how, "%s trap fill, which stops the program", how)
		size := v.End - v.Offset
		v.End = v.Offset + size*repeats(s.Code[v.Offset:], size)
		return v
	}}

// JumpIntoNop is broken by a branch whose label has moved.
var JumpIntoNop = &Rule{Name: "jump-into-nop",
	Doc: "No direct jump lands in the middle of a NOP.",
	span: func(s *step) *Violation {
		if in := s.span.Landing; in != nil && in.Role == layout.Padding {
			return s.spanBreaks("", "a jump to %#x lands inside the NOP %x at %#x", in.Target, in.Code, in.Address)
		}
		return nil
	}}

// BranchTarget is broken by a branch that padding has made stale.
var BranchTarget = &Rule{Name: "branch-target",
	Doc: "In a layout, each branch and address reaches its label, and each difference is that of its two labels; a branch may land later if only padding lies between. " +
		"In a binary, no direct jump or call across padding lands inside an instruction, other than just past its LOCK.",
	reference: missesLabel,
	span: func(s *step) *Violation {
		in := s.span.Landing
		if in == nil || in.Role == layout.Padding {
			return nil
		}
		v := s.spanBreaks("", "a jump to %#x lands inside the instruction %x at %#x", in.Target, in.Code, in.Address)
		v.Note = !in.Stale
		if v.Note {
			v.Message += ", though no padding explains that"
		}
		return v
	}}

// ZeroGap notes a linker's zeros between functions.
var ZeroGap = &Rule{Name: "zero-gap", Note: true, ofBinaries: true, roles: []layout.Role{layout.Zeros},
	Doc: "A note: zeros lie between functions. They never run, but tools that decode a whole section refuse them, as Linux's checks of modules do.",
	span: func(s *step) *Violation {
		if !s.span.BeforeFunction {
			return nil
		}
		return s.spanBreaks("", "zeros lie between functions, where tools that decode the whole section expect NOPs or INT3")
	}}

// StrayBytes notes what is left of a patch site under a shorter jump.
var StrayBytes = &Rule{Name: "stray-bytes", Note: true, ofBinaries: true, roles: []layout.Role{layout.Zeros, layout.Unknown},
	Doc: "A note: a function starts with a jump, and the bytes after it are no instructions, as when the jump was patched over a longer NOP.",
	span: func(s *step) *Violation {
		if !s.span.AfterEntryJump {
			return nil
		}
		return s.spanBreaks("", "the bytes after a function's entry jump are no instructions, and put a linear decoder out of step")
	}}

// NotUnderstood notes code that no rule has seen.
var NotUnderstood = &Rule{Name: "not-understood", Note: true, ofBinaries: true, roles: []layout.Role{layout.Unknown},
	Doc: "A note: part of a function could be read neither as code nor as its tables, so a fault there is not found.",
	span: func(s *step) *Violation {
		return s.spanBreaks("", "a function is not understood from here, and a fault in that part would not be found")
	}}
