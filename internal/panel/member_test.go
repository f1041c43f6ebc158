package panel

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// knowing is a decoder that claims every extension.
type knowing struct{ oracle.Oracle }

func (knowing) Info() oracle.Info { return oracle.Info{Name: "knowing"} }

func (knowing) Describe(oracle.Mode, []byte) string {
	return "pause prefetchwt1 prefetchrst2 prefetchit bnd cldemote endbr rdssp ibhf"
}

func TestWhatPlainlyAgreesHasNoFault(t *testing.T) {
	m, spared := newMember(knowing{model.New()}, nil), 0
	for _, mode := range modes {
		for _, input := range gen.DecodingsIn(mode, false) {
			inst := model.Decode(input.Code(), mode)
			for class := range oracle.Truncated + 1 {
				got := oracle.Result{Status: inst.Status, Length: inst.Length, Class: class}
				if !plainlyAgrees(&inst, &inst.Result, &got) {
					continue
				}
				if spared++; m.fault(&input, &inst, &inst.Result, &got) != noFault {
					t.Fatalf("%d-bit % x: the wrong answer %v is spared a closer look", mode, input.Code(), got)
				}
			}
		}
	}
	if spared == 0 {
		t.Error("no answer is spared")
	}
}
