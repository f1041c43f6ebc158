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

// longestNop is the protocol's limit, or all that a 16-bit segment holds.
func longestNop(mode oracle.Mode) int { return 1 << min(int(mode), maxPower) }

// maxPower gives layout.MaxLength as a power of two.
const maxPower = 20

// widest is the largest boundary or bundle that leaves the address space room for a request.
func widest(op layout.Op, mode oracle.Mode) int {
	if op == layout.Align || op == layout.Trap {
		return 1 << min(int(mode)-1, maxPower)
	}
	return 1 << min(int(mode)-2, maxPower)
}

// period is the power of two modulo which the position matters.
func period(r layout.Request) int {
	if r.Op == layout.JCC {
		return layout.JCCWindow
	}
	return r.Boundary
}

func longestGroup(r layout.Request) int {
	if r.Op == layout.JCC {
		return layout.JCCWindow - 1
	}
	return r.Boundary
}

// Fit makes a valid request of any numbers, such as a fuzzer's. A valid request stays as it is.
// Neither the padding nor the code after it reaches the end of the address space, so no sum of them wraps.
func Fit(r layout.Request) layout.Request {
	fitted := layout.Request{Op: r.Op % layout.Layout, Mode: r.Mode, Context: r.Context}
	boundary := min(1<<((bits.Len(uint(r.Boundary)|1)-1)%(maxPower+1)), widest(fitted.Op, r.Mode))
	leaving := func(room int) uint64 { return r.Pos % (1<<r.Mode - uint64(room)) }
	switch fitted.Op {
	case layout.Nop:
		fitted.Length = int(uint(r.Length) % uint(longestNop(r.Mode)+1))
	case layout.Align, layout.Trap:
		fitted.Boundary, fitted.Pos = boundary, leaving(boundary)
	case layout.Bundle, layout.BundleEnd, layout.JCC:
		if fitted.Op != layout.JCC {
			fitted.Boundary = boundary
		}
		fitted.Pos = leaving(2 * period(fitted))
		if r.Length != 0 || fitted.Op == layout.JCC { // a group may be empty, but no jump is
			fitted.Length = int((uint(r.Length)-1)%uint(longestGroup(fitted))) + 1
		}
	case layout.IsNop:
		fitted.Code = string(Complete([]byte(r.Code[:min(len(r.Code), longestIsNop)]), r.Mode))
	case layout.IACAStart, layout.IACAEnd:
		if r.Mode == oracle.Mode16 {
			fitted.Op = layout.Nop // no analyser reads 16-bit code
		}
	}
	return fitted
}

// RandomRequests draws count requests that are wanted and in the repertoires, or fewer if next to none is.
// A layout costs as much as ten others, so one in ten is a layout, unless there is nothing else.
// Brisk requests seldom need long padding.
func RandomRequests(random *rand.Rand, repertoires []*Repertoire, count int, wanted func(layout.Request) bool, brisk bool) []layout.Request {
	const patience = 1 << 14 // refusals in a row. A mark is one draw in 512
	requests := make([]layout.Request, 0, count)
	fillTo := func(n int, draws []func() (layout.Request, bool)) {
		for refused := 0; len(requests) < n && len(draws) > 0 && refused < patience; refused++ {
			if r, ok := draws[random.IntN(len(draws))](); ok && wanted(r) {
				requests = append(requests, r)
				refused = 0
			}
		}
	}
	var layouts, others []func() (layout.Request, bool)
	for _, r := range repertoires {
		if r.Answers(layout.Layout) {
			layouts = append(layouts, func() (layout.Request, bool) { return r.randomLayout(random) })
		}
		lacks := func(op layout.Op) bool { return r.lacks(opFeature(op)) }
		ops := slices.DeleteFunc(slices.Clone(usualOps), lacks)
		if slices.ContainsFunc(paddingOps, func(op layout.Op) bool { return op.ExistsIn(r.Mode) && !lacks(op) }) {
			others = append(others, func() (layout.Request, bool) {
				const short = 64 // beyond it, a brisk request is kept so seldom that each size costs as many bytes
				request := RandomRequest(random, r.Mode, ops...)
				return request, r.Takes(&request) && (!brisk || random.IntN(request.RightLength()+1) <= short)
			})
		}
	}
	fillTo(count/10, layouts)
	fillTo(count, others)
	fillTo(count, layouts)
	random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	return requests
}

// usualOps has each operation as often as it is to be drawn. Marks are far rarer.
var usualOps = []layout.Op{
	layout.Nop, layout.Nop, layout.Align, layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd,
	layout.JCC, layout.IsNop, layout.IsNop,
}

// RandomRequest draws a valid request: a mark, or one of ops, which by default are all but layouts.
// Small sizes and the edges of integer types are likely.
func RandomRequest(random *rand.Rand, mode oracle.Mode, ops ...layout.Op) layout.Request {
	if len(ops) == 0 {
		ops = usualOps
	}
	r := layout.Request{
		Op: ops[random.IntN(len(ops))], Mode: mode,
		Length: random.IntN(1 << min(random.IntN(17), random.IntN(24))), Boundary: 1 << min(random.IntN(maxPower+1), random.IntN(2*maxPower)),
		Pos: random.Uint64() >> random.IntN(64),
	}
	switch random.IntN(4) {
	case 0: // just short of a multiple of this boundary, or of a smaller one
		r.Pos = r.Pos | uint64(r.Boundary-1)>>random.IntN(3) - random.Uint64N(16)
	case 1: // near a power of two, or as far below the end of the address space
		r.Pos = uint64(1-2*random.IntN(2))<<random.IntN(int(mode)) + random.Uint64N(128) - 64
	}
	r.Pos &= 1<<mode - 1
	// Long replies take all the time, so few are drawn.
	switch long := random.IntN(256) == 0; {
	case long:
		r.Length = min(random.IntN(3<<(maxPower-1-random.IntN(5))), layout.MaxLength)
		r.Boundary = layout.MaxLength >> random.IntN(8)
	case r.Op == layout.Nop:
	case Fit(r).RightLength() > denseTo:
		r = Fit(r)
		r.Pos += uint64(r.RightLength() - random.IntN(1<<random.IntN(13)))
	}
	switch {
	case random.IntN(256) == 0:
		r.Op = layout.IACAStart + layout.Op(random.IntN(2))
	case r.Op == layout.IsNop && random.IntN(2) == 0: // chance alone seldom meets these
		hard := HardIsNop(mode)
		r.Code = hard[random.IntN(len(hard))]
	case r.Op == layout.IsNop:
		r.Code = string(AppendFamily(nil, random, mode))
	case r.Op <= layout.Align && random.IntN(4) == 0:
		r.Context = layout.Context(random.IntN(len(layout.ContextNames)))
	}
	return Fit(r)
}

// Simplify lists valid requests that differ from r by one step towards zero.
func Simplify(r layout.Request) []layout.Request {
	if r.Op == layout.Layout {
		return simplifyLayout(r)
	}
	var all []layout.Request
	if r.Op == layout.Decode {
		for _, input := range SimplifyInput(oracle.NewInput([]byte(r.Code))) {
			all = append(all, layout.NewDecode(r.Mode, input.Code()))
		}
		return all
	}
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
	return slices.DeleteFunc(all, func(s layout.Request) bool { return s.Equal(r) })
}
