package panel

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A group counts inputs and keeps the least. Neither depends on their order,
// so a report is the same however its job was divided.
type group struct {
	count int64
	least witness
}

// groups holds the group of each symptom or cause.
type groups[K comparable] map[K]*group

func (all groups[K]) add(c K, g group) {
	if have := all[c]; have != nil {
		have.count += g.count
		have.least.lower(g.least)
	} else {
		all[c] = new(g)
	}
}

// A witness is an input and how much of it matters. They sort by that size, then by their bytes.
type witness struct {
	size uint8
	oracle.Input
}

func (w *witness) lower(other witness) {
	if other.size < w.size || other.size == w.size && bytes.Compare(other.Code(), w.Code()) < 0 {
		*w = other
	}
}

func sizeOf(inst *model.Inst, input *oracle.Input) uint8 {
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		return input.Len
	}
	return max(inst.Length, inst.ImmAt, inst.ModRMAt)
}
