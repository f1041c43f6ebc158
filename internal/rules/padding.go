package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// padding follows execution from the first byte of code to its end.
func (j *Judge) padding(request subject.Request, code []byte) *Violation {
	bundle := 0
	if request.Context == subject.Bundled {
		bundle = subject.BundledSize
	}
	if request.Op == subject.Bundle || request.Op == subject.BundleEnd {
		bundle = request.Boundary
	}
	for at := 0; at < len(code); {
		first := j.decode(code[at:], request.Mode)
		times := 1
		if j.inst.Class.Pads() && bundle == 0 {
			times = repeats(code[at:], len(first))
		}
		j.visit(first, times)

		next := at + times*int(j.inst.Length)
		if j.inst.Effect&oracle.Jumps != 0 {
			next = at + j.jumpDistance()
		}
		rule, cause, why := j.instruction(first, at, next, len(code))
		if why == "" && bundle != 0 && Crosses(request.Pos+uint64(at), len(first), bundle) {
			rule, why = BundleCrossing, fmt.Sprintf("crosses a boundary of the %d-byte bundles", bundle)
		}
		if why != "" {
			return &Violation{rule, cause, at, fmt.Sprintf("% X %s", first[:min(len(first), oracle.MaxLength+1)], why)}
		}
		at = next
	}
	return nil
}

// repeats counts how often code begins with its first size bytes.
func repeats(code []byte, size int) int {
	const stride = 64
	end := size
	for end+stride <= len(code) && bytes.Equal(code[end:end+stride], code[end-size:end-size+stride]) {
		end += stride
	}
	for end < len(code) && code[end] == code[end-size] {
		end++
	}
	return end / size
}

func (j *Judge) jumpDistance() int {
	if inst := &j.inst; inst.Mode == oracle.Mode16 && inst.Length-inst.ImmAt == 2 {
		return int(inst.Length) + int(uint16(inst.Disp)) // IP wraps, so rel16 reaches the whole segment
	}
	return int(j.inst.Length) + int(j.inst.Disp)
}

// instruction says why the instruction at offset at, after which execution is
// at next, does not belong in padding of a size. why is "" if it does.
func (j *Judge) instruction(code []byte, at, next, size int) (rule Rule, cause, why string) {
	inst := &j.inst
	switch {
	case inst.Class == oracle.Truncated:
		// What it is matters more than that it is cut off: a lone 00 is zero fill.
		filled := oracle.NewInput(code)
		if whole := model.Decode(filled.Bytes[:], inst.Mode); inst.ModRMAt > 0 && whole.Status == oracle.Sized {
			return NoEffect, effectOf(&whole), "with the code after it " + whole.Describe()
		}
		return WholeInstructions, "", "runs past the end of the padding, and swallows the code that follows"
	case inst.Class == oracle.Invalid:
		return ValidEncoding, fmt.Sprint(inst.Flaw), inst.Describe()
	case inst.Effect&oracle.CutsIP != 0:
		return JumpTarget, "16-bit", inst.Describe()
	case inst.Effect&oracle.Jumps != 0:
		if next < at+int(inst.Length) {
			return JumpTarget, "backward", "jumps backward"
		}
		if next > size {
			return JumpTarget, "beyond", fmt.Sprintf("jumps to offset %d, past the end of the padding at %d", next, size)
		}
	case !inst.Class.Pads():
		return NoEffect, effectOf(inst), inst.Describe()
	case j.CPU.Lacks(inst):
		return CPUSupport, "", "is no instruction on the CPU " + j.CPU.Name
	}
	return Rule{}, "", ""
}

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

// traps enters code at every byte.
func (j *Judge) traps(code []byte, mode oracle.Mode) *Violation {
	for at := 0; at < len(code); {
		first := j.decode(code[at:], mode)
		times := 1
		if len(first) == 1 {
			times = repeats(code[at:], 1)
		}
		j.visit(first, times)
		if j.inst.Class != oracle.Trap {
			return &Violation{TrapPadding, "", at,
				fmt.Sprintf("entered at offset %d, the padding does not trap: % X %s", at, first, j.inst.Describe())}
		}
		at += times
	}
	return nil
}
