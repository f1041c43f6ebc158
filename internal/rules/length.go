package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// LeastLength is broken by padding that does its job, and is too long.
var LeastLength = &Rule{Name: "least-length", roles: []layout.Role{layout.Padding, layout.TrapFill, layout.Data},
	Doc: "Alignment and bundle padding is the least that does the job.",
	item: func(s *step) *Violation {
		got, want := s.lengths()
		if got == want || !s.doesItsJob() {
			return nil
		}
		return s.wrongLength(got > want, "the padding has length %d, and %d is enough", got, want)
	}}

// ExactLength is broken by padding of any other wrong length. LeastLength runs first, so this padding does not do its job.
var ExactLength = &Rule{Name: "exact-length", roles: []layout.Role{layout.Padding, layout.TrapFill, layout.Data},
	Doc: "Padding has the length asked for, or takes the position to the boundary asked for.",
	item: func(s *step) *Violation {
		got, want := s.lengths()
		if got == want {
			return nil
		}
		return s.wrongLength(got > want, "the padding has length %d, not %d%s", got, want, s.harmOfLength())
	}}

// lengths gives the length of the span and the right one. They are equal unless it is a padding that was asked for.
func (s *step) lengths() (got, want int) {
	got = s.span.End - s.span.At
	if !s.span.Part.Kind.Pads() {
		return got, got
	}
	return got, s.span.Part.PaddingAt(s.Address + uint64(s.span.At))
}

// isAskedToAlign is false for an align-max whose boundary is out of its reach: that is asked for nothing.
func (s *step) isAskedToAlign() bool {
	it := s.span.Part.Item
	return it.Kind != layout.AlignMaxItem || layout.Distance(s.Address+uint64(s.span.At), it.Boundary) <= it.N
}

// doesItsJob reports whether no more padding is needed where the span ends. One of a fixed length has no other job.
func (s *step) doesItsJob() bool {
	it, end := s.span.Part.Item, s.Address+uint64(s.span.End)
	switch it.Kind {
	case layout.NopItem, layout.PatchItem:
		return false
	case layout.AlignMaxItem:
		return s.isAskedToAlign() && layout.Distance(end, it.Boundary) == 0
	}
	return it.PaddingAt(end) == 0
}

func (s *step) harmOfLength() string {
	switch it := s.span.Part.Item; it.Kind {
	case layout.BundleEndPadding:
		return ", so what follows does not end on a bundle boundary"
	case layout.BundlePadding:
		return ", so what follows crosses a bundle boundary"
	case layout.JCCPadding:
		return ", so the jump crosses or ends on a 32-byte boundary"
	case layout.AlignItem, layout.AlignMaxItem, layout.AlignFillItem, layout.TrapItem:
		if s.isAskedToAlign() {
			return fmt.Sprintf(", so what follows is not on a multiple of %d", it.Boundary)
		}
	}
	return ""
}

// wrongLength tells the fault by the item that asked for the padding. In a layout, extra NOPs may be meant as the assembler's own.
func (s *step) wrongLength(tooLong bool, format string, args ...any) *Violation {
	v := whole(s.span.Part.Kind.Name, format, args...)
	if s.Bare {
		return v
	}
	v.Cause = "layout " + v.Cause
	if tooLong && !s.OwnPadding && s.span.Part.Kind.BlendsIn() {
		v.Message += "; if the assembler adds NOPs here on purpose, give --own-padding"
	}
	return v
}
