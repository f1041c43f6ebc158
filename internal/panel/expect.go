package panel

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// contradicts reports whether the CPU departs from the model, or from the record of its own vendor.
func (m *member) contradicts(inst *model.Inst, seen oracle.Result) bool {
	_, conflict := oracle.Arbitrate(inst.On(m.vendor), seen)
	return conflict
}

// grounds says on what a fault rests where the CPU at hand cannot show it, or is "".
func (m *member) grounds(inst *model.Inst, code []byte, f fault) string {
	var records string
	for _, r := range inst.Records() {
		if r.Covers(m.vendor) {
			records += fmt.Sprintf("; on %s it %s (%s)", r.CPUs, r.Does, r.Source)
		}
	}
	switch {
	case f == conflicts:
		return fmt.Sprintf("; here it %s%s. Please send this finding to nopdiff's maintainers", m.oracle.Describe(inst.Mode, code), records)
	case f == fault(oracle.HidesEffect) && inst.Class == oracle.Hint:
		return "; it knows the extension, in which that is no NOP"
	case inst.NeedsAPX() && inst.Status == oracle.Accepted:
		return "; by the model it " + inst.Describe()
	}
	return records
}

// isNopEverywhere is false for APX's NOPs, which fault on other CPUs.
func isNopEverywhere(truth *oracle.Result) bool {
	return truth.Class == oracle.Nop && truth.Effect&oracle.Varies == 0
}

// oddClasses has, for each true class, a bit for each class that a decoder may be
// wrong to give. The first row is for hints that every decoder may call a NOP.
var oddClasses = func() (odd [2][8]uint8) {
	for class := range 8 {
		odd[1][class] = ^uint8(1<<class | 1<<oracle.Unknown)
	}
	odd[0] = odd[1]
	odd[0][oracle.Hint] &^= 1 << oracle.Nop
	return odd
}()
