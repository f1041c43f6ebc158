package panel

import (
	"bytes"
	"encoding/binary"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A group counts inputs and keeps the least. Neither depends on their order,
// so a report is the same however its job was divided.
type group struct {
	count int64
	least witness
}

// groups holds the group of each cause.
type groups map[cause]*group

func (all groups) add(c cause, g group) {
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

// orderOf sorts witnesses in the same way, by their first seven bytes only.
func orderOf(size uint8, input *oracle.Input) uint64 {
	return uint64(size)<<56 | binary.BigEndian.Uint64(input.Bytes[:])>>8
}

func sizeOf(inst *model.Inst, input *oracle.Input) uint8 {
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		return input.Len
	}
	return max(inst.Length, inst.ImmAt, inst.ModRMAt)
}
