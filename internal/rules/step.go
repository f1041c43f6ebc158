package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A step is where a pass stands: in a span, and for the rules on instructions at one of those.
// One step stands for a whole run of equal NOPs or fillers within one bundle.
type step struct {
	*pass      // which gives the whole image: Code is all of its bytes
	model.Inst // the instruction: Length and Class are its own
	span       *layout.Span
	code       []byte // of the instruction
	at, next   int    // offsets in the image: of the instruction, and of execution after the step
	count      int    // of the instructions of the span that have run after the step

	before instructionAt // the last instruction
}

// An instructionAt is where an instruction starts, and where execution goes on after it.
type instructionAt struct {
	at, next int
	pinned   bool // as its span is
}

type visitor = func(code []byte, inst *model.Inst, times int)

// instructionBefore returns the instruction from which execution comes straight to an offset, if the pass has just read one.
func (s *step) instructionBefore(offset int) (inst model.Inst, ok bool) {
	if s.before.next != offset || s.before.at == offset {
		return inst, false
	}
	return model.Decode(s.Code[s.before.at:], s.Image.Mode), true
}

// advance reads the instruction at s.at, and finds where execution goes from it.
func (s *step) advance() {
	rest := s.Code[s.at:s.span.End]
	s.decode(rest)
	times := 1
	if s.Class.Pads() {
		if s.Bundle != 0 {
			leftInBundle := s.Bundle - int((s.Address+uint64(s.at))%uint64(s.Bundle))
			rest = rest[:min(len(rest), max(len(s.code), leftInBundle))]
		}
		times = repeats(rest, len(s.code))
	}
	if s.span.Role != layout.Instruction || s.Class == oracle.Hint {
		s.tell(times)
	}
	// Padding must not need APX. In a binary only NOPs are held to that, since a filler there may be a compiler's own MOV.
	if s.span.Role == layout.Padding && (s.span.Deliberate || s.Class == oracle.Nop) {
		s.fitToCPU()
	}
	s.count += times
	s.next = s.at + times*int(s.Length)
	switch {
	case s.span.Role == layout.Padding && s.Effect&oracle.Jumps != 0:
		distance, _ := layout.JumpDistance(&s.Inst)
		s.next += distance
	case s.next == s.span.DataAt:
		s.next = max(s.next, s.span.DataEnd)
	}
}

// decode sets the instruction, and the bytes that matter to it.
func (s *step) decode(code []byte) {
	s.Decode(code, s.Image.Mode)
	if s.Length != 0 {
		code = code[:s.Length]
	}
	s.code = code[:min(len(code), len(oracle.Input{}.Bytes))]
}

// fitToCPU makes APX fault, unless the CPU is known to have it.
func (s *step) fitToCPU() {
	if !s.options.CPU.hasAPX {
		s.DropAPX()
	}
}

// tell shows the instruction to the judge's Visit.
func (s *step) tell(times int) {
	if s.visit != nil {
		s.visit(s.code, &s.Inst, times)
	}
}

// breaks is the violation of the instruction. Why follows its name in a sentence.
func (s *step) breaks(cause, why string) *Violation {
	message := fmt.Sprintf("% X %s", s.code[:min(len(s.code), oracle.MaxLength+1)], why)
	v := &Violation{Cause: cause, Offset: s.at, End: s.span.End, Message: message, Note: s.span.Unreached}
	return v.asPlace(cause, s.its(why))
}

// its makes a sentence that names the instruction by what it is for, and not by its bytes.
func (s *step) its(why string) string {
	switch {
	case s.span.Unreached:
		return "padding that execution does not reach " + why
	case s.span.Role != layout.Padding:
		return "the instruction " + why
	case s.Effect&oracle.Jumps != 0:
		return "the jump over padding " + why
	}
	return "padding that execution reaches " + why
}

// spanBreaks is the violation of the whole span.
func (s *step) spanBreaks(cause, format string, args ...any) *Violation {
	return &Violation{Cause: cause, Offset: s.span.At, End: s.span.End, Message: fmt.Sprintf(format, args...)}
}

// repeats counts how often code begins with its first size bytes. It compares 4,096 bytes at a time, then 64, and then one.
func repeats(code []byte, size int) int {
	end := size
	for stride := 4096; stride > 1; stride >>= 6 {
		for end+stride <= len(code) && bytes.Equal(code[end:end+stride], code[end-size:end-size+stride]) {
			end += stride
		}
	}
	for end < len(code) && code[end] == code[end-size] {
		end++
	}
	return end / size
}
