package gen_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestEmittedIsWholeInstructionsAndHasEveryStyle(t *testing.T) {
	for _, mode := range []oracle.Mode{16, 32, 64} {
		forms := gen.EmittedIn(mode)
		for _, form := range forms {
			inst := model.Decode(form.Code, mode)
			if inst.Status != oracle.Accepted || int(inst.Length) != len(form.Code) || inst.Class == oracle.Other && inst.Opcode != 0xbb && inst.Flow() != model.Jump {
				t.Errorf("%d-bit % x is %v", mode, form.Code, inst.Result)
			}
		}
		for _, style := range encoder.Styles() {
			e, err := encoder.New(encoder.Mode(mode), style)
			for n := 1; err == nil && n <= oracle.MaxLength; n++ {
				code := e.AppendNop(nil, n)
				code = code[:model.Decode(code, mode).Length]
				if !slices.ContainsFunc(forms, func(form gen.Emitted) bool { return bytes.Equal(form.Code, code) }) {
					t.Errorf("%d-bit % x of style %s is missing", mode, code, style)
				}
			}
		}
	}
}
