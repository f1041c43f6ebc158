package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// BundleCrossing is broken by an instruction in two bundles.
var BundleCrossing = &Rule{Name: "bundle-crossing", evenUnreached: true,
	Doc: "Where code is bundled, no instruction crosses a bundle boundary.",
	instruction: func(s *step) *Violation {
		if s.Bundle == 0 || !layout.Crosses(s.Address+uint64(s.at), len(s.code), s.Bundle) {
			return nil
		}
		what := "an instruction"
		if s.span.Role == layout.Padding {
			what = "padding"
		}
		v := s.breaks("", fmt.Sprintf("crosses a boundary of the %d-byte bundles", s.Bundle))
		return v.asPlace(what, fmt.Sprintf("%s crosses the boundary of a %d-byte bundle", what, s.Bundle))
	}}

// BundleStart is broken by a function inside a bundle.
var BundleStart = &Rule{Name: "bundle-start",
	Doc: "With --bundle, each function starts on a bundle boundary.",
	span: func(s *step) *Violation {
		if s.Bundle == 0 || !s.span.StartsFunction || layout.Distance(s.Address+uint64(s.span.At), s.Bundle) == 0 {
			return nil
		}
		return s.spanBreaks("", "a function does not start on a %d-byte bundle", s.Bundle)
	}}

var flowNames = [...]string{
	model.Jump: "a jump", model.Branch: "a conditional jump", model.Call: "a call",
	model.IndirectJump: "an indirect jump", model.IndirectCall: "an indirect call", model.Return: "a return",
}

// JCCErratum is broken by a jump that Skylake cannot cache.
var JCCErratum = &Rule{Name: "jcc-erratum",
	Doc: "With --jcc, no jump, call, return or fused compare and jump crosses or ends on a 32-byte boundary. In a layout, a jump is exempt if it is locked, or follows data, STI or a load of a segment register. A compare and its jump count as fused only if no other item stands between them, not even a label.",
	instruction: func(s *step) *Violation {
		if !s.JCC || s.span.Role != layout.Instruction || s.Flow() == model.Straight {
			return nil
		}
		at, end, what, pinned := s.at, s.at+len(s.code), flowNames[s.Flow()], s.span.Pinned
		if before, ok := s.instructionBefore(s.at); ok && s.Flow() == model.Branch && !s.span.Apart && fuses(&before, &s.Inst) {
			at, what, pinned = s.at-int(before.Length), "a fused compare and jump", s.before.pinned
		}
		if pinned || !layout.Crosses(s.Address+uint64(at), end-at+1, layout.JCCWindow) {
			return nil
		}
		return &Violation{Cause: what, Offset: at, End: end, Message: what + " crosses or ends on a 32-byte boundary"}
	}}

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
