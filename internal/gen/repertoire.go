package gen

import (
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Repertoire is what a target takes in one mode: its operations, items, instructions, sizes
// and bases. Learn finds that out, and all cases are then drawn from it, so that few are skipped.
// It steers what is asked, and never how a reply is judged.
type Repertoire struct {
	Mode oracle.Mode

	answered map[feature]bool // of each feature that was probed, whether the target takes it
	plain    layout.Request   // the first layout that it answered. Its base is the usual one
	kinds    []*layout.Kind   // the items that it takes, in the order of the table
	urn      []*layout.Kind   // each of those but basicKinds, as often as it is to be drawn
	*stock                    // the instructions that it takes
}

// A feature is one thing that a target may lack. Fields that do not apply to it are zero.
type feature struct {
	op   layout.Op
	kind *layout.Kind
	size int          // as sizeOf gives it, or wholeKind
	code string       // of an instruction
	with *layout.Kind // extern or section, for a reference to a label that is elsewhere

	baseRange, baseStep uint64 // as rangeOf and stepOf give them, plus one
}

const (
	wholeKind   = -1      // as a size, it stands for an operation or a kind of item in any size
	largestSize = 1 << 13 // stands for every size above a page
)

// sizeOf is the number by which targets limit an item or a padding: its boundary, width or length.
// Lengths above 16 are rounded up to a power of two. It is 0 for an item that has no such number.
func sizeOf(it *layout.Item) int {
	field, ok := sizeField(it.Kind)
	if !ok {
		return 0
	}
	n := len(it.Code)
	if !field.IsCode() {
		n = int(field.Get(it))
	}
	if n > 16 {
		n = 1 << bits.Len(uint(n-1))
	}
	return min(n, largestSize)
}

// sizeField returns the first field of a kind, if that holds a size.
func sizeField(kind *layout.Kind) (field layout.Field, ok bool) {
	if len(kind.Fields) == 0 {
		return field, false
	}
	field = kind.Fields[0]
	return field, field.IsPowerOfTwo() || field.Holds == layout.NumberField || field.Holds == layout.BytesField
}

func itemFeature(it *layout.Item) feature {
	f := feature{op: layout.Layout, kind: it.Kind, size: sizeOf(it)}
	if it.Kind == layout.OpItem {
		f.code = it.Code
	}
	return f
}

func kindFeature(kind *layout.Kind) feature {
	return feature{op: layout.Layout, kind: kind, size: wholeKind}
}

func pairFeature(kind, with *layout.Kind) feature {
	return feature{op: layout.Layout, kind: kind, with: with}
}

var bundledLock = pairFeature(layout.LockItem, layout.BundlesItem)

func opFeature(op layout.Op) feature { return feature{op: op, size: wholeKind} }

// paddingFeature is that of any request but a layout.
func paddingFeature(request *layout.Request) feature {
	f := feature{op: request.Op}
	if request.Op != layout.IsNop && request.Op != layout.JCC {
		f.size = sizeOf(new(request.Item()))
	}
	return f
}

// baseRanges has the start of each range of bases that a target may lack.
var baseRanges = []uint64{0, 1, 4096, 2 * layout.MaxLength, 1 << 31, 1 << 32, 1 << 63}

// baseSteps are the alignments that a target may require of a base, short of a page.
var baseSteps = []uint64{1, 16, 64}

const page = 4096

func rangeOf(base uint64) feature {
	i, exact := slices.BinarySearch(baseRanges, base)
	if !exact {
		i--
	}
	return feature{op: layout.Layout, baseRange: baseRanges[i] + 1}
}

func stepOf(base uint64) feature {
	f := feature{op: layout.Layout}
	for _, step := range baseSteps {
		if base%step == 0 {
			f.baseStep = step + 1
		}
	}
	return f
}

// Answers reports whether the target takes any request of an operation.
func (r *Repertoire) Answers(op layout.Op) bool { return r.answered[opFeature(op)] }

// IsEmpty reports whether the target took no request of an encoder.
func (r *Repertoire) IsEmpty() bool {
	return r.plain.Items == nil && !slices.ContainsFunc(paddingOps, r.Answers)
}

// lacks reports whether a feature was asked for, and always skipped.
func (r *Repertoire) lacks(f feature) bool {
	taken, asked := r.answered[f]
	return asked && !taken
}

func (r *Repertoire) has(kind *layout.Kind) bool { return slices.Contains(r.kinds, kind) }

func (r *Repertoire) hasItem(it *layout.Item) bool {
	if _, sized := sizeField(it.Kind); sized || it.Kind == layout.OpItem {
		return r.answered[itemFeature(it)]
	}
	return r.has(it.Kind)
}

func (r *Repertoire) hasBase(base uint64) bool {
	return base <= layout.LastAddress(r.Mode) && r.answered[rangeOf(base)] && (base%page == 0 || r.answered[stepOf(base)])
}

// nearestSize gives the largest size of a kind that the target takes up to the wanted one, or else its least.
// Only powers of two are tried.
func (r *Repertoire) nearestSize(kind *layout.Kind, wanted int) int {
	takes := func(size int) bool {
		return r.answered[feature{op: layout.Layout, kind: kind, size: min(size, largestSize)}]
	}
	for size := wanted; size > 0; size /= 2 {
		if takes(size) {
			return size
		}
	}
	for size := wanted; size <= largestSize; size *= 2 {
		if takes(size) {
			return size
		}
	}
	return wanted
}

// Takes reports whether the target took each feature of a request when it was asked alone.
func (r *Repertoire) Takes(request *layout.Request) bool {
	if request.Op != layout.Layout {
		return request.Context != layout.Plain || !r.lacks(opFeature(request.Op)) && !r.lacks(paddingFeature(request))
	}
	for i := range request.Items {
		if !r.hasItem(&request.Items[i]) {
			return false
		}
	}
	return r.hasBase(request.Pos) && r.reachesLabels(request.Items)
}

// reachesLabels reports whether the target takes each reference to an extern label or to another section.
func (r *Repertoire) reachesLabels(items []layout.Item) bool {
	if !layout.Has(items, layout.ExternItem) && !layout.Has(items, layout.SectionItem) {
		return true
	}
	const outside = -1
	sections := make([]int, len(items)) // of each item
	homes := map[int]int{}              // the section of each label
	section := 0
	for i, it := range items {
		switch it.Kind {
		case layout.SectionItem:
			section = it.N
		case layout.LabelItem:
			homes[it.N] = section
		case layout.ExternItem:
			homes[it.N] = outside
		}
		sections[i] = section
	}
	for i, it := range items {
		if !it.Kind.UsesLabel() {
			continue
		}
		from, to := sections[i], homes[it.N]
		if it.Kind.Refers == layout.Difference {
			from = homes[it.Minus]
		}
		with := layout.SectionItem
		if from == outside || to == outside {
			with = layout.ExternItem
		} else if from == to {
			continue
		}
		if !r.answered[pairFeature(it.Kind, with)] {
			return false
		}
	}
	return true
}
