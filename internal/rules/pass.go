package rules

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// The rules that have each kind of function.
var (
	replyRules       = slices.DeleteFunc(slices.Clone(All), func(r *Rule) bool { return r.reply == nil })
	imageRules       = slices.DeleteFunc(slices.Clone(All), func(r *Rule) bool { return r.image == nil })
	itemRules        = byRole(stepRules(func(r *Rule) stepCheck { return r.item }))
	spanRules        = byRole(stepRules(func(r *Rule) stepCheck { return r.span }))
	paddingRules     = stepRules(func(r *Rule) stepCheck { return r.padding })
	instructionRules = stepRules(func(r *Rule) stepCheck { return r.instruction })
	referenceRules   = stepRules(func(r *Rule) stepCheck { return r.reference })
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

func byRole(rules []stepRule) (lists [layout.Unknown + 1][]stepRule) {
	for role := range layout.Unknown + 1 {
		for _, rule := range rules {
			if rule.roles == nil || slices.Contains(rule.roles, role) {
				lists[role] = append(lists[role], rule)
			}
		}
	}
	return lists
}

// A pass is one way through an image. That of a reply ends at its first fault. That of a binary reports each, and goes on.
type pass struct {
	*layout.Image
	options *Options
	step    step

	request layout.Request
	reply   layout.Reply

	visit      visitor
	wantsNotes bool
	failOn     []string         // the notes that are faults
	report     func(*Violation) // if set, it takes each violation, in place of the next two
	fault      *Violation
	notes      []*Violation
}

// begin starts the pass anew, as one that visits nothing and takes no notes.
func (p *pass) begin(options *Options, image *layout.Image) {
	p.Image, p.options, p.step = image, options, step{pass: p}
	p.visit, p.wantsNotes, p.failOn, p.report = nil, false, nil, nil
	p.fault, p.notes = nil, p.notes[:0]
}

// referee judges one span that the matcher proposes, whatever it has proposed before. See layout.Referee.
func (p *pass) referee(span *layout.Span) string {
	s := &p.step
	p.fault, s.before = nil, instructionAt{}
	if p.JCC && span.Role == layout.Instruction {
		if before := p.Previous(span); before != nil && before.Role == layout.Instruction {
			s.before = instructionAt{before.At, before.End, before.Pinned}
		}
	}
	s.enter(span)
	// With neither JCC nor bundles, an instruction that was asked for is as good in one place as in another, so it cannot tell two readings apart.
	if !span.Dictated || p.JCC || p.Bundle != 0 {
		s.judgeInstructions()
	}
	s.judgeReferences()
	if p.fault == nil {
		return ""
	}
	return p.fault.Rule.Name
}

// judgeSpan holds a span to the rules, then its instructions, and then the references that are due at it.
func (p *pass) judgeSpan(span *layout.Span) {
	p.step.enter(span)
	p.step.judgeInstructions()
	p.step.judgeReferences()
}

// enter moves the step to a span, and holds that to the rules on whole spans.
func (s *step) enter(span *layout.Span) {
	s.span, s.at, s.count = span, span.At, 0
	if span.Part != nil {
		s.try(itemRules[span.Role])
	}
	s.try(spanRules[span.Role])
}

func (s *step) judgeReferences() {
	if s.span.Part == nil {
		return
	}
	current := s.span
	for reference := range s.Due(current) {
		s.span = reference
		s.try(referenceRules)
	}
	s.span = current
}

// judgeInstructions follows execution through the span. Past a broken instruction of padding, there is no knowing where that goes.
func (s *step) judgeInstructions() {
	if role := s.span.Role; role != layout.Padding && role != layout.Instruction && role != layout.Marker {
		return
	}
	for s.at = s.span.At; s.at < s.span.End && s.fault == nil; s.at = s.next {
		s.advance()
		broken := s.span.Role == layout.Padding && s.try(paddingRules)
		if s.Length > 0 && s.fault == nil {
			s.try(instructionRules)
		}
		s.before = instructionAt{s.at, s.next, s.span.Pinned}
		if broken || s.Length == 0 {
			return
		}
	}
}

// judgeImage holds the image as a whole to the rules.
func (p *pass) judgeImage() {
	for _, rule := range imageRules {
		if p.fault == nil {
			for _, v := range rule.image(p) {
				p.add(rule, v)
			}
		}
	}
}

// try holds the step to some rules, and reports whether it breaks one. Mere advice does not count.
// Rules on padding may assume those before them, so padding is held only up to the first that it breaks.
func (s *step) try(rules []stepRule) (broken bool) {
	for _, rule := range rules {
		if rule.Note && !s.heeds(rule.Rule) {
			continue
		}
		v := rule.check(s)
		if v == nil {
			continue
		}
		s.locate(rule.Rule, v)
		s.add(rule.Rule, v)
		isAdvice := rule.Note && v.Note
		broken = broken || !isAdvice
		isPaddingRule := rule.padding != nil
		if s.fault != nil || broken && isPaddingRule {
			break
		}
	}
	return broken
}

// heeds reports whether a note could still be of use. A reply gets each note once.
func (p *pass) heeds(note *Rule) bool {
	return p.wantsNotes && !p.hasNote(note) || slices.Contains(p.failOn, note.Name)
}

func (p *pass) hasNote(rule *Rule) bool {
	return slices.ContainsFunc(p.notes, func(v *Violation) bool { return v.Rule == rule })
}

// locate fits a violation to the step's span. It names the item, or words it as a place in a binary, and makes it a note if the span may be data.
func (s *step) locate(rule *Rule, v *Violation) {
	if part := s.span.Part; part != nil && !s.Bare {
		v.Item, v.Own = part.Index+1, part.Own
		v.Message = fmt.Sprintf("%.40s at %#x: %s", part.Item, s.Address+uint64(s.span.At), v.Message)
	}
	if s.report != nil && v.placeMessage != "" {
		v.Cause, v.Message = v.placeCause, v.placeMessage
	}
	if rule.evenUnreached { // The step makes a note of each fault in padding that execution does not reach.
		v.Note = false
	}
	if s.span.Confidence != layout.Proven && !rule.Note {
		v.Note = true
		v.Message += doubts[s.span.Confidence]
	}
}

// doubts end the message of a fault that rests on a guess.
var doubts = map[layout.Confidence]string{
	layout.Guessed:           ", unless these bytes are data",
	layout.MayFollowFunction: ", unless the function ends before it",
}

// add records a violation, if there is one. A note becomes a fault here, if the user has asked for that.
func (p *pass) add(rule *Rule, v *Violation) {
	if v == nil {
		return
	}
	v.Rule = rule
	v.Note = (v.Note || rule.Note) && !slices.Contains(p.failOn, rule.Name)
	switch {
	case p.report != nil:
		p.report(v)
	case !v.Note && p.fault == nil:
		p.fault = v
	case v.Note && (p.wantsNotes || rule.unasked) && !p.hasNote(rule):
		p.notes = append(p.notes, v)
	}
}
