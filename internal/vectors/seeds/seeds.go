// Package seeds turns vectors into arguments of the native fuzz targets. It stands apart from
// package export because each execution of those targets pays for all the code that they import.
package seeds

import (
	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
)

// KitTarget is the name for a fuzz function that calls encodertest.Fuzz.
const KitTarget = "FuzzEncoder"

// Each calls add with the arguments of each native fuzz target that a vector fits.
func Each(vectors []corpus.Vector, add func(target string, args []any)) {
	for i := range vectors {
		v := &vectors[i]
		switch v.Kind {
		case corpus.Encoding, corpus.Divergence:
			add(fuzzcase.DecodersTarget, fuzzcase.DecodersSeed(v.Mode, v.Bytes))
			add(fuzzcase.IsNopTarget, fuzzcase.IsNopSeed(v.Mode, v.Bytes))
			continue
		case corpus.Padding:
			add(fuzzcase.ProgramTarget, fuzzcase.ProgramSeed(v.Mode, "", v.Bytes))
		case corpus.Style:
			add(fuzzcase.ArgumentsTarget, fuzzcase.ArgumentsSeed(v.Mode, v.Style, 32, v.Length))
		}
		r := replay.Request(v)
		r.Context = layout.Plain
		if r.Op == layout.Align { // as a layout, with a jump across it
			items := []layout.Item{{Kind: layout.JmpItem}, {Kind: layout.AlignItem, Boundary: r.Boundary}, {Kind: layout.LabelItem}}
			add(fuzzcase.Seed(layout.NewLayout(r.Mode, r.Pos, items), ""))
		}
		if target, args := fuzzcase.Seed(r, encoder.Style(v.Style)); target != "" {
			add(target, args)
			add(KitTarget, fuzzcase.RequestSeed(r))
		}
	}
}
