package gen

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

func only(kinds ...*layout.Kind) func(layout.Request) bool {
	return func(r layout.Request) bool {
		return r.Op == layout.Layout && !slices.ContainsFunc(r.Items, func(it layout.Item) bool { return !slices.Contains(kinds, it.Kind) })
	}
}

var isBasic = only(layout.OpItem, layout.LabelItem, layout.JmpItem, layout.AlignItem)

// usualAddresses are those of the items and the end, with the shortest jumps.
func usualAddresses(r layout.Request) []uint64 {
	return (&simplifier{Request: r}).place(false, 100)
}

func TestDefaultLayoutsSuitSubjectsWithFewItems(t *testing.T) {
	for _, mode := range modes {
		all := defaultLayouts(mode)
		var basic, added, usual, high int
		with := map[*layout.Kind]int{}
		residues := map[uint64]bool{}
		for _, r := range all {
			items, addresses := r.Items, usualAddresses(r)
			has := map[*layout.Kind]int{}
			for _, it := range items {
				has[it.Kind] = 1
			}
			for _, kind := range layout.Kinds[:20] {
				with[kind] += has[kind]
			}
			if slices.ContainsFunc(layout.Kinds[14:], func(k *layout.Kind) bool { return has[k] > 0 }) {
				added++
			}
			if residues[r.Pos%64] = true; isBasic(r) {
				basic++
			}
			if len(items) >= 8 && len(items) <= 60 && addresses[len(items)]-r.Pos < 1024 {
				usual++
			}
			if r.Pos >= 1<<14 {
				high++
			}
		}
		if n := len(all); basic <= 1100 || added > n/5 || usual < n*2/3 || high < n/20 || high > n/5 || len(residues) != 64 {
			t.Errorf("%d-bit: of %d, %d basic, %d with added items, %d of the usual size, %d high; %d residues", mode, n, basic, added, usual, high, len(residues))
		}
		for kind, n := range with {
			if n < 15 && (mode != oracle.Mode16 || kind != layout.IACAStartItem && kind != layout.IACAEndItem) {
				t.Errorf("%d-bit: %d layouts have %s", mode, n, kind)
			}
		}
	}
}

func TestEachInstructionStandsBeforeAJumpAtAWindow(t *testing.T) {
	type site struct {
		code  string
		short uint64
	}
	for _, mode := range modes {
		seen := map[site]bool{}
		for _, r := range defaultLayouts(mode) {
			items, addresses := r.Items, usualAddresses(r)
			for i := 1; i < len(items); i++ {
				if items[i].Kind.Branches() && items[i-1].Kind == layout.OpItem {
					seen[site{items[i-1].Code, -addresses[i] % layout.JCCWindow}] = true
				}
			}
		}
		for _, in := range Instructions(mode) {
			if crosses, ends := seen[site{in.Code, 1}], seen[site{in.Code, 2}]; !crosses || !ends {
				t.Errorf("%d-bit %s: before a jump that crosses: %v, that ends there: %v", mode, in.Text, crosses, ends)
			}
		}
	}
}

func TestRandomLayoutsAndTheirSimplificationsAreValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for i := range 6000 {
		r := RandomLayout(random, modes[i%3])
		if checkValid(t, r); i%200 < 3 {
			for _, simpler := range Simplify(r) {
				checkValid(t, simpler)
			}
		}
	}
}

func TestRandomRequestsFillTheCountWithWhatIsWanted(t *testing.T) {
	for name, c := range map[string]struct {
		wanted           func(layout.Request) bool
		layouts, results int
	}{
		"all":           {func(layout.Request) bool { return true }, 20, 200},
		"basic layouts": {isBasic, 200, 200},
		"marks":         {func(r layout.Request) bool { return r.Op == layout.IACAEnd }, 0, 200},
		"nothing":       {func(layout.Request) bool { return false }, 0, 0},
	} {
		all := RandomRequests(rand.New(rand.NewPCG(1, 5)), modes, 200, c.wanted, nil)
		results := len(all)
		if layouts := len(slices.DeleteFunc(all, func(r layout.Request) bool { return r.Op != layout.Layout })); layouts != c.layouts || results != c.results {
			t.Errorf("%s: %d requests, of which %d are layouts", name, results, layouts)
		}
	}
}

func TestBriskRequestsHaveEachAnsweredOperationAndNoOther(t *testing.T) {
	for _, ops := range [][]layout.Op{{layout.Nop, layout.Align}, {layout.IACAStart}, {layout.JCC, layout.IACAEnd, layout.Layout}} {
		answered, drawn := map[layout.Op]bool{}, map[layout.Op]bool{}
		for _, op := range ops {
			answered[op] = true
		}
		for _, r := range RandomRequests(rand.New(rand.NewPCG(1, 6)), modes, 4096, func(layout.Request) bool { return true }, answered) {
			drawn[r.Op] = true
		}
		if !maps.Equal(drawn, answered) {
			t.Errorf("for %v it draws %v", ops, drawn)
		}
	}
}

func BenchmarkDefaultLayouts(b *testing.B) {
	for b.Loop() {
		writeDefaultLayouts(oracle.Mode64)
	}
}
