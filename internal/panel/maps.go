package panel

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// opcodeMaps counts, for each member, the cases and departures of each opcode and ModRM.
type opcodeMaps map[mapKey]*opcodeMap

type mapKey struct {
	member int
	mode   oracle.Mode
}

// An opcodeMap has the rows for one-byte opcodes, then those for 0F.
type opcodeMap [2 * 256]*mapRow

type mapRow struct{ cases, departed [256]int64 }

// DrawMaps makes the report show where each decoder departs, by opcode and ModRM.
func (p *Panel) DrawMaps() { p.maps = opcodeMaps{} }

func (maps opcodeMaps) of(key mapKey) *opcodeMap {
	if maps[key] == nil {
		maps[key] = new(opcodeMap)
	}
	return maps[key]
}

func (m *opcodeMap) row(index int) *mapRow {
	if m[index] == nil {
		m[index] = new(mapRow)
	}
	return m[index]
}

func (maps opcodeMaps) count(p *Panel, mode oracle.Mode) {
	for n, s := range p.members {
		if s.info.Role != oracle.Decoder || s.predicate {
			continue
		}
		m := maps.of(mapKey{n, mode})
		for i, got := range s.results {
			inst := &p.insts[i]
			if got.Status == oracle.Abstained || !inst.HasModRM() || inst.Family() == model.Outside {
				continue
			}
			row := m.row(int(inst.Map)<<8 | int(inst.Opcode))
			row.cases[inst.ModRM]++
			if s.fault(inst, &p.truth[i], &got) != noFault {
				row.departed[inst.ModRM]++
			}
		}
	}
}

func (maps opcodeMaps) absorb(other opcodeMaps) {
	for key, m := range other {
		for index, from := range m {
			if from == nil {
				continue
			}
			to := maps.of(key).row(index)
			for modrm := range 256 {
				to.cases[modrm] += from.cases[modrm]
				to.departed[modrm] += from.departed[modrm]
			}
		}
	}
	clear(other)
}

func (maps opcodeMaps) report(p *Panel, r *report.Report) {
	for key, m := range maps {
		drawn := report.Map{Oracle: p.members[key.member].label, Mode: key.mode}
		for index, row := range m {
			if row != nil {
				opcode := fmt.Sprintf("%s%02x", [...]string{"", "0f"}[index>>8], byte(index))
				drawn.Rows = append(drawn.Rows, report.MapRow{Opcode: opcode, Cases: row.cases[:], Departed: row.departed[:]})
			}
		}
		if drawn.Rows != nil {
			r.Maps = append(r.Maps, drawn)
		}
	}
}
