package gen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

func anything(layout.Request) bool { return true }

// only takes the layouts of some kinds of item.
func only(kinds ...*layout.Kind) func(layout.Request) bool {
	return func(r layout.Request) bool {
		return r.Op == layout.Layout && !slices.ContainsFunc(r.Items, func(it layout.Item) bool { return !slices.Contains(kinds, it.Kind) })
	}
}

var isBasic = only(layout.OpItem, layout.LabelItem, layout.JmpItem, layout.AlignItem)

// learned returns the repertoires of a target that skips what it does not take, and how many probes it skipped.
func learned(takes func(layout.Request) bool, modes ...oracle.Mode) (all []*Repertoire, skipped int) {
	all = Learn(modes, func(probes []layout.Request) []Answer {
		answers := make([]Answer, len(probes))
		for i, r := range probes {
			if !takes(r) {
				answers[i] = Skipped
				skipped++
			}
		}
		return answers
	})
	return all, skipped
}

var fullLayouts = onceForEachMode(func(mode oracle.Mode) []layout.Request { return Everything(mode).Layouts(Full) })

// A placing is a layout without sections as a plain assembler would write it.
type placing struct {
	starts []uint64 // of each item, and of the end
	labels map[int]uint64
	passes int
}

func placingOf(r layout.Request) placing {
	p := placing{starts: make([]uint64, len(r.Items)+1), labels: map[int]uint64{}}
	long := make([]bool, len(r.Items))
	p.starts[0] = r.Pos
	for grew := true; grew; p.passes++ {
		for i, it := range r.Items {
			p.starts[i+1] = p.starts[i] + uint64(usualLength(it, r.Mode, p.starts[i], long[i]))
			switch it.Kind {
			case layout.LabelItem:
				p.labels[it.N] = p.starts[i]
			case layout.ExternItem:
				p.labels[it.N] = it.Value
			}
		}
		grew = false
		for i, it := range r.Items {
			if distance := p.distance(i, it); grows(it.Kind) && !long[i] && distance != int64(int8(distance)) {
				long[i], grew = true, true
			}
		}
	}
	return p
}

// distance is the value of a difference, or the displacement of any other reference.
func (p placing) distance(i int, it layout.Item) int64 {
	if isDifference(it.Kind) {
		return int64(p.labels[it.N] - p.labels[it.Minus])
	}
	return int64(p.labels[it.N] - p.starts[i+1])
}

func TestEachKindIsDrawnOftenAndEachLayoutIsValid(t *testing.T) {
	for _, mode := range modes {
		counts := map[*layout.Kind]int{}
		for i, r := range fullLayouts(mode) {
			if i%16 == 0 {
				checkValid(t, r)
			}
			for _, kind := range layout.Kinds {
				if layout.Has(r.Items, kind) {
					counts[kind]++
				}
			}
		}
		for _, kind := range layout.Kinds {
			if counts[kind] < 50 && Everything(mode).has(kind) {
				t.Errorf("%d-bit: %d layouts have %s", mode, counts[kind], kind)
			}
		}
		lacking := len(layout.Kinds) - len(Everything(mode).kinds)
		if marks := map[oracle.Mode]int{oracle.Mode16: 2}[mode]; lacking != marks {
			t.Errorf("%d-bit: %d kinds are never asked", mode, lacking)
		}
	}
}

// shapeOf names the kinds of a layout and its labels, which it numbers in order of appearance.
func shapeOf(r layout.Request) (shape string) {
	numbers := map[int]int{}
	for _, it := range r.Items {
		shape += " " + it.Kind.Name
		for _, field := range it.Kind.Fields {
			if label := int(field.Get(&it)); field.IsLabel() {
				if _, seen := numbers[label]; !seen {
					numbers[label] = len(numbers)
				}
				shape += fmt.Sprint(":", numbers[label])
			}
		}
	}
	return shape[1:]
}

func TestEveryShortLayoutIsAsked(t *testing.T) {
	shapes := map[string]bool{}
	for _, r := range fullLayouts(oracle.Mode64) {
		if len(r.Items) <= 7 {
			shapes[shapeOf(r)] = true
		}
	}
	wanted := []string{
		"addr:0 addr:0 label:0 jmp:0", "jmp-near:0 label:0", "label:0 nop label:1 sleb:1:0", "section label:0 call:0",
		"jmp:0 label:1 addr:2 label:0 jmp:1 label:2", "jmp:0 align op addr:0 label:0", "label:0 jmp:0 call:0 nop",
	}
	kinds := []string{"jmp:0", "call:0", "addr:0", "store:0", "pointer:0", "loop:0", "jmp-short:0"}
	for _, first := range kinds {
		for _, second := range kinds {
			wanted = append(wanted, "label:0 "+first+" "+second, first+" label:0 "+second, first+" "+second+" label:0")
		}
	}
	for _, shape := range wanted {
		if !shapes[shape] {
			t.Errorf("no layout is like %q", shape)
		}
	}
}

func TestEachEdgeIsAskedFromBothSides(t *testing.T) {
	type edge struct {
		kind     *layout.Kind
		width    int
		distance int64
		between  *layout.Kind
	}
	seen := map[edge]bool{}
	for _, r := range fullLayouts(oracle.Mode64) {
		if len(r.Items) > 40 {
			continue
		}
		p := placingOf(r)
		for i, it := range r.Items {
			if !it.Kind.UsesLabel() {
				continue
			}
			e := edge{it.Kind, it.Width, p.distance(i, it), nil}
			seen[e] = true
			for _, other := range r.Items {
				e.between = other.Kind
				seen[e] = true
			}
		}
	}
	var wanted []edge
	want := func(kind *layout.Kind, width int, between *layout.Kind, distances ...int64) {
		for _, distance := range distances {
			wanted = append(wanted, edge{kind, width, distance, between})
		}
	}
	for _, kind := range layout.Kinds {
		if goesAnywhere(kind) {
			want(kind, 0, nil, 1<<31-1, 1<<31, -1<<31, -1<<31-1)
		}
		if grows(kind) { // a jump back that has grown is further from its label
			want(kind, 0, nil, 127, 128, -128, -129-int64(growth(kind, oracle.Mode64)))
		}
		if standsAnywhere(kind) && !isCondition(kind) && kind != layout.SectionItem {
			want(layout.JmpItem, 0, kind, 127, -128)
			want(layout.JmpShortItem, 0, kind, 127, 128, -128, -129)
			if !hasShortForm(kind) { // whose length the placing would have to guess
				want(layout.CallItem, 0, kind, 1<<31-1, -1<<31-1)
			}
		}
	}
	want(layout.DeltaItem, 1, nil, 127, 128, 255, 256, 300, -128, -129)
	want(layout.DeltaItem, 2, nil, 32767, 32768, 65535, 65536, -32768, -32769)
	want(layout.DeltaItem, 4, nil, 1<<31-1, 1<<31, 1<<32-1, 1<<32, -1<<31, -1<<31-1)
	want(layout.ULEBItem, 0, nil, 0, 127, 128, 16383, 16384, 1<<21-1, 1<<21)
	want(layout.SLEBItem, 0, nil, 63, 64, -64, -65, 8191, 8192, -8192, -8193, 1<<20, -1<<20-1)
	for _, e := range wanted {
		if !seen[e] {
			t.Errorf("no %v of width %d has the distance %d, with %v", e.kind, e.width, e.distance, e.between)
		}
	}
}

func TestEachSeriesDoublesUpToItsLimit(t *testing.T) {
	count := func(test func(*layout.Kind) bool) func(layout.Request) int {
		return func(r layout.Request) (n int) {
			for _, it := range r.Items {
				if test(it.Kind) {
					n++
				}
			}
			return n
		}
	}
	length := func(r layout.Request) int { return int(placingOf(r).starts[len(r.Items)] - r.Pos) }
	measures := []struct {
		of   func(layout.Request) int
		last int
	}{
		{func(r layout.Request) int { return len(r.Items) }, 1 << 14},
		{count(func(kind *layout.Kind) bool { return kind.Binds }), 1<<15 + 1},
		{count((*layout.Kind).UsesLabel), mostItems},
		{length, mostBytes},
		{length, mostBytes},
		{func(r layout.Request) int { return placingOf(r).passes }, longestChain + 1},
	}
	for i, series := range Everything(oracle.Mode64).Series(0) {
		reached := 0
		for size, r := range series.Steps {
			reached = measures[i].of(r)
			if reached < min(size+1, measures[i].last) || reached > size+size/8 {
				t.Errorf("the step of %d %s has %d", size, series.Unit, reached)
			}
		}
		if reached < measures[i].last {
			t.Errorf("it ends at %d %s", reached, series.Unit)
		}
	}
}

func TestOnlyTheSeriesHasChainsThatAReleasedBaselineNeverJudged(t *testing.T) {
	const longestReleased = 66
	l := &list{Repertoire: Everything(oracle.Mode64)}
	l.smallSizes(Full)
	longest := 0
	for _, r := range l.requests {
		longest = max(longest, placingOf(r).passes)
	}
	if longest < longestReleased-2 || longest > longestReleased {
		t.Errorf("the longest ordinary chain takes %d passes", longest)
	}
}

func TestEachInstructionStandsBeforeAJumpAtAWindow(t *testing.T) {
	type site struct {
		code  string
		short uint64
	}
	for _, mode := range modes {
		seen := map[site]bool{}
		for _, r := range Everything(mode).Layouts(Quick) {
			p := placingOf(r)
			for i := 1; i < len(r.Items); i++ {
				if r.Items[i].Kind.Branches() && r.Items[i-1].Kind == layout.OpItem {
					seen[site{r.Items[i-1].Code, -p.starts[i] % layout.JCCWindow}] = true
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

func TestPaddingAndDataStandBeforeAJumpThatMustBePadded(t *testing.T) {
	counts := map[*layout.Kind]int{}
	for _, r := range Everything(oracle.Mode64).Layouts(Quick) {
		p := placingOf(r)
		for i := 1; i < len(r.Items) && r.Items[0].Kind == layout.JCCItem; i++ {
			if grows(r.Items[i].Kind) && p.starts[i]%layout.JCCWindow >= layout.JCCWindow-shortJump {
				counts[r.Items[i-1].Kind]++
			}
		}
	}
	for _, kind := range []*layout.Kind{layout.NopItem, layout.PatchItem, layout.DataItem, layout.AlignItem, layout.LabelItem} {
		if counts[kind] < 3 {
			t.Errorf("%s stands there %d times", kind, counts[kind])
		}
	}
}

func TestANarrowTargetAnswersNearlyAllThatItIsAsked(t *testing.T) {
	narrow := func(code string, takes func(layout.Request) bool) func(layout.Request) bool {
		return func(r layout.Request) bool {
			return r.Mode == oracle.Mode64 && takes(r) && !slices.ContainsFunc(r.Items, func(it layout.Item) bool {
				return it.Kind == layout.OpItem && it.Code != code || it.Boundary > 16
			})
		}
	}
	for name, takes := range map[string]func(layout.Request) bool{
		"RET and alignment":  narrow("\xc3", only(layout.OpItem, layout.AlignItem)),
		"a long instruction": narrow("\x48\x89\xc8", isBasic),
		"no instruction":     narrow("", only(layout.LabelItem, layout.JmpItem, layout.JneItem, layout.DataItem, layout.DeltaItem)),
		"only base 0":        narrow("\xfc", func(r layout.Request) bool { return isBasic(r) && r.Pos == 0 }),
		"bases of 16":        narrow("\xfc", func(r layout.Request) bool { return isBasic(r) && r.Pos%16 == 0 && r.Pos < 1<<31 }),
	} {
		repertoires, skipped := learned(takes, oracle.Mode32, oracle.Mode64)
		checked := slices.Concat(slices.Concat(Paddings(repertoires, func(r layout.Request) bool { return r.Context == layout.Plain })...),
			repertoires[0].Layouts(Full), repertoires[1].Layouts(Full))
		if skipped*10 > len(checked) {
			t.Errorf("%s: it skips %d probes for %d cases", name, skipped, len(checked))
		}
		drawn := RandomRequests(rand.New(rand.NewPCG(1, 5)), repertoires, 500, func(r layout.Request) bool { return r.Context == layout.Plain }, false)
		if len(drawn) != 500 {
			t.Errorf("%s: %d requests are drawn", name, len(drawn))
		}
		if i := slices.IndexFunc(slices.Concat(checked, drawn), func(r layout.Request) bool { return !takes(r) }); i >= 0 {
			t.Errorf("%s: it is asked %s", name, slices.Concat(checked, drawn)[i])
		}
	}
}

func TestAReferenceGoesElsewhereOnlyIfTheTargetTookThat(t *testing.T) {
	repertoires, _ := learned(func(r layout.Request) bool {
		return !layout.Has(r.Items, layout.DeltaItem) || !layout.Has(r.Items, layout.ExternItem)
	}, oracle.Mode64)
	for text, want := range map[string]bool{
		"extern:1:64 label:0 delta:4:1:0":           false,
		"extern:1:64 label:0 delta:4:0:1":           false,
		"extern:1:64 label:0 jmp:1":                 true,
		"label:0 section:1 label:1 delta:4:1:0":     true,
		"extern:2:64 label:0 label:1 delta:4:1:0":   true,
		"extern:2:64 label:0 section:2 pointer:2":   true,
		"extern:2:64 section:2 label:0 delta:1:2:0": false,
	} {
		r, err := layout.ParseRequest("layout 64 4096 " + text)
		if err != nil || repertoires[0].Takes(&r) != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
}

func TestANewRowIsDrawn(t *testing.T) {
	table := layout.Kinds
	defer func() { layout.Kinds = table }()
	made := *layout.StoreItem
	made.Name = "made-up"
	made.Fields = []layout.Field{{Holds: layout.NumberField, Least: 3, Most: 9}, {Holds: layout.ValueField, Most: 0xffff}}
	made.Refers, made.Reach = layout.NoLabel, nil
	branch := *layout.JneItem
	branch.Name = "made-up-branch"
	layout.Kinds = append(slices.Clip(table), &made, &branch)

	random := rand.New(rand.NewPCG(1, 7))
	var drawn []layout.Request
	for range 500 {
		drawn = append(drawn, RandomLayout(random, oracle.Mode64))
	}
	for _, all := range [][]layout.Request{drawn, Everything(oracle.Mode64).Layouts(Quick)} {
		for _, kind := range []*layout.Kind{&made, &branch} {
			i := slices.IndexFunc(all, func(r layout.Request) bool { return layout.Has(r.Items, kind) })
			if i < 0 {
				t.Fatalf("no layout has %s", kind)
			}
			checkValid(t, all[i])
		}
	}
}

func TestRandomLayoutsAndTheirSimplificationsAreValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for i := range 3000 {
		r := RandomLayout(random, modes[i%3])
		checkValid(t, r)
		if i%200 < 3 && len(r.Items) < 100 {
			for _, simpler := range Simplify(r) {
				checkValid(t, simpler)
			}
		}
	}
}

func TestANewSectionStartsNearTheCode(t *testing.T) {
	d := Everything(oracle.Mode64).newDraft(rand.New(rand.NewPCG(1, 8)))
	d.moveTo(1 << 32)
	d.put(layout.SectionItem, 1)
	if d.at != 1<<32 {
		t.Errorf("a new section starts at %#x, so the way to any earlier address is a huge fill", d.at)
	}
}

func TestRandomRequestsFillTheCountWithWhatIsTaken(t *testing.T) {
	for name, c := range map[string]struct {
		takes            func(layout.Request) bool
		layouts, results int
	}{
		"all":           {anything, 20, 200},
		"basic layouts": {isBasic, 200, 200},
		"marks":         {func(r layout.Request) bool { return r.Op == layout.IACAEnd }, 0, 200},
		"nothing":       {func(layout.Request) bool { return false }, 0, 0},
	} {
		repertoires, _ := learned(c.takes, modes...)
		all := RandomRequests(rand.New(rand.NewPCG(1, 5)), repertoires, 200, func(r layout.Request) bool { return r.Context == layout.Plain }, true)
		layouts := 0
		for _, r := range all {
			if !c.takes(r) {
				t.Errorf("%s: it draws %s", name, r)
			} else if r.Op == layout.Layout {
				layouts++
			}
		}
		if layouts != c.layouts || len(all) != c.results {
			t.Errorf("%s: %d requests, of which %d are layouts", name, len(all), layouts)
		}
	}
}

func BenchmarkDefaultLayouts(b *testing.B) {
	for b.Loop() {
		Everything(oracle.Mode64).Layouts(Full)
	}
}

func BenchmarkRandomLayout(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	b.ReportAllocs()
	for b.Loop() {
		RandomLayout(random, oracle.Mode64)
	}
}
