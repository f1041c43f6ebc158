package gen

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// longestIsNop is past the 15-byte limit by enough to catch a counter that wraps at 16.
const longestIsNop = 30

// Fit makes a valid request of any numbers, such as a fuzzer's. A valid request stays as it is.
func Fit(r layout.Request) layout.Request {
	fitted := layout.Request{Op: r.Op % layout.Op(len(layout.OpNames)), Mode: r.Mode, Context: r.Context}
	// Room is left for the padding, so that it never wraps round the address space.
	const room = 2 * widestBoundary
	pos := r.Pos % (map[oracle.Mode]uint64{oracle.Mode16: 1 << 16, oracle.Mode32: 1 << 32, oracle.Mode64: 1 << 53}[r.Mode] - room)
	power := 1 << ((bits.Len(uint(r.Boundary)|1) - 1) % bits.Len(widestBoundary))
	upTo := func(most int) int { return int((uint(r.Length)-1)%uint(most)) + 1 }
	switch fitted.Op {
	case layout.Nop:
		fitted.Length = int(uint(r.Length) % (longestSample + 1))
	case layout.Align, layout.Trap:
		fitted.Boundary, fitted.Pos = power, pos
	case layout.Bundle, layout.BundleEnd:
		size := min(max(power, 16), 64)
		fitted.Boundary, fitted.Pos, fitted.Length = size, pos, upTo(size)
	case layout.JCC:
		fitted.Pos, fitted.Length = pos, upTo(31)
	case layout.IsNop:
		fitted.Code = string(Complete([]byte(r.Code[:min(len(r.Code), longestIsNop)]), r.Mode))
	case layout.IACAStart, layout.IACAEnd:
		if r.Mode == oracle.Mode16 {
			fitted.Op = layout.Nop // no analyser reads 16-bit code
		}
	}
	return fitted
}

// RandomRequest draws a valid request. Small sizes and the edges of integer types are likely.
func RandomRequest(random *rand.Rand, mode oracle.Mode) layout.Request {
	ops := []layout.Op{
		layout.Nop, layout.Nop, layout.Align, layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd,
		layout.JCC, layout.IsNop, layout.IsNop,
	}
	r := layout.Request{
		Op: ops[random.IntN(len(ops))], Mode: mode,
		Length: random.IntN(1 << min(random.IntN(17), random.IntN(24))), Boundary: 1 << random.IntN(13),
		Pos: random.Uint64() >> random.IntN(64),
	}
	if random.IntN(4) == 0 {
		r.Pos = 1<<random.IntN(53) + random.Uint64N(128) - 64
	}
	switch {
	case random.IntN(256) == 0:
		r.Op = layout.IACAStart + layout.Op(random.IntN(2))
	case r.Op == layout.IsNop:
		r.Code = string(AppendFamily(nil, random, mode))
	case r.Op <= layout.Align && random.IntN(4) == 0:
		r.Context = layout.Context(random.IntN(len(layout.ContextNames)))
	}
	return Fit(r)
}

// Simplify lists valid requests that differ from r by one step towards zero.
func Simplify(r layout.Request) []layout.Request {
	var all []layout.Request
	add := func(change func(*layout.Request)) {
		simpler := r
		change(&simpler)
		all = append(all, Fit(simpler))
	}
	add(func(s *layout.Request) { s.Context = layout.Plain })
	for step := r.Length; step > 0; step /= 2 {
		add(func(s *layout.Request) { s.Length -= step })
	}
	for boundary := r.Boundary / 2; boundary > 0; boundary /= 2 {
		add(func(s *layout.Request) { s.Boundary = boundary })
	}
	for bit := uint64(1); bit != 0 && bit <= max(r.Pos, uint64(r.Boundary)); bit <<= 1 {
		add(func(s *layout.Request) { s.Pos &^= bit })
		add(func(s *layout.Request) { s.Pos &= bit - 1 })
		if bit < uint64(r.Boundary) {
			add(func(s *layout.Request) { s.Pos |= bit }) // which shortens the padding
		}
	}
	for i := range len(r.Code) {
		add(func(s *layout.Request) { s.Code = r.Code[:i] + r.Code[i+1:] })
		add(func(s *layout.Request) { s.Code = r.Code[:i] + "\x00" + r.Code[i+1:] })
	}
	return slices.DeleteFunc(all, func(s layout.Request) bool { return s == r })
}
