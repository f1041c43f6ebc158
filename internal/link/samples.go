package link

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Sample is one instruction of a sequence, before or after linking. Its fields are zero.
type Sample struct {
	Code      []byte
	EmittedBy string // as in "gcc -fPIC" or "a linker, from gcc -fPIC"
}

// Samples lists each distinct instruction of the sequences that compilers emit and of their outputs, on the first registers of each form.
func Samples(mode oracle.Mode) (samples []Sample) {
	add := func(t template, emittedBy string) {
		for _, code := range t.instructions() {
			if !slices.ContainsFunc(samples, func(s Sample) bool { return slices.Equal(s.Code, code) }) {
				samples = append(samples, Sample{code, emittedBy})
			}
		}
	}
	for _, f := range Forms(mode) {
		if f.EmittedBy == "" {
			continue
		}
		var first Registers
		for i, registers := range f.Registers {
			first[i] = registers[0]
		}
		add(f.code.with(first), f.EmittedBy)
		for _, output := range f.Outputs {
			add(output.code.with(first), "a linker, from "+f.EmittedBy)
		}
	}
	return samples
}
