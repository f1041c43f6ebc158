package scan

import (
	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// jccBoundary is the size of the lines that the JCC erratum is about.
const jccBoundary = 32

// checkEveryInstruction does the work of --bundle, --jcc and --cross-check.
func (a *audit) checkEveryInstruction(m *codemap.Map) error {
	bundle := uint64(a.options.Bundle)
	if bundle == 0 && !a.options.JCC && !a.options.CrossCheck {
		return nil
	}
	var before codemap.Item
	for item := range m.Items() {
		if item.Inst.Length == 0 || item.Kind == codemap.Zeros {
			continue
		}
		code := m.Bytes(item)
		if bundle != 0 && (m.Address+uint64(item.At))%bundle+uint64(len(code)) > bundle {
			what := "an instruction"
			if item.Kind != codemap.Code {
				what = "padding"
			}
			a.add(cause{rule: rules.BundleCrossing.Name, detail: what}, m, item.At, code, "%s crosses the boundary of a %d-byte bundle", what, bundle)
		}
		if a.options.JCC {
			a.checkJCC(m, &before, item)
			before = *item
		}
		if a.options.CrossCheck {
			if err := a.crossCheck(m.Mode, code); err != nil {
				return err
			}
		}
	}
	for _, at := range m.Starts {
		if first, ok := m.Holding(at); ok && bundle != 0 && (m.Address+uint64(at))%bundle != 0 {
			a.add(cause{rule: rules.BundleStart.Name}, m, at, m.Bytes(&first), "a function does not start on a %d-byte bundle", bundle)
		}
	}
	return nil
}

var flowNames = [...]string{
	model.Jump: "a jump", model.Branch: "a conditional jump", model.Call: "a call",
	model.IndirectJump: "an indirect jump", model.IndirectCall: "an indirect call", model.Return: "a return",
}

func (a *audit) checkJCC(m *codemap.Map, before, item *codemap.Item) {
	flow := item.Inst.Flow()
	if flow == model.Straight {
		return
	}
	at, what := item.At, flowNames[flow]
	if flow == model.Branch && before.End == item.At && fuses(&before.Inst, &item.Inst) {
		at, what = before.At, "a fused compare and jump"
	}
	if (m.Address+uint64(at))%jccBoundary+uint64(item.End-at) >= jccBoundary {
		a.add(cause{rule: rules.JCCErratum.Name, detail: what}, m, at, m.Code[at:item.End], "%s crosses or ends on a 32-byte boundary", what)
	}
}

// fuses reports whether Skylake runs an instruction and the conditional jump
// after it as one. These are the pairs that GNU as and LLVM keep together.
func fuses(first, jump *model.Inst) bool {
	if first.Length == 0 || first.Encoding != model.Legacy || first.Map != 0 || jump.Opcode&0xf0 == 0xe0 {
		return false
	}
	const add, and, sub, cmp, test, count = 0, 4, 5, 7, 8, 9 // the first four as ModRM.reg has them
	op, reg := first.Opcode, int(first.ModRM>>3&7)
	inMemory := first.HasModRM() && first.ModRM < 0xc0
	var operation int
	writesMemory := inMemory
	switch {
	case op < 0x40 && op&7 < 6:
		operation, writesMemory = int(op>>3), inMemory && op&2 == 0 && op>>3 != cmp
	case op >= 0x80 && op <= 0x83:
		operation = reg
	case op == 0x84, op == 0x85, op == 0xa8, op == 0xa9, op&0xfe == 0xf6 && reg == 0:
		operation, writesMemory = test, false
	case op&0xf0 == 0x40, op >= 0xfe && reg < 2:
		operation = count
	default:
		return false
	}
	hasImmediate := first.Length > first.ImmAt
	relativeToIP := first.Mode == oracle.Mode64 && first.HasModRM() && first.ModRM&0xc7 == 5
	if writesMemory || inMemory && hasImmediate || relativeToIP {
		return false
	}
	const below, equal, belowOrEqual, less = 1, 2, 3, 6 // the conditions, each with its opposite
	switch condition := jump.Opcode & 0x0f >> 1; operation {
	case test, and:
		return true
	case cmp, add, sub:
		return condition == below || condition == equal || condition == belowOrEqual || condition >= less
	case count:
		return condition == equal || condition >= less
	}
	return false
}
