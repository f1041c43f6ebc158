// Package gen generates what subjects and oracles are asked.
package gen

import (
	"math/rand/v2"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	everyLengthTo  = 1024
	longestSample  = 1 << 16
	everyResidueTo = 256
	widestBoundary = 4096
)

// Default returns the requests of the default check, in batches. A program is
// started anew for each batch.
func Default(modes []oracle.Mode, wanted func(layout.Request) bool) [][]layout.Request {
	const aboutEachMode = 24_000
	all := make([]layout.Request, 0, aboutEachMode*len(modes))
	for _, mode := range modes {
		for context := range layout.Context(len(layout.ContextNames)) {
			add := func(r layout.Request) {
				if r.Mode, r.Context = mode, context; wanted(r) {
					all = append(all, r)
				}
			}
			if context == layout.Plain {
				everyOperation(mode, add)
			} else {
				smallPaddings(add)
			}
		}
	}

	// State shows when modes and operations mix, when a request is repeated,
	// and when a fresh process meets the last mode and the large sizes first.
	var again []layout.Request
	random := rand.New(rand.NewPCG(1, 1))
	for _, r := range all {
		rare := r.Op == layout.IACAStart || r.Op == layout.IACAEnd || r.Op == layout.Nop && r.Length <= 32
		if r.Context == layout.Plain && r.Length <= everyLengthTo && (rare || random.IntN(16) == 0) {
			again = append(again, r)
		}
	}
	reversed := slices.Clone(again)
	slices.Reverse(reversed)
	random.Shuffle(len(again), func(i, j int) { again[i], again[j] = again[j], again[i] })
	for i, r := range again {
		if all = append(all, r); i%8 == 0 {
			all = append(all, r)
		}
	}
	return [][]layout.Request{all, reversed}
}

func smallPaddings(add func(layout.Request)) {
	for n := range 140 { // past the reach of a short jump
		add(layout.Request{Op: layout.Nop, Length: n})
	}
	for boundary := 1; boundary <= everyResidueTo; boundary *= 2 {
		for pos := range uint64(boundary) {
			add(layout.Request{Op: layout.Align, Boundary: boundary, Pos: pos})
		}
	}
}

func everyOperation(mode oracle.Mode, add func(layout.Request)) {
	for n := range everyLengthTo + 1 {
		add(layout.Request{Op: layout.Nop, Length: n})
	}
	for power := 2 * everyLengthTo; power <= longestSample; power *= 2 {
		for _, n := range []int{power*3/4 + 7, power - 1, power, power + 1, power + 6} {
			if n <= longestSample {
				add(layout.Request{Op: layout.Nop, Length: n})
			}
		}
	}
	for _, op := range []layout.Op{layout.Align, layout.Trap} {
		for boundary := 1; boundary <= widestBoundary; boundary *= 2 {
			for _, pos := range positions(op, mode, uint64(boundary)) {
				add(layout.Request{Op: op, Boundary: boundary, Pos: pos})
			}
		}
	}
	for _, op := range []layout.Op{layout.Bundle, layout.BundleEnd} {
		for _, size := range []int{16, 32, 64} {
			groups(mode, size, size, func(pos uint64, length int) {
				add(layout.Request{Op: op, Boundary: size, Pos: pos, Length: length})
			})
		}
	}
	groups(mode, 32, 31, func(pos uint64, length int) { add(layout.Request{Op: layout.JCC, Pos: pos, Length: length}) })
	if mode != oracle.Mode16 { // no analyser reads 16-bit code
		add(layout.Request{Op: layout.IACAStart})
		add(layout.Request{Op: layout.IACAEnd})
	}
	for _, code := range HardIsNop(mode) {
		add(layout.Request{Op: layout.IsNop, Code: code})
	}
}

// landmarks are the addresses around which a position outgrows an integer type.
func landmarks(mode oracle.Mode) []uint64 {
	all := []uint64{1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 47}
	return all[:map[oracle.Mode]int{oracle.Mode16: 1, oracle.Mode32: 3, oracle.Mode64: 5}[mode]]
}

func positions(op layout.Op, mode oracle.Mode, boundary uint64) []uint64 {
	var all []uint64
	for pos := range boundary {
		small := pos <= everyResidueTo && (op == layout.Align || boundary <= everyResidueTo)
		if small || pos <= 1 || pos%257 == 0 || pos == boundary/2 || boundary-pos <= 32 {
			all = append(all, pos)
		}
	}
	all = append(all, boundary, boundary+1, 3*boundary-1)
	for _, landmark := range landmarks(mode) {
		all = append(all, landmark-boundary-1, landmark-3, landmark-1, landmark, landmark+1, landmark+boundary/2, landmark+2*boundary-5)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// groups visits every position and length in the first bundle, and samples in later ones.
func groups(mode oracle.Mode, size, longest int, visit func(pos uint64, length int)) {
	for pos := range uint64(size) {
		for length := 1; length <= longest; length++ {
			visit(pos, length)
		}
	}
	for _, base := range append([]uint64{uint64(size), 2 * uint64(size)}, landmarks(mode)...) {
		for _, pos := range []uint64{base - 7, base - 1, base, base + 1, base + uint64(size) - 2} {
			for _, length := range []int{1, 2, 7, 8, longest} {
				visit(pos, length)
			}
		}
	}
}
