package gen_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestEmittedIsWholeInstructionsAndHasEveryStyle(t *testing.T) {
	for _, mode := range []oracle.Mode{16, 32, 64} {
		forms := gen.EmittedIn(mode)
		for _, form := range forms {
			inst := model.Decode(form.Code, mode)
			if !inst.Exists(form.Code) || inst.Effect&oracle.Varies != 0 || int(inst.Length) != len(form.Code) {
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

func TestPrefixPaddingIsEmittedAndHasAnUnpaddedForm(t *testing.T) {
	for _, c := range []struct {
		mode         oracle.Mode
		code, by     string
		unpaddedCode string
	}{
		{64, "666648e800000000", "gcc -fPIC", "e800000000"},
		{64, "67e800000000", "a linker", "e800000000"},
		{64, "2e2e4839c8", "to align a branch", "4839c8"},
		{64, "6464648b03", "to align a branch", "648b03"},
		{32, "3e3e39c8", "to align a branch", "39c8"},
		{32, "368b4508", "to align a branch", "8b4508"},
		{64, "0f1f00", "GNU as", ""},
	} {
		code := testenv.Hex(c.code)
		inst := model.Decode(code, c.mode)
		by, unpadded := gen.EmittedBy(c.mode, string(code)), gen.Unpadded(code, &inst)
		if !strings.Contains(by, c.by) || unpadded != string(testenv.Hex(c.unpaddedCode)) {
			t.Errorf("%d-bit %s: by %q, unpadded % x", c.mode, c.code, by, unpadded)
		}
	}
}
