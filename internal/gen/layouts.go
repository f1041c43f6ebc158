package gen

import (
	"math/rand/v2"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Depth is how many layouts a check asks.
type Depth uint8

// The depths.
const (
	Full   Depth = iota // every short layout, each edge and each size
	Quick               // the aims, the plainest edges and the small sizes: about a fifth
	Probes              // only each item, instruction and size alone
)

// A list gathers the layouts of a check.
type list struct {
	*Repertoire
	random   *rand.Rand
	requests []layout.Request
}

// write adds the layout that a function drafts, unless it is invalid or the target would skip it.
func (l *list) write(body func(*draft)) {
	d := l.newDraft(l.random)
	body(d)
	if request, ok := d.finish(); ok {
		l.requests = append(l.requests, request)
	}
}

// Layouts returns those of the default check, but for the probes and the series. The shortest come first.
func (r *Repertoire) Layouts(depth Depth) []layout.Request {
	if !r.Answers(layout.Layout) || depth == Probes {
		return nil
	}
	l := &list{Repertoire: r, random: rand.New(rand.NewPCG(uint64(r.Mode), 1))}
	l.eachAim()
	l.shortLayouts(shortSets[0])
	l.shortEdges()
	l.farDifferences()
	l.labelNumbers()
	l.smallSizes(depth)
	l.windowEdges()
	if depth == Full {
		l.theRest()
	}
	slices.SortStableFunc(l.requests, func(a, b layout.Request) int { return len(a.Items) - len(b.Items) })
	return l.requests
}

// theRest adds what only a full check asks.
func (l *list) theRest() {
	for _, set := range shortSets[1:] {
		l.shortLayouts(set)
	}
	l.shortEdgesOverEachKind()
	l.alsoInSections(1, l.byteDifferences, l.edgesAfterGrowth)
	l.byteDifferencesOverEachKind()
	l.wordDifferences()
	if l.has(layout.SectionItem) {
		l.largeSections()
	}
	if l.has(layout.ExternItem) {
		l.alsoInSections(2, l.farEdges)
		l.farEdgesAfterEachKind()
	}
	l.addressEdges()
	l.endOfAddressSpace()
	l.straddles()
	l.outsideBeforeLongCode()
	l.longAlignments()
	l.manyOfEachKind()
	l.estimates()

	// A target with few kinds of item has few layouts to list, so it gets more that are drawn.
	const least = 10_000
	for range least - len(l.requests) {
		if request, ok := l.randomLayout(l.random); ok {
			l.requests = append(l.requests, request)
		}
	}
}

func (l *list) eachAim() {
	for i := range aims {
		if !hasKind(aims[i].needs...)(l.Repertoire) {
			continue
		}
		for n := range aims[i].share {
			if request, ok := aims[i].layout(l.Repertoire, l.random, n); ok {
				l.requests = append(l.requests, request)
			}
		}
	}
}

// RandomLayout draws a valid layout of any items.
func RandomLayout(random *rand.Rand, mode oracle.Mode) layout.Request {
	r := Everything(mode)
	for {
		if request, ok := r.randomLayout(random); ok {
			return request
		}
	}
}

// randomLayout draws an aim by its share, and writes any case of it.
func (r *Repertoire) randomLayout(random *rand.Rand) (layout.Request, bool) {
	const aboveEachShare = 1000
	for {
		a := &aims[random.IntN(len(aims))]
		if random.IntN(aboveEachShare) < a.share && hasKind(a.needs...)(r) {
			return a.layout(r, random, random.IntN(1<<16))
		}
	}
}

// layout writes case n of an aim, alone or among other code. It reports whether a few tries gave one that the target takes.
func (a *aim) layout(r *Repertoire, random *rand.Rand, n int) (request layout.Request, ok bool) {
	const tries = 8
	for try := 0; try < tries && !ok; try++ {
		d := r.newDraft(random)
		d.items = make([]layout.Item, 0, 32)
		d.choosePalette(a.needs)
		if d.oneIn(8) {
			d.anyBase()
		}
		company := d.IntN(8)
		if company >= 5 {
			d.noise(1 + d.IntN(12))
		}
		a.write(d, n)
		if company >= 3 {
			d.noise(d.IntN(12))
		}
		d.close()
		request, ok = d.finish()
	}
	return request, ok
}

// basicKinds are in every palette.
var basicKinds = []*layout.Kind{layout.OpItem, layout.LabelItem, layout.JmpItem, layout.AlignItem}

// choosePalette draws the kinds of one layout. Most layouts have only a few, so that each kind
// comes up often in some, and so that a fault of one kind leaves the other layouts to be judged.
func (d *draft) choosePalette(needs []*layout.Kind) {
	chosen := slices.Concat(basicKinds, needs)
	// An item that may be refused takes the whole layout with it, so few layouts have any.
	cramped := d.oneIn(4)
	more := oneOf(d, 0, 0, 1, 2, 4, 6, 10, 16)
	for range min(more, len(d.urn)) {
		if kind := oneOf(d, d.urn...); cramped || !mayBeCramped(kind) {
			chosen = append(chosen, kind)
		}
	}
	for _, kind := range []*layout.Kind{layout.LockItem, layout.BundlesItem, layout.JCCItem} {
		if more > 0 && d.oneIn(8) {
			chosen = append(chosen, kind)
		}
	}
	if slices.Contains(chosen, layout.LockItem) && d.has(layout.LockItem) && !d.locksAlone() {
		chosen = append(chosen, layout.BundlesItem)
	}
	d.palette = those(d.kinds, func(kind *layout.Kind) bool { return slices.Contains(chosen, kind) })
}

// close ends a drawn layout, and puts its settings first.
func (d *draft) close() {
	for len(d.pending) > 0 {
		d.label()
		d.fill(d.IntN(3))
	}
	if returns := d.byRole[transfers]; returns != nil && !d.oneIn(3) { // or the last label or padding is the very end
		d.op(returns[0])
	}
	if d.oneIn(16) { // labels that count down, with gaps
		stride := min(1<<d.IntN(9), layout.MaxItems/(len(d.places)+1))
		d.renumber(func(label int) int { return (len(d.places) - label) * stride })
	}
	if slices.Contains(d.palette, layout.JCCItem) {
		d.items = slices.Insert(d.items, 0, layout.Item{Kind: layout.JCCItem})
	}
	if slices.Contains(d.palette, layout.BundlesItem) {
		size := d.nearestSize(layout.BundlesItem, oneOf(d, 16, 32, 32, 64))
		d.items = slices.Insert(d.items, 0, layout.Item{Kind: layout.BundlesItem, Boundary: size})
	}
}
