package panel

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A group counts the failures of a cause and keeps the least. Neither depends on their order,
// so a report is the same however its job was divided.
type group struct {
	count  int64
	grade  uint8          // of the least
	least  symptom        // by that grade, then by its bytes
	before []oracle.Input // what was asked before the least, if that matters
}

func (g group) graded(mode oracle.Mode) group {
	inst := model.Decode(g.least.input.Code(), mode)
	g.grade = gradeOf(&inst, &g.least.input)
	return g
}

// comesAfter reports whether an input of some grade is less than the group's least.
func (g *group) comesAfter(grade uint8, input *oracle.Input) bool {
	return grade < g.grade || grade == g.grade && bytes.Compare(input.Code(), g.least.input.Code()) < 0
}

// rank orders the witnesses that the parts of a job give for one cause.
func (g *group) rank() string { return fmt.Sprintf("%02x %x", g.grade, g.least.input.Code()) }

type groups map[cause]*group

// add joins some failures to the group of their cause, and returns that.
func (all groups) add(c cause, more group) *group {
	g := all[c]
	switch {
	case g == nil:
		g = new(group)
		*g, all[c] = more, g
	case g.comesAfter(more.grade, &more.least.input):
		more.count += g.count
		*g = more
	default:
		g.count += more.count
	}
	return g
}

// gradeOf puts first the NOPs, then the rest of the padding family, and among those the shorter.
func gradeOf(inst *model.Inst, input *oracle.Input) uint8 {
	length := max(inst.Length, inst.ImmAt, inst.ModRMAt)
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		length = input.Len
	}
	return uint8(inst.Family()-1)<<5 | length // Outside, which is 0, wraps round to the last place.
}
