package rules

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// missesLabel is how a branch, an address or a difference of a layout breaks BranchTarget.
func missesLabel(s *step) *Violation {
	part := s.span.Part
	if s.HoldsRightValue(part) {
		return nil
	}
	label, found := s.LabelAddress(part.N)
	if !found {
		return whole("branch", "it goes to %#x, which is short of label %d", part.Holds, part.N)
	}
	if part.Kind.Refers == layout.Difference {
		minus, _ := s.LabelAddress(part.Minus)
		return whole("difference", "it holds %s, and label %d less label %d is %d", numberIn(part), part.N, part.Minus, int64(label-minus))
	}
	if part.Holds == label && !part.Kind.Branches() {
		return whole("address", "it gives %#x, and added padding has moved the data of label %d from there, or another item gives another address", label, part.N)
	}
	cause, verb := "address", "gives"
	if part.Kind.Branches() {
		cause, verb = "branch", "goes to"
	}
	return whole(cause, "it %s %#x, %s, and label %d is at %#x", verb, part.Holds, s.whatIsAt(part.Holds), part.N, label)
}

func numberIn(difference *layout.Part) string {
	switch {
	case difference.Overflows:
		return "a number of over 64 bits"
	case difference.Kind == layout.SLEBItem:
		return fmt.Sprint(int64(difference.Holds))
	}
	return fmt.Sprint(difference.Holds)
}

func (p *pass) whatIsAt(address uint64) string {
	offset := (address - p.Address) & layout.LastAddress(p.Mode)
	switch {
	case offset == uint64(len(p.Code)):
		return "the end of the code"
	case offset > uint64(len(p.Code)):
		return "outside the code"
	}
	i := slices.IndexFunc(p.Spans, func(span layout.Span) bool { return int(offset) < span.End })
	switch {
	case i < 0:
		return "further on in the code"
	case int(offset) == p.Spans[i].At:
		return fmt.Sprintf("the start of %.40s", p.Spans[i].Part.Item)
	}
	return fmt.Sprintf("inside %.40s", p.Spans[i].Part.Item)
}

// SkippedPatch notes a branch that takes a patch site for mere padding.
var SkippedPatch = &Rule{Name: "skipped-patch", Note: true,
	Doc: "A note: a branch lands past a patch site that follows its label, so it would miss what is patched in.",
	reference: func(s *step) *Violation {
		part := s.span.Part
		binder, label := s.Binder(part.N)
		if !part.Kind.Branches() || binder.Kind == layout.ExternItem || label == nil {
			return nil
		}
		for _, span := range s.Spans[label.Part.Place:] {
			address := s.Address + uint64(span.At)
			if part.Holds <= address {
				break
			}
			if span.Part.Kind == layout.PatchItem {
				return whole("", "it goes to %#x, past the %s at %#x", part.Holds, span.Part.Item, address)
			}
		}
		return nil
	}}

// LongBranch notes a branch that takes more bytes than it needs.
var LongBranch = &Rule{Name: "long-branch", Note: true,
	Doc: "A note: a branch is long although the short form would reach, or goes through a register or a pointer although a displacement would reach.",
	reference: func(s *step) *Violation {
		part := s.span.Part
		if !part.Kind.Branches() || part.Range == layout.Short {
			return nil
		}
		const shortLength, nearLength = 2, 6
		if least, _, _ := part.Sizes(s.Image.Mode); least == shortLength && s.wouldReach(shortLength, 8) {
			return whole("", "it takes %d bytes, and the short form would reach", s.span.End-s.span.At)
		}
		length := nearLength
		if part.Kind == layout.JmpItem || part.Kind == layout.CallItem {
			length--
		}
		if part.Range == layout.Far && s.wouldReach(length, 32) {
			return whole("far", "it takes %d bytes, and a displacement would reach", s.span.End-s.span.At)
		}
		return nil
	}}

// wouldReach reports whether the step's branch could have this length, and a displacement of so many bits.
func (s *step) wouldReach(length, bits int) bool {
	fits := func(end int) bool {
		unused := 64 - int(s.Image.Mode)
		distance := int64(s.span.Part.Holds-s.Address-uint64(end)) << unused >> unused
		return -1<<(bits-1) <= distance && distance < 1<<(bits-1)
	}
	// If the branch shrinks, a label ahead of it comes nearer, but only if no padding takes up the slack.
	return fits(s.span.At+length) || fits(s.span.End) && s.labelWouldFollow()
}

// labelWouldFollow reports whether the label lies ahead of the step's branch, with only bytes of a fixed length between.
func (s *step) labelWouldFollow() bool {
	part := s.span.Part
	binder, label := s.Binder(part.N)
	if binder.Kind == layout.ExternItem || label == nil || label.Part.Place < part.Place {
		return false
	}
	return !slices.ContainsFunc(s.Spans[part.Place:label.Part.Place], func(span layout.Span) bool {
		return span.Part.Own || span.Part.Boundary != 0
	})
}

// UnusedLabel notes an assembler whose code depends on labels that nothing refers to. That takes two replies, so the checker applies it.
var UnusedLabel = &Rule{Name: "unused-label", Note: true,
	Doc: "A note: a label that nothing refers to changes the code, so debug information may too."}
