package gen

// This file learns what a target takes, by asking it each feature alone. That goes in rounds,
// from the wide to the narrow, so that a target without layouts is not asked each item, and one
// without an item is not asked each of its sizes. Any reply but "skip" counts as taken.

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A probe is a request that shows whether a target takes a feature.
type probe struct {
	feature
	request layout.Request
}

// An Answer is what became of a probe.
type Answer uint8

// The answers.
const (
	Taken Answer = iota
	Skipped
	NotAsked // the user does not want it, or the target cannot be told it
)

// A Prober asks a target some requests. To give up it returns nil.
type Prober func([]layout.Request) []Answer

// Learn returns the repertoire of a target in each mode, or nil if the prober gave up.
func Learn(modes []oracle.Mode, ask Prober) []*Repertoire {
	all := make([]*Repertoire, len(modes))
	for i, mode := range modes {
		all[i] = &Repertoire{Mode: mode, answered: map[feature]bool{}, stock: new(stock)}
	}
	rounds := []func(*Repertoire) []probe{
		(*Repertoire).operationProbes, (*Repertoire).groundProbes, (*Repertoire).kindProbes, (*Repertoire).detailProbes,
	}
	for _, round := range rounds {
		probes := make([][]probe, len(all))
		var requests []layout.Request
		for i, r := range all {
			probes[i] = round(r)
			for _, p := range probes[i] {
				requests = append(requests, p.request)
			}
		}
		if len(requests) == 0 {
			continue
		}
		answers := ask(requests)
		if answers == nil {
			return nil
		}
		for i, r := range all {
			r.record(probes[i], answers)
			answers = answers[len(probes[i]):]
		}
	}
	return all
}

func (r *Repertoire) record(probes []probe, answers []Answer) {
	for i, p := range probes {
		if answers[i] == NotAsked {
			continue
		}
		taken := answers[i] == Taken
		features := []feature{p.feature, opFeature(p.op)}
		if p.kind != nil {
			features = append(features, kindFeature(p.kind))
		}
		if p.kind == layout.LockItem {
			features = append(features, kindFeature(layout.UnlockItem))
		}
		for _, f := range features {
			r.answered[f] = r.answered[f] || taken
		}
		if taken && p.op == layout.Layout && r.plain.Items == nil {
			r.plain = p.request
		}
	}
	r.kinds = slices.DeleteFunc(slices.Clone(layout.Kinds), func(kind *layout.Kind) bool { return !r.answered[kindFeature(kind)] })
	r.urn = nil
	for _, kind := range r.kinds {
		if !slices.Contains(basicKinds, kind) {
			r.urn = append(r.urn, slices.Repeat([]*layout.Kind{kind}, kind.Weight)...)
		}
	}
	r.stock = newStock(slices.DeleteFunc(slices.Clone(stockOf(r.Mode).all), func(in Instruction) bool {
		return !r.hasItem(&layout.Item{Kind: layout.OpItem, Code: in.Code})
	}))
}

// isCommon reports whether a size is among those that are tried first. Who takes none of them is asked no other.
func isCommon(size int) bool {
	return size <= 8 || size == 16 || size == 32 || size == 64 || size == page
}

// operationProbes is the first round: the common sizes of each padding, and a few plain layouts at two bases.
func (r *Repertoire) operationProbes() []probe {
	probes := slices.DeleteFunc(slices.Clone(paddingsOf(r.Mode).probes), func(p probe) bool { return !isCommon(p.size) })
	for _, base := range []uint64{page, 0} {
		for _, items := range [][]layout.Item{
			{{Kind: layout.OpItem, Code: "\xfc"}},
			{{Kind: layout.OpItem, Code: "\xc3"}},
			{{Kind: layout.LabelItem}, {Kind: layout.JmpItem}},
			{{Kind: layout.AlignItem, Boundary: 16}},
			{{Kind: layout.DataItem, Code: "\x00"}},
			{{Kind: layout.NopItem, N: 1}},
		} {
			probes = append(probes, probe{opFeature(layout.Layout), layout.NewLayout(r.Mode, base, items)})
		}
	}
	return probes
}

// groundProbes is the second round: the other sizes of the paddings, each instruction, and each sort of base.
func (r *Repertoire) groundProbes() []probe {
	probes := slices.DeleteFunc(slices.Clone(paddingsOf(r.Mode).probes), func(p probe) bool { return isCommon(p.size) || r.lacks(opFeature(p.op)) })
	if !r.Answers(layout.Layout) {
		return probes
	}
	for _, in := range stockOf(r.Mode).all {
		items := []layout.Item{{Kind: layout.OpItem, Code: in.Code}}
		probes = append(probes, probe{itemFeature(&items[0]), layout.NewLayout(r.Mode, r.plain.Pos, items)})
	}
	for _, base := range baseRanges {
		if base == 1 {
			base = 64 // so that a target which wants an aligned base may take it
		}
		if base <= layout.LastAddress(r.Mode) {
			probes = append(probes, probe{rangeOf(base), layout.NewLayout(r.Mode, base, r.plain.Items)})
		}
	}
	for _, step := range baseSteps {
		probes = append(probes, probe{stepOf(step), layout.NewLayout(r.Mode, r.plain.Pos+step, r.plain.Items)})
	}
	return probes
}

// kindProbes is the third round: each kind of item, in its common sizes.
func (r *Repertoire) kindProbes() (probes []probe) {
	if !r.Answers(layout.Layout) {
		return nil
	}
	for _, kind := range layout.Kinds {
		if kind == layout.OpItem || kind == layout.UnlockItem {
			continue
		}
		for _, it := range r.samples(kind) {
			if isCommon(sizeOf(&it)) {
				probes = r.appendProbe(probes, itemFeature(&it), r.inPlainCode(it))
			}
		}
	}
	// Some assemblers have locked groups only in bundles.
	group := r.inPlainCode(layout.Item{Kind: layout.LockItem})
	bundled := append([]layout.Item{{Kind: layout.BundlesItem, Boundary: 32}}, group...)
	return r.appendProbe(probes, bundledLock, bundled)
}

// detailProbes is the last round: the other sizes of each kind, and each reference to a label that is elsewhere.
func (r *Repertoire) detailProbes() (probes []probe) {
	for _, kind := range r.kinds {
		samples := r.samples(kind)
		for _, it := range samples {
			if !isCommon(sizeOf(&it)) {
				probes = r.appendProbe(probes, itemFeature(&it), r.inPlainCode(it))
			}
		}
		taken := slices.IndexFunc(samples, func(it layout.Item) bool { return r.hasItem(&it) })
		if !kind.UsesLabel() || taken < 0 {
			continue
		}
		// The sample refers to label 1, less label 0.
		label := func(n int) layout.Item { return layout.Item{Kind: layout.LabelItem, N: n} }
		it, op := []layout.Item{label(0), samples[taken]}, r.oneInstruction()
		if r.has(layout.ExternItem) {
			extern := []layout.Item{{Kind: layout.ExternItem, N: 1, Value: r.plain.Pos + 100}}
			probes = r.appendProbe(probes, pairFeature(kind, layout.ExternItem), slices.Concat(extern, it, op))
		}
		if r.has(layout.SectionItem) {
			section := []layout.Item{{Kind: layout.SectionItem, N: 1}, label(1)}
			probes = r.appendProbe(probes, pairFeature(kind, layout.SectionItem), slices.Concat(it, op, section, op))
		}
	}
	return probes
}

func (r *Repertoire) appendProbe(probes []probe, f feature, items []layout.Item) []probe {
	if layout.CheckItems(r.Mode, r.plain.Pos, items) != nil {
		return probes
	}
	return append(probes, probe{f, layout.NewLayout(r.Mode, r.plain.Pos, items)})
}

// samples gives an item of a kind in each of its sizes. A reference is to label 1, less label 0.
func (r *Repertoire) samples(kind *layout.Kind) (all []layout.Item) {
	d := r.newDraft(rand.New(rand.NewPCG(1, 1)))
	it := d.drawFields(kind)
	if kind.UsesLabel() {
		it.N = 1
	}
	if kind == layout.ExternItem {
		it.Value = r.plain.Pos + page
	}
	field, ok := sizeField(kind)
	if !ok {
		return []layout.Item{it}
	}
	for size := 0; size <= largestSize; size = nextSize(size) {
		switch {
		case field.IsCode() && size > 0:
			it.Code = d.bytes(size)
		case !field.IsCode() && field.Takes(uint64(size)):
			field.Set(&it, uint64(size))
		default:
			continue
		}
		all = append(all, it)
	}
	return all
}

func nextSize(size int) int {
	if size < 16 {
		return size + 1
	}
	return 2 * size
}

// oneInstruction is the first that the target takes, or nothing.
func (r *Repertoire) oneInstruction() []layout.Item {
	if len(r.all) == 0 {
		return nil
	}
	return []layout.Item{{Kind: layout.OpItem, Code: r.all[0].Code}}
}

// inPlainCode puts a sample between instructions, with what else it needs.
func (r *Repertoire) inPlainCode(sample layout.Item) []layout.Item {
	it, op := []layout.Item{sample}, r.oneInstruction()
	label := func(n int) []layout.Item { return []layout.Item{{Kind: layout.LabelItem, N: n}} }
	switch kind := sample.Kind; {
	case kind == layout.BundlesItem, kind == layout.JCCItem:
		return slices.Concat(it, op)
	case kind == layout.LockItem:
		return slices.Concat(it, op, []layout.Item{{Kind: layout.UnlockItem}})
	case kind.Refers == layout.Difference:
		return slices.Concat(label(0), op, label(1), it, op)
	case kind.UsesLabel():
		return slices.Concat(label(1), op, it, op)
	}
	return slices.Concat(op, it, op)
}

// A wholeRepertoire has everything in a table of kinds.
type wholeRepertoire struct {
	*Repertoire
	table []*layout.Kind
}

var wholeRepertoires [3]atomic.Pointer[wholeRepertoire]

// Everything returns the repertoire of a target that skips nothing.
func Everything(mode oracle.Mode) *Repertoire {
	known := &wholeRepertoires[mode/32]
	if whole := known.Load(); whole != nil && slices.Equal(whole.table, layout.Kinds) {
		return whole.Repertoire
	}
	r := Learn([]oracle.Mode{mode}, func(requests []layout.Request) []Answer { return make([]Answer, len(requests)) })[0]
	known.Store(&wholeRepertoire{r, slices.Clone(layout.Kinds)})
	return r
}
