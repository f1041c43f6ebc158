package curate

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Minimize drops the redundant vectors of a folder, and returns them and the number of the others. A dry run leaves the files alone.
func Minimize(dir string, panel *panel.Panel, dryRun bool) (dropped []corpus.Vector, kept int, err error) {
	drop := func(folder corpus.Folder) error {
		all := folder.Vectors()
		redundant, err := Redundant(all, panel)
		names := map[string]bool{}
		for _, v := range redundant {
			names[v.Name] = true
		}
		for _, file := range folder {
			file.Vectors = slices.DeleteFunc(file.Vectors, func(v corpus.Vector) bool { return names[v.Name] })
		}
		dropped, kept = redundant, len(all)-len(redundant)
		return err
	}
	if !dryRun {
		err = corpus.Update(dir, drop)
		return dropped, kept, err
	}
	folder, err := corpus.ReadDir(dir)
	if err == nil {
		err = drop(folder)
	}
	return dropped, kept, err
}

// Redundant lists the vectors that add no behaviour to the others. Of those
// that behave alike, it spares every regression, or else the shortest and first.
func Redundant(vectors []corpus.Vector, panel *panel.Panel) ([]corpus.Vector, error) {
	vectors = slices.Clone(vectors)
	slices.SortStableFunc(vectors, func(a, b corpus.Vector) int { return cmp.Compare(rank(&a), rank(&b)) })
	signatures := make([]string, len(vectors))
	err := askEncodings(vectors, panel, func(i, inBatch int, _ oracle.Result) { signatures[i] = fmt.Sprint(panel.Signature(inBatch)) })
	if err != nil {
		return nil, err
	}
	var redundant []corpus.Vector
	seen := map[string]bool{}
	for i, v := range vectors {
		behaviour := Behaviour(&v) + signatures[i]
		if seen[behaviour] && !isProtected(&v) {
			redundant = append(redundant, v)
		}
		seen[behaviour] = true
	}
	return redundant, nil
}

func isProtected(v *corpus.Vector) bool { return v.Regression || v.Culprit != nil }

func rank(v *corpus.Vector) int {
	if isProtected(v) {
		return -1
	}
	return len(v.Bytes)
}

// Behaviour is the same for vectors that differ only in addresses, constants,
// the order of prefixes, or a position of the same size and place in a cache line.
func Behaviour(v *corpus.Vector) string {
	var text strings.Builder
	fmt.Fprintln(&text, v.Mode, v.Length, v.Class, v.IsNop, v.Result, v.Rule, v.Style, v.CPU, v.Answer)
	describe := func(_ []byte, inst *model.Inst, times int) {
		fmt.Fprintln(&text, shape.Of(inst), inst.Result, inst.OpcodeAt, inst.SIBAt, inst.DispAt, inst.ImmAt, inst.ModRM>>6, times)
	}
	request := replay.Request(v)
	if request.Op == layout.IsNop {
		inst := model.Decode([]byte(request.Code), v.Mode)
		describe(nil, &inst, 1)
		if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
			fmt.Fprintln(&text, len(request.Code))
		}
		return text.String()
	}
	if request.Op == layout.Layout { // any item may be the point
		fmt.Fprintln(&text, request.ItemsText(), placeOf(&request), v.Bytes)
	}
	fmt.Fprintln(&text, request.Op, request.Context, request.Boundary, request.Length, request.Pos%64, bits.Len64(request.Pos>>16), len(v.Bytes))
	if v.Kind == corpus.Style || v.Kind == corpus.Mark {
		fmt.Fprintln(&text, v.Bytes) // the bytes are the point
	} else if violation := replay.Judge(v, describe); violation != nil {
		fmt.Fprintln(&text, violation.Cause, violation.Offset)
	}
	return text.String()
}

// placeOf is what matters of a layout's base: all of it beside an outside address, and otherwise its place between two boundaries.
func placeOf(r *layout.Request) uint64 {
	if layout.Has(r.Items, layout.ExternItem) {
		return r.Pos
	}
	widest := slices.MaxFunc(r.Items, func(a, b layout.Item) int { return a.Boundary - b.Boundary })
	return r.Pos % uint64(max(1, widest.Boundary))
}
