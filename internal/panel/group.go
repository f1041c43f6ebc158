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
	size  uint8        // how much of the least matters
	least oracle.Input // by that size, then by its bytes
}

// groups holds the group of each symptom or cause.
type groups[K comparable] map[K]*group

func (all groups[K]) add(key K, count int64, size uint8, input *oracle.Input) {
	g := all[key]
	if g == nil {
		g = &group{size: size, least: *input}
		all[key] = g
	} else if size < g.size || size == g.size && bytes.Compare(input.Code(), g.least.Code()) < 0 {
		g.size, g.least = size, *input
	}
	g.count += count
}

func sizeOf(inst *model.Inst, input *oracle.Input) uint8 {
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		return input.Len
	}
	return max(inst.Length, inst.ImmAt, inst.ModRMAt)
}
