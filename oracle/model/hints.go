package model

import "github.com/nopdiff/nopdiff/oracle"

// A feature is a part of the architecture that a decoder may know or not.
type feature uint8

const (
	noFeature feature = iota
	pause
	prefetchSSE
	prefetch3DNow
	prefetchWT1
	prefetchRST2
	prefetchIT
	mpx
	cldemote
	branchTracking
	shadowStack
	ibhf
	apx
)

// HintName names a hint to which some CPU gives a meaning. It is "" for a
// reserved hint and for any other class. The assignments are those of XED's
// data files (github.com/intelxed/xed, datafiles/).
func (in *Inst) HintName() string {
	name, _ := in.hint()
	return name
}

// hint also gives the feature, unless a decoder that has it may still see a NOP in this form.
func (in *Inst) hint() (string, feature) {
	if in.Class != oracle.Hint {
		return "", noFeature
	}
	memory, reg := in.ModRM < 0xc0, in.ModRM>>3&7
	switch op := in.Opcode; {
	case op == 0x90:
		return "PAUSE", pause
	case op == 0x0d && memory:
		return "a prefetch", [8]feature{prefetch3DNow, prefetch3DNow, prefetchWT1}[reg]
	case op == 0x18 && memory && reg != 5:
		if reg >= 4 && in.selector() != 0 || reg >= 6 && !in.isRIPRelative() {
			return "a prefetch", noFeature
		}
		return "a prefetch", [8]feature{prefetchSSE, prefetchSSE, prefetchSSE, prefetchSSE, prefetchRST2, 6: prefetchIT, prefetchIT}[reg]
	case in.isMPX() && (in.lacksBoundAddress() || in.lacksBoundRegister()):
		return "an MPX instruction", noFeature
	case in.isMPX():
		return "an MPX instruction", mpx
	case op == 0x1c && memory && reg == 0 && in.selector() == 0:
		return "CLDEMOTE", cldemote
	case op != 0x1e || in.selector() != Rep:
	case in.ModRM == 0xfa:
		return "ENDBR64", branchTracking
	case in.ModRM == 0xfb:
		return "ENDBR32", branchTracking
	case !memory && reg == 1:
		return "RDSSP", shadowStack
	case in.ModRM == 0xf8 && in.REX&rexW != 0:
		return "IBHF", ibhf
	}
	return "", noFeature
}

// featureForms has a bit for each mod and reg with which hint gives a feature.
var featureForms = [256]uint32{0x90: 1, 0x0d: 0x070707, 0x18: 0x1f1fdf, 0x1a: 0x0f0f0f0f, 0x1b: 0x0f0f0f0f, 0x1c: 0x010101, 0x1e: 0x82000000}

// MayBeClaimed is false for most hints that any decoder may call a NOP, whatever
// its [Claims]. It has no branch, so that a hot loop can pass those over.
func (in *Inst) MayBeClaimed() bool { return featureForms[in.Opcode]>>(in.ModRM>>3)&1 != 0 }

// selector is the prefix that chooses among the instructions of one opcode, or 0.
func (in *Inst) selector() Prefixes {
	if repeat := in.Prefixes & (Rep | RepNE); repeat != 0 {
		return repeat
	}
	return in.Prefixes & OperandSize
}

func (in *Inst) prefetchesRegister() bool { return in.Opcode == 0x0d && in.ModRM >= 0xc0 }

func (in *Inst) isRIPRelative() bool { return in.Mode == oracle.Mode64 && in.ModRM&0xc7 == 0x05 }

// takesOnlyMemory is true of BNDLDX, BNDSTX and BNDMK, among 0F 1A and 0F 1B.
func (in *Inst) takesOnlyMemory() bool {
	return in.selector() == 0 || in.selector() == Rep && in.Opcode == 0x1b
}

// isMPX reports whether a padding instruction is an instruction of MPX. The rest of 0F 1A and 0F 1B stays a NOP.
func (in *Inst) isMPX() bool {
	return in.Opcode&0xfe == 0x1a && (in.ModRM < 0xc0 || !in.takesOnlyMemory())
}

// lacksBoundAddress reports an address with which an MPX instruction faults, whether or not MPX is enabled.
func (in *Inst) lacksBoundAddress() bool {
	return in.AddressBits() == 16 || in.isRIPRelative() && in.takesOnlyMemory()
}

// lacksBoundRegister reports a register past BND3, with which an MPX instruction faults once MPX is enabled.
func (in *Inst) lacksBoundRegister() bool {
	movesTwoBounds := in.ModRM >= 0xc0 && in.selector() == OperandSize
	return in.register() > 3 || movesTwoBounds && in.extend(in.ModRM&7, rexB) > 3
}

// storesBounds is true of BNDMOV to memory, the one hint on which Intel's manual allows LOCK.
func (in *Inst) storesBounds() bool {
	return in.Is(1, 0x1b) && in.ModRM < 0xc0 && in.selector() == OperandSize
}
