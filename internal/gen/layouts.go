package gen

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// defaultLayouts gives the default set, the simplest first.
var defaultLayouts = onceForEachMode(writeDefaultLayouts)

func writeDefaultLayouts(mode oracle.Mode) (all []layout.Request) {
	random := rand.New(rand.NewPCG(uint64(mode), 1))
	bySize := map[int][]layout.Request{}
	for _, a := range aims {
		for n := range a.share {
			basic := false
			if a.needs == nil { // each case once with the basic items alone, and once with more
				n, basic = n/2, n%2 == 0
			}
			r := a.layout(random, mode, n, basic)
			size := len(r.Items)
			bySize[size] = append(bySize[size], r)
		}
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		all = append(all, bySize[size]...)
	}
	return all
}

// RandomLayout draws a valid layout, of the sorts that the default set has.
func RandomLayout(random *rand.Rand, mode oracle.Mode) layout.Request {
	a := randomAim(random)
	return a.layout(random, mode, random.IntN(1<<16), a.needs == nil && random.IntN(5) < 2)
}

func randomAim(random *rand.Rand) *aim {
	const aboveEachShare = 1000
	for {
		if a := &aims[random.IntN(len(aims))]; random.IntN(aboveEachShare) < a.share {
			return a
		}
	}
}

// drafts keeps their memory, which is several times that of a layout's text.
var drafts = sync.Pool{New: func() any { return new(draft) }}

// layout writes the aim's case n, alone or among other code. A basic one has only op, label, jmp and align.
func (a *aim) layout(random *rand.Rand, mode oracle.Mode, n int, basic bool) layout.Request {
	d := drafts.Get().(*draft)
	defer drafts.Put(d)
	*d = draft{Rand: random, stock: stockOf(mode), mode: mode, has: map[*layout.Kind]bool{}, items: d.items[:0], places: d.places[:0]}
	d.chooseKinds(basic, a.needs)
	d.base = oneOf(d, 0, 0, d.Uint64N(64), d.Uint64N(64), d.Uint64N(256), 4096+d.Uint64N(64))
	d.at = d.base
	switch d.IntN(8) {
	case 0, 1, 2:
		a.write(d, n)
	case 3, 4:
		a.write(d, n)
		d.noise(1 + d.IntN(12))
	default:
		d.noise(1 + d.IntN(12))
		a.write(d, n)
		d.noise(d.IntN(12))
	}
	for len(d.pending) > 0 {
		d.label()
		d.fill(d.IntN(3))
	}
	if !d.oneIn(3) { // or the last label or padding is the very end
		d.op(d.byRole[transfers][0])
	}
	if d.has[layout.JCCItem] {
		d.items = slices.Insert(d.items, 0, layout.Item{Kind: layout.JCCItem})
	}
	if d.has[layout.BundlesItem] {
		d.items = slices.Insert(d.items, 0, layout.Item{Kind: layout.BundlesItem, Boundary: oneOf(d, 16, 32, 32, 64)})
	}
	if d.oneIn(8) {
		d.moveHigh()
	}
	return layout.NewLayout(mode, d.base, slices.Clone(d.items))
}

// chooseKinds draws the items of one layout, so that a subject that lacks some still gets many.
func (d *draft) chooseKinds(basic bool, needs []*layout.Kind) {
	d.has[layout.OpItem], d.has[layout.LabelItem], d.has[layout.JmpItem], d.has[layout.AlignItem] = true, true, true, !d.oneIn(10)
	for _, kind := range needs {
		d.has[kind] = true
	}
	if basic {
		return
	}
	rarity := oneOf(d, 2, 3, 8)
	for _, kind := range []*layout.Kind{
		layout.DataItem, layout.JneItem, layout.JneItem, layout.CallItem, layout.AddrItem, layout.NopItem, layout.PatchItem,
		layout.AlignMaxItem, layout.AlignOffsetItem, layout.LockItem,
	} {
		d.has[kind] = d.has[kind] || d.oneIn(rarity)
	}
	for more := d.oneIn(4); more; more = d.oneIn(4) {
		kind := oneOf(d, layout.TrapItem, layout.AlignFillItem, layout.IACAStartItem, layout.BundlesItem, layout.BundlesItem, layout.JCCItem, layout.JCCItem)
		d.has[kind] = kind != layout.IACAStartItem || d.mode != oracle.Mode16
	}
	d.has[layout.IACAEndItem] = d.has[layout.IACAStartItem]
}

// moveHigh puts the code across or after a landmark, or near the end of the address space. No padding changes.
func (d *draft) moveHigh() {
	period, most := uint64(64), d.base
	for _, it := range d.items {
		period, most = max(period, uint64(it.Boundary)), most+uint64(it.MostBytes()+layout.JCCWindow) // with room for the assembler's own padding
	}
	last, landmark := uint64(1)<<d.mode-1, oneOf(d, append(landmarks(d.mode), 1<<d.IntN(int(d.mode)))...)
	move := landmark - oneOf(d, 0, d.base+d.Uint64N(d.at-d.base+1))
	if most < last {
		d.base += min(move&last, last-most) & -period
	}
}
