package fuzz

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
)

// BenchmarkSeeds times an execution whose instructions are new to the oracles.
func BenchmarkSeeds(b *testing.B) {
	h, all := newHarness(), seeds()
	for _, target := range fuzzcase.Targets() {
		b.Run(target, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				clear(h.accepted)
				if err := h.run(all[target][i%len(all[target])]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
