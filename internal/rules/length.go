package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// RightLength is the length of the right padding for a request.
func RightLength(r layout.Request) int {
	switch r.Op {
	case layout.Align, layout.Trap:
		return distance(r.Pos, r.Boundary)
	case layout.BundleEnd:
		return distance(r.Pos+uint64(r.Length), r.Boundary)
	case layout.Bundle:
		if layout.Crosses(r.Pos, r.Length, r.Boundary) {
			return distance(r.Pos, r.Boundary)
		}
	case layout.JCC:
		if layout.Crosses(r.Pos, r.Length+1, layout.JCCWindow) { // ending on the boundary counts too
			return distance(r.Pos, layout.JCCWindow)
		}
	case layout.Nop:
		return r.Length
	}
	return 0
}

// distance is how far pos is from the next multiple of boundary.
func distance(pos uint64, boundary int) int { return int(-pos & uint64(boundary-1)) }

// achieves reports whether n bytes of padding do what the request is for: no more is needed after them.
func achieves(r layout.Request, n int) bool {
	if r.Pos += uint64(n); r.Op == layout.Nop {
		return n == r.Length
	}
	return RightLength(r) == 0
}

// LeastLength is broken by padding that does its job, and is too long.
var LeastLength = &Rule{Name: "least-length",
	Doc: "Alignment and bundle padding is the least that does the job.",
	span: func(s *step) *Violation {
		if r, got, want := s.lengths(); got != want && achieves(r, got) {
			return whole(s.lengthCause(), "the padding has length %d, and %d is enough", got, want)
		}
		return nil
	}}

// ExactLength is broken by padding that does not do its job.
var ExactLength = &Rule{Name: "exact-length",
	Doc: "Padding has the length asked for, or takes the position to the boundary asked for.",
	span: func(s *step) *Violation {
		r, got, want := s.lengths()
		if got == want {
			return nil
		}
		so := map[layout.Op]string{
			layout.BundleEnd: ", so what follows does not end on a bundle boundary",
			layout.Bundle:    ", so what follows crosses a bundle boundary",
			layout.JCC:       ", so the jump crosses or ends on a 32-byte boundary",
		}[r.Op]
		if part := s.span.Part; (r.Op == layout.Align || r.Op == layout.Trap) && (part == nil || part.Kind != layout.AlignOffsetItem) {
			so = fmt.Sprintf(", so what follows is not on a multiple of %d", r.Boundary)
		}
		return whole(s.lengthCause(), "the padding has length %d, not %d%s", got, want, so)
	}}

// lengths gives the request that the span answers, its length and the right one. Those are equal if nobody asked for a length.
func (s *step) lengths() (r layout.Request, got, want int) {
	switch part := s.span.Part; {
	case s.isBinary(), s.span.Role == layout.Marker, part != nil && (part.Own || !part.Kind.Pads()):
		return r, 0, 0
	case part == nil:
		r = s.request
	default: // the item is a request for that much, which if it aligns may do so with too much
		address := s.Address + uint64(s.span.At)
		r = layout.Request{Op: layout.Nop, Length: part.PaddingAt(address)}
		if part.Boundary != 0 && (part.Kind != layout.AlignMaxItem || distance(address, part.Boundary) <= part.N) {
			r = layout.Request{Op: layout.Align, Boundary: part.Boundary, Pos: -uint64(r.Length)}
		}
	}
	return r, s.span.End - s.span.At, RightLength(r)
}

// lengthCause tells a wrong length by the operation, or the item, that asked for it.
func (s *step) lengthCause() string {
	if s.span.Part != nil {
		return "layout " + s.span.Part.Kind.String()
	}
	return s.request.Op.String()
}
