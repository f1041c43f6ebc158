package feature

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Name says which encodings share the fault of an input that has been through the [Steps], as in "an instruction with 67".
// It names one feature, and the opcodes only where there is none, so that a fault has few names and any run meets them all.
// Meaning says that the fault is about what the instruction does, and not about its length or validity.
func Name(input *oracle.Input, mode oracle.Mode, meaning bool) string {
	p, inst, _ := split(input.Code(), mode)
	switch family := inst.Family(); {
	case inst.Flaw != model.Sound && inst.Flaw != model.IllegalLock:
		return flawNames[inst.Flaw]
	case inst.Prefixes&model.REX2 != 0 && inst.Prefixes&model.StaleREX == 0:
		return "an instruction with a REX2"
	case family == model.Outside && (inst.Map != 0 || inst.Encoding != model.Legacy):
		// The feature does no harm on a NOP, so it only picks an entry of this map that the decoder has wrong.
		return opcodesName(&inst)
	case inst.Prefixes&model.StaleREX != 0:
		return "a REX before another prefix"
	case inst.Flaw == model.IllegalLock:
		return lockName(p.prefixes)
	case len(p.prefixes) > 2:
		return "an instruction with three or more prefixes"
	case meaning && family != model.OneByteNop && family != model.LongNop && family != model.HintSpace:
		// What these do depends on every part, so no part can be taken away to see whether it matters.
		return opcodesName(&inst)
	}
	if feature := cmp.Or(valueName(&p, &inst), prefixesName(p.prefixes), addressName(&p, &inst), tailName(&p)); feature != "" {
		return "an instruction with " + feature
	}
	switch family := inst.Family(); {
	case p.hasRegisterOperand() && (family == model.LongNop || family == model.HintSpace):
		return "register forms of " + opcodesName(&inst)
	case family == model.LongNop:
		return "memory forms of " + opcodesName(&inst)
	case family == model.HintSpace:
		return "some encodings of " + opcodesName(&inst)
	}
	return opcodesName(&inst)
}

// Padded is an input with zeros in the place of what follows its instruction.
func Padded(input *oracle.Input, mode oracle.Mode) oracle.Input {
	p, _, whole := split(input.Code(), mode)
	if !whole {
		return *input
	}
	p.padded = true
	return p.join()
}

var flawNames = [...]string{
	model.CutOff: "a cut-off instruction", model.TooLong: "an instruction over 15 bytes", model.NoAddress: "LEA of a register",
	model.UnknownOpcode: "an opcode that does not exist", model.IllegalREX2: "a REX2 where APX allows none",
}

func lockName(prefixes []byte) string {
	if len(prefixes) > 2 {
		return "LOCK among three or more prefixes"
	}
	for _, other := range prefixes {
		if other != lock {
			return "LOCK beside " + prefixName(other)
		}
	}
	return "LOCK on padding"
}

func valueName(p *parts, inst *model.Inst) string {
	switch {
	case p.disp != 0 && inst.ImmAt-inst.DispAt == 1:
		return "certain values of a one-byte displacement"
	case p.disp != 0:
		return "certain values of a long displacement"
	case p.imm != 0:
		return "certain values of an immediate or a jump's distance"
	}
	return ""
}

// prefixesName is for at most two.
func prefixesName(prefixes []byte) string {
	var names []string
	for _, prefix := range prefixes {
		names = append(names, prefixName(prefix))
	}
	slices.Sort(names)
	switch {
	case len(names) == 2 && prefixes[0] == prefixes[1]:
		return "a repeated prefix"
	case len(names) == 2 && names[0] == names[1]:
		return "two segment prefixes"
	}
	return strings.Join(names, " and ")
}

func prefixName(prefix byte) string {
	switch {
	case rules.IsSegment(prefix):
		return "a segment prefix"
	case prefix == lock:
		return "LOCK"
	case !isREX(prefix):
		return fmt.Sprintf("%X", prefix)
	case prefix&7 != 0:
		return "REX.R, REX.X or REX.B"
	case prefix&rexW != 0:
		return "REX.W"
	}
	return "a REX"
}

func addressName(p *parts, inst *model.Inst) string {
	hasSIB, dispBytes := inst.DispAt > inst.SIBAt, inst.ImmAt-inst.DispAt
	lacksBase := p.modrm < 0x40 && dispBytes > 0
	switch {
	case !p.hasModRM || p.hasRegisterOperand():
		return ""
	case hasSIB && lacksBase:
		return "a SIB byte that names no base"
	case hasSIB:
		return "a SIB byte"
	case lacksBase && p.mode == oracle.Mode64:
		return "a RIP-relative address"
	case lacksBase:
		return "an absolute address"
	case dispBytes == 1:
		return "a one-byte displacement"
	case dispBytes > 1:
		return "a long displacement"
	case p.modrm&7 != 0:
		return "certain base registers"
	}
	return ""
}

func tailName(p *parts) string {
	switch {
	case p.padded:
		return ""
	case len(p.tail) == 0:
		return "nothing after it"
	}
	return "certain bytes after it"
}

// opcodesName names a part of the padding family, or an opcode map.
func opcodesName(inst *model.Inst) string {
	switch family := inst.Family(); {
	case family == model.HintSpace && inst.Opcode <= 0x18:
		return "prefetches (0F 0D, 0F 18)"
	case family != model.Outside:
		return [...]string{
			model.OneByteNop: "90", model.LongNop: "0F 1F", model.HintSpace: "hints (0F 19..1E)", model.LoadAddress: "LEA",
			model.Move: "MOV and XCHG", model.Traps: "traps", model.DirectJump: "jumps",
		}[family]
	case inst.Encoding != model.Legacy:
		return "some " + inst.Encoding.String() + " instructions"
	}
	return "some " + [...]string{"one-byte opcodes", "opcodes after 0F", "opcodes after 0F 38", "opcodes after 0F 3A"}[inst.Map]
}
