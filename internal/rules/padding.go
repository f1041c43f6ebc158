package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An instructionRule holds for each instruction that execution meets in padding.
type instructionRule struct {
	Rule
	// broken gives why a step breaks the rule, to follow its bytes in a
	// sentence, or "". Steps with the same cause are one finding.
	broken func(*step) (cause, why string)
}

// instructionRules are tried in this order, so each may assume those before it.
var instructionRules = []instructionRule{
	wholeInstructions,
	validEncoding,
	jumpTarget,
	noEffect,
	cpuSupport,
	bundleCrossing,
}

// A step is one instruction on the way through padding. It stands for a whole
// run of equal NOPs or fillers, as far as that lies in one bundle.
type step struct {
	*model.Inst
	code     []byte
	at, next int // offsets in the padding: of the instruction, and of execution after the step
	size     int // of the padding
	pos      uint64
	bundle   int // the size of a bundle, or 0
	cpu      CPU
}

// padding follows execution from the first byte of code to its end.
func (j *Judge) padding(request layout.Request, code []byte) *Violation {
	s := &j.step
	*s = step{Inst: &j.inst, size: len(code), pos: request.Pos, cpu: j.CPU}
	if request.Op == layout.Bundle || request.Op == layout.BundleEnd {
		s.bundle = request.Boundary
	} else if request.Context == layout.Bundled {
		s.bundle = layout.BundledSize
	}
	for ; s.at < len(code); s.at = s.next {
		s.code = j.decode(code[s.at:], request.Mode)
		times := 1
		if rest := code[s.at:]; s.Class.Pads() {
			if s.bundle != 0 {
				rest = rest[:min(len(rest), 1+distance(s.pos+uint64(s.at)+1, s.bundle))]
			}
			times = repeats(rest, len(s.code))
		}
		j.visit(s.code, times)
		if s.next = s.at + times*int(s.Length); s.Effect&oracle.Jumps != 0 {
			s.next += displacement(s.Inst)
		}
		for i := range instructionRules {
			if cause, why := instructionRules[i].broken(s); why != "" {
				shown := s.code[:min(len(s.code), oracle.MaxLength+1)]
				return &Violation{instructionRules[i].Rule, cause, s.at, fmt.Sprintf("% X %s", shown, why)}
			}
		}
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

func displacement(jump *model.Inst) int {
	if jump.Mode == oracle.Mode16 && jump.Length-jump.ImmAt == 2 {
		return int(uint16(jump.Disp)) // IP wraps, so rel16 reaches the whole segment
	}
	return int(jump.Disp)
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
