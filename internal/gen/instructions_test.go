package gen

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestCatalogueHoldsDistinctInstructionsThatAreNoPadding(t *testing.T) {
	for _, mode := range modes {
		seen := map[string]bool{}
		for _, in := range Instructions(mode) {
			inst := model.Decode([]byte(in.Code), mode)
			err := layout.CheckItems(mode, 0, []layout.Item{{Kind: layout.OpItem, Code: in.Code}})
			if err != nil || seen[in.Code] || inst.Class == oracle.Nop || inst.Family() == model.Traps || inst.Class == oracle.Filler || inst.SelfAssigns() && in.role != resemblesNop ||
				(inst.Flow() != model.Straight) != (in.role == transfers) {
				t.Errorf("%d-bit %s, % x: %v", mode, in.Text, in.Code, err)
			}
			seen[in.Code] = true
		}
	}
}
