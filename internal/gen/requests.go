// Package gen generates what subjects and oracles are asked.
package gen

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	everyLengthTo  = 1024
	everyResidueTo = 256
	everyGroupTo   = 64      // the widest bundle with every position and length
	denseTo        = 4096    // the widest boundary with many samples: beyond it they are long, in a reply or a source file
	longestSample  = 1 << 16 // the longest NOP with several samples near it
)

// onceForEachMode makes a table when its mode is first asked for.
func onceForEachMode[T any](build func(oracle.Mode) T) func(oracle.Mode) T {
	var once [3]sync.Once
	var tables [3]T
	return func(mode oracle.Mode) T {
		once[mode/32].Do(func() { tables[mode/32] = build(mode) })
		return tables[mode/32]
	}
}

// paddingOps lists the operations of an encoder, but for layouts.
var paddingOps = []layout.Op{
	layout.Nop, layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd, layout.IACAStart, layout.IACAEnd, layout.IsNop, layout.JCC,
}

// paddings are the default requests of one mode, but for layouts.
type paddings struct {
	all    []layout.Request
	probes []probe          // a few of each operation and size
	again  []layout.Request // a sample, to be asked in another order
}

var paddingsOf = onceForEachMode(func(mode oracle.Mode) *paddings {
	p := new(paddings)
	totals := map[feature]int{}
	everyOperation(mode, func(r layout.Request) {
		r.Mode = mode
		p.all = append(p.all, r)
		totals[paddingFeature(&r)]++
	})
	seen := map[feature]int{}
	for _, r := range p.all {
		f := paddingFeature(&r)
		n, total := seen[f], totals[f]
		seen[f]++
		cheap := r.RightLength() <= 4*largestSize
		if n == 0 || cheap && (n == total/64 || n == total/8 || n == total/2 || r.Code == "\x90") {
			p.probes = append(p.probes, probe{f, r})
		}
		rare := r.Op == layout.IACAStart || r.Op == layout.IACAEnd || r.Op == layout.Nop && r.Length <= 32
		if r.Length <= everyLengthTo && r.Boundary <= denseTo && (rare || HashOf(&r)%16 == 0) {
			p.again = append(p.again, r)
		}
	}
	for context := layout.Plain + 1; int(context) < len(layout.ContextNames); context++ {
		smallPaddings(func(r layout.Request) {
			r.Mode, r.Context = mode, context
			p.all = append(p.all, r)
		})
	}
	return p
})

// HashOf is a number for a request that is no layout. What is chosen by it does not depend on what else is asked.
func HashOf(r *layout.Request) int64 {
	return int64(report.Hash(r.Code, uint64(r.Op), uint64(r.Mode), uint64(r.Context), uint64(r.Length), uint64(r.Boundary), r.Pos))
}

// Paddings returns the default requests that are not layouts, in batches. A program is started anew for each batch.
func Paddings(repertoires []*Repertoire, wanted func(layout.Request) bool) [][]layout.Request {
	var all, again []layout.Request
	for _, r := range repertoires {
		keep := func(kept, requests []layout.Request) []layout.Request {
			for i := range requests {
				if r.Takes(&requests[i]) && wanted(requests[i]) {
					kept = append(kept, requests[i])
				}
			}
			return kept
		}
		all = keep(all, paddingsOf(r.Mode).all)
		again = keep(again, paddingsOf(r.Mode).again)
	}

	// State shows when modes and operations mix, when a request is repeated,
	// and when a fresh process meets the last mode and the large sizes first.
	reversed := slices.Clone(again)
	slices.Reverse(reversed)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(again), func(i, j int) { again[i], again[j] = again[j], again[i] })
	for _, r := range again {
		all = append(all, r)
		if HashOf(&r)/16%8 == 0 {
			all = append(all, r)
		}
	}
	return [][]layout.Request{all, reversed}
}

// Default returns the default requests for a target that skips none of those that are wanted, but for the series.
func Default(modes []oracle.Mode, depth Depth, wanted func(layout.Request) bool) (all []layout.Request) {
	repertoires := Learn(modes, func(probes []layout.Request) []Answer {
		answers := make([]Answer, len(probes))
		for i, r := range probes {
			if wanted(r) {
				all = append(all, r)
			} else {
				answers[i] = NotAsked
			}
		}
		return answers
	})
	all = append(all, Paddings(repertoires, wanted)[0]...)
	for _, r := range repertoires {
		all = append(all, slices.DeleteFunc(r.Layouts(depth), func(r layout.Request) bool { return !wanted(r) })...)
	}
	return all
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
	for _, n := range lengths(mode) {
		add(layout.Request{Op: layout.Nop, Length: n})
	}
	for _, op := range []layout.Op{layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd} {
		for boundary := 1; boundary <= widest(op, mode); boundary *= 2 {
			place(layout.Request{Op: op, Mode: mode, Boundary: boundary}, add)
		}
	}
	place(layout.Request{Op: layout.JCC, Mode: mode}, add)
	if mode != oracle.Mode16 { // no analyser reads 16-bit code
		add(layout.Request{Op: layout.IACAStart})
		add(layout.Request{Op: layout.IACAEnd})
	}
	for _, code := range HardIsNop(mode) {
		add(layout.Request{Op: layout.IsNop, Code: code})
	}
}

func lengths(mode oracle.Mode) (all []int) {
	for n := range everyLengthTo + 1 {
		all = append(all, n)
	}
	for power := 2 * everyLengthTo; power <= longestSample; power *= 2 {
		all = append(all, power*3/4+7, power-1, power, power+1, power+6)
	}
	for power := 2 * longestSample; power < layout.MaxLength; power *= 2 {
		all = append(all, power+1)
	}
	return slices.DeleteFunc(append(all, layout.MaxLength), func(n int) bool { return n > longestNop(mode) })
}

// place adds a request at many positions, and with many lengths if its operation has one.
func place(r layout.Request, add func(layout.Request)) {
	seen := map[[2]uint64]bool{}
	visit := func(pos uint64, length int) {
		r.Pos, r.Length = pos, length
		if key := [2]uint64{pos, uint64(length)}; !seen[key] && Fit(r).Equal(r) {
			seen[key] = true
			add(r)
		}
	}
	size := uint64(period(r))
	if r.Op == layout.Align || r.Op == layout.Trap {
		alignments(r, size, func(pos uint64) { visit(pos, 0) })
		everyMagnitude(r.Mode, size, func(end, short uint64) { visit(end-short, 0) })
		return
	}
	groups(r, size, visit)
	everyMagnitude(r.Mode, size, func(end, short uint64) {
		if length := min(size, short+2); r.Op == layout.BundleEnd {
			visit(end-short-length, int(length))
		} else {
			visit(end-short, int(min(length, uint64(longestGroup(r)))))
		}
	})
}

// landmarks are the addresses at which a position outgrows an integer or a
// float, those where kernels lie, and the end of the address space.
func landmarks(mode oracle.Mode) []uint64 {
	switch mode {
	case oracle.Mode16:
		return []uint64{1 << 15, 1 << 16}
	case oracle.Mode32:
		return []uint64{1 << 15, 1 << 16, 1 << 24, 1 << 31, 1 << 32}
	}
	return []uint64{1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 47, 1 << 53, 1 << 63, 0xffff_8000_0000_0000, 0xffff_ffff_8000_0000, 0}
}

// everyMagnitude visits a multiple of size between each two powers of two, and
// an odd distance short of it: a float loses that, and the padding is small.
func everyMagnitude(mode oracle.Mode, size uint64, visit func(end, short uint64)) {
	random := rand.New(rand.NewPCG(size, 1))
	for bit := range int(mode) {
		power := uint64(1) << bit
		if power < size || size > denseTo && power < pastSources {
			continue
		}
		visit(power+random.Uint64N(power)&-size+size, random.Uint64N(min(size, 28))|1)
		if size == 16 || size == 32 {
			visit(power, 3)
			visit(power, 0)
			visit(power+size, size-1)
		}
	}
}

// pastSources is a position that no assembler is asked for. A sample of a wide
// boundary goes there if it would cost a source file much more than a reply.
const pastSources = 2 * layout.MaxLength

func alignments(r layout.Request, boundary uint64, visit func(pos uint64)) {
	if boundary > denseTo {
		// Only padding of half the boundary or more tells it from the next smaller one.
		base := uint64(0)
		if boundary > longestSample && r.Op == layout.Trap {
			base = pastSources
		}
		visit(base + boundary/2 - 1)
		if boundary <= longestSample {
			visit(boundary - 3)
		}
		visit(pastSources)
		visit(pastSources - 1)
		return
	}
	for pos := range boundary {
		small := pos <= everyResidueTo && (r.Op == layout.Align || boundary <= everyResidueTo)
		if small || pos <= 1 || pos%257 == 0 || pos == boundary/2 || boundary-pos <= 32 {
			visit(pos)
		}
	}
	for _, pos := range []uint64{boundary, boundary + 1, 3*boundary - 1} {
		visit(pos)
	}
	for _, at := range landmarks(r.Mode) {
		for _, pos := range []uint64{at - boundary - 1, at - 3, at - 1, at, at + 1, at + boundary/2, at + 2*boundary - 5} {
			visit(pos)
		}
	}
}

// groups visits every position and length in the first bundle, and samples in later or wider ones.
func groups(r layout.Request, size uint64, visit func(pos uint64, length int)) {
	if size > everyGroupTo {
		wideGroups(r, size, visit)
		return
	}
	for pos := range size {
		for length := range longestGroup(r) + 1 {
			visit(pos, length)
		}
	}
	for _, base := range append([]uint64{size, 2 * size}, landmarks(r.Mode)...) {
		for _, pos := range []uint64{base - 2*size - 1, base - 7, base - 1, base, base + 1, base + size - 2} {
			for _, length := range []int{1, 2, 7, 8, longestGroup(r)} {
				if size >= 16 || length == 2 {
					visit(pos, length)
				}
			}
		}
	}
}

// wideGroups visits each power of two as a length, at the edge between little padding and none.
func wideGroups(r layout.Request, size uint64, visit func(pos uint64, length int)) {
	base := uint64(0)
	if size > everyResidueTo && r.Mode != oracle.Mode16 {
		base = pastSources
	}
	end := base + size
	visit(end-3, 0)
	if middle := base + size/2; r.Op == layout.Bundle { // a boundary of the next smaller bundle
		visit(middle-4, 8)
	} else {
		visit(middle-5, 2)
	}
	for length := uint64(1); length <= size; length *= 2 {
		visit(end-length, int(length))
		if r.Op == layout.Bundle {
			visit(end-3, int(length))
		} else {
			visit(end-length-3, int(length))
		}
		// One byte too far takes as much padding as the group is long, or for bundle-end nearly a whole bundle.
		if size <= everyLengthTo || r.Op == layout.Bundle && length <= everyLengthTo || length == size && size <= 2*longestSample {
			visit(end-length+1, int(length))
		}
	}
}
