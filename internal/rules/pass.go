package rules

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// The rules that have each kind of function.
var (
	replyRules       = slices.DeleteFunc(slices.Clone(All), func(r *Rule) bool { return r.reply == nil })
	imageRules       = slices.DeleteFunc(slices.Clone(All), func(r *Rule) bool { return r.image == nil })
	spanRules        = stepRules(func(r *Rule) stepCheck { return r.span })
	paddingRules     = stepRules(func(r *Rule) stepCheck { return r.padding })
	instructionRules = stepRules(func(r *Rule) stepCheck { return r.instruction })
)

type stepCheck = func(*step) *Violation

type stepRule struct {
	*Rule
	check stepCheck
}

func stepRules(checkOf func(*Rule) stepCheck) (rules []stepRule) {
	for _, rule := range All {
		if check := checkOf(rule); check != nil {
			rules = append(rules, stepRule{rule, check})
		}
	}
	return rules
}

// A pass is one way through an image.
type pass struct {
	*Judge
	*layout.Image

	request layout.Request
	reply   layout.Reply
	fault   *Violation       // the first of a reply, which ends the pass
	report  func(*Violation) // set for a binary, which has no request

	step step
}

// A step is where a pass stands: in a span, and for the rules on instructions
// at one of those. That stands for a whole run of equal NOPs or fillers within one bundle.
type step struct {
	*pass
	model.Inst
	span     *layout.Span
	code     []byte // of the instruction
	at, next int    // offsets in the image: of the instruction, and of execution after the step
	count    int    // of the instructions of the span that have run after the step

	before    model.Inst // the last instruction
	beforeEnd int
}

func (j *Judge) begin(image *layout.Image, report func(*Violation)) *pass {
	j.pass = pass{Judge: j, Image: image, report: report}
	j.pass.step.pass = &j.pass
	return &j.pass
}

func (p *pass) isBinary() bool { return p.report != nil }

// add records a violation, if there is one, and reports whether the rules after this one must not be tried.
func (p *pass) add(rule *Rule, v *Violation) bool {
	if v == nil {
		return false
	}
	v.Rule, v.Reading = rule, p.Reading
	v.Note = (v.Note && !rule.evenUnreached || rule.Note || v.guessed) && !slices.Contains(p.FailOn, rule.Name)
	switch {
	case p.isBinary():
		p.report(v)
	case !v.Note && p.fault == nil:
		p.fault = v
	case p.Advise && !slices.ContainsFunc(p.Notes, func(note *Violation) bool { return note.Rule == rule }):
		p.Notes = append(p.Notes, v)
	}
	return !rule.Note || !v.Note
}

// try holds the step to some rules. A reply ends at its first fault, and with firstOnly so does a step of a binary.
func (s *step) try(rules []stepRule, firstOnly bool) (broken bool) {
	for i := 0; i < len(rules) && s.fault == nil && (!broken || !firstOnly); i++ {
		if v := rules[i].check(s); v != nil {
			if part := s.span.Part; part != nil {
				v.Item, v.Own = part.Index+1, part.Own
				v.Message = fmt.Sprintf("%.40s at %#x: %s", part, s.Address+uint64(s.span.At), v.Message)
			}
			if s.span.Confidence == layout.Guessed && !rules[i].Note {
				v.guessed = true
				v.Message += ", unless these bytes are data"
			}
			broken = s.add(rules[i].Rule, v) || broken
		}
	}
	return broken
}

// Span holds the next span of the image to the rules.
func (j *Judge) Span(span *layout.Span) {
	s := &j.pass.step
	s.span, s.at, s.count = span, span.At, 0
	s.try(spanRules, false)
	if span.Role != layout.Padding && span.Role != layout.Instruction && span.Role != layout.Marker {
		return
	}
	for s.at = span.At; s.at < span.End && s.fault == nil; s.at = s.next {
		s.advance()
		broken := span.Role == layout.Padding && s.try(paddingRules, true)
		if s.Length > 0 {
			s.try(instructionRules, false)
		}
		if s.before, s.beforeEnd = s.Inst, s.next; broken || s.Length == 0 {
			return
		}
	}
}

// End holds the image as a whole to the rules.
func (j *Judge) End() {
	for _, rule := range imageRules {
		if j.pass.fault == nil {
			for _, v := range rule.image(&j.pass) {
				j.pass.add(rule, v)
			}
		}
	}
}

// advance reads the instruction at s.at, and finds where execution goes from it.
func (s *step) advance() {
	rest := s.Code[s.at:s.span.End]
	s.decode(rest)
	times := 1
	if s.Class.Pads() {
		if s.Bundle != 0 {
			rest = rest[:min(len(rest), max(len(s.code), distance(s.Address+uint64(s.at)+1, s.Bundle)+1))]
		}
		times = repeats(rest, len(s.code))
	}
	if s.span.Role != layout.Instruction || s.Class == oracle.Hint {
		s.visit(times)
	}
	// In a binary, a filler with REX2 is a compiler's MOV in code that needs APX anyway.
	if s.span.Role == layout.Padding && (!s.isBinary() || s.Class == oracle.Nop) {
		s.fitToCPU()
	}
	s.count += times
	if s.next = s.at + times*int(s.Length); s.Effect&oracle.Jumps != 0 && s.span.Role == layout.Padding {
		distance, _ := layout.JumpDistance(&s.Inst)
		s.next += distance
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
	if !s.CPU.hasAPX {
		s.DropAPX()
	}
}

func (s *step) visit(times int) {
	if s.Visit != nil {
		s.Visit(s.code, &s.Inst, times)
	}
}

// breaks is the violation of the instruction. Why follows its name in a sentence.
func (s *step) breaks(cause, why string) *Violation {
	name := "the instruction"
	switch {
	case !s.isBinary():
		name = fmt.Sprintf("% X", s.code[:min(len(s.code), oracle.MaxLength+1)])
	case s.span.Unreached:
		name = "padding that execution does not reach"
	case s.span.Role == layout.Padding && s.Effect&oracle.Jumps != 0:
		name = "the jump over padding"
	case s.span.Role == layout.Padding:
		name = "padding that execution reaches"
	}
	return &Violation{Cause: cause, Offset: s.at, End: s.span.End, Message: name + " " + why, Note: s.span.Unreached}
}

// spanBreaks is the violation of the whole span.
func (s *step) spanBreaks(cause, format string, args ...any) *Violation {
	return &Violation{Cause: cause, Offset: s.span.At, End: s.span.End, Message: fmt.Sprintf(format, args...)}
}

// either picks a cause or its words. A binary has no request to tell its faults apart, so its causes are its own.
func (p *pass) either(inReply, inBinary string) string {
	if p.isBinary() {
		return inBinary
	}
	return inReply
}

// repeats counts how often code begins with its first size bytes.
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
