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
		if !achieves(r, 0) {
			return distance(r.Pos, r.Boundary)
		}
	case layout.JCC:
		if !achieves(r, 0) {
			return distance(r.Pos, layout.JCCWindow)
		}
	case layout.Nop:
		return r.Length
	}
	return 0
}

// distance is how far pos is from the next multiple of boundary.
func distance(pos uint64, boundary int) int { return int(-pos & uint64(boundary-1)) }

// achieves reports whether n bytes of padding do what the request is for.
func achieves(r layout.Request, n int) bool {
	end := r.Pos + uint64(n)
	switch r.Op {
	case layout.Align, layout.Trap:
		return distance(end, r.Boundary) == 0
	case layout.BundleEnd:
		return distance(end+uint64(r.Length), r.Boundary) == 0
	case layout.Bundle:
		return !crosses(end, r.Length, r.Boundary)
	case layout.JCC:
		return !crosses(end, r.Length+1, layout.JCCWindow) // ending on the boundary counts too
	}
	return n == r.Length
}

// crosses reports whether length bytes at pos lie on both sides of a multiple of boundary.
func crosses(pos uint64, length, boundary int) bool {
	return int(pos&uint64(boundary-1))+length > boundary
}

func judgeLength(r layout.Request, got int) *Violation {
	want := RightLength(r)
	if got == want {
		return nil
	}
	v := &Violation{ExactLength, r.Op.String(), NoInstruction, fmt.Sprintf("the padding has length %d, not %d", got, want)}
	switch {
	case r.Op == layout.Nop:
	case achieves(r, got):
		v.Rule = LeastLength
		v.Message = fmt.Sprintf("the padding has length %d, and %d is enough", got, want)
	case r.Op == layout.Align, r.Op == layout.Trap:
		v.Message += fmt.Sprintf(", so what follows is not on a multiple of %d", r.Boundary)
	case r.Op == layout.BundleEnd:
		v.Message += ", so what follows does not end on a bundle boundary"
	case r.Op == layout.Bundle:
		v.Message += ", so what follows crosses a bundle boundary"
	default:
		v.Message += ", so the jump crosses or ends on a 32-byte boundary"
	}
	return v
}
