package panel

import (
	"encoding/hex"
	"slices"

	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// opcodeMaps has, by mode/32, the rows for one-byte opcodes and then those for 0F.
type opcodeMaps [3][2 * 256]report.MapRow

// DrawMaps makes the report show where each decoder departs, by opcode and ModRM.
func (p *Panel) DrawMaps() { p.drawsMaps = true }

// draw counts the cases and departures of the last batch.
func (m *member) draw(mode oracle.Mode, insts []model.Inst) {
	if m.maps == nil {
		m.maps = new(opcodeMaps)
	}
	for i, f := range m.faults {
		inst := &insts[i]
		if m.results[i].Status == oracle.Abstained || !inst.HasModRM() || inst.Family() == model.Outside {
			continue
		}
		row := &m.maps[mode/32][int(inst.Map)<<8|int(inst.Opcode)]
		if row.Cases == nil {
			*row = report.MapRow{Opcode: hex.EncodeToString(shape.Of(inst).AppendOpcode(nil)), Cases: make([]int64, 256), Departed: make([]int64, 256)}
		}
		if row.Cases[inst.ModRM]++; f != noFault {
			row.Departed[inst.ModRM]++
		}
	}
}

// drawn lists the rows of a mode that have any case.
func (maps *opcodeMaps) drawn(mode oracle.Mode) []report.MapRow {
	if maps == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(maps[mode/32][:]), func(row report.MapRow) bool { return row.Cases == nil })
}
