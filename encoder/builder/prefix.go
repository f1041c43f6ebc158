package builder

import "github.com/nopdiff/nopdiff/encoder"

// maxPrefixes is the most that Intel's advice on the JCC erratum puts on one instruction.
const maxPrefixes = 5

// padWithPrefixes trades padding for prefixes on the plain instructions just
// before it. No branch or alignment moves, nor a label that must stay.
func (b *Builder) padWithPrefixes() {
	stays := b.labelsThatStay()
	for i := range b.items {
		it := &b.items[i]
		keep := 0
		if last := it.before.last; it.kind == lockItem && last != none && b.items[last].traits&fuses != 0 {
			keep = 1 // or the group's first jump might fuse, which it was not placed for
		}
		for j := i - 1; j >= 0 && it.pad > keep && !stays[j]; j-- {
			earlier := &b.items[j]
			if earlier.kind == labelItem || earlier.kind == sectionItem {
				continue
			}
			if earlier.kind != opItem || earlier.traits&branches != 0 {
				break
			}
			_, room := safePrefix(b.bytes[earlier.n:][:earlier.size], b.e.Mode())
			earlier.prefixes = uint8(min(room, it.pad-keep))
			it.pad -= int(earlier.prefixes)
		}
	}
}

// labelsThatStay marks the items of the labels that a small field might not hold
// if they moved on: those of a difference, and those ahead of a short jump.
func (b *Builder) labelsThatStay() []bool {
	stays := make([]bool, len(b.items))
	keep := func(label Label) {
		if to := b.binding(label); !to.outside {
			stays[to.item] = true
		}
	}
	for i := range b.items {
		switch it := &b.items[i]; {
		case it.less != 0:
			keep(it.label)
			keep(it.less)
		case it.isShort() && b.displacement(it.end(), it.label) >= 0:
			keep(it.label)
		}
	}
	return stays
}

// safePrefix returns a prefix that changes nothing at the front of an instruction,
// and how many copies of it there is room for. It knows the common instructions, and gives others no room.
func safePrefix(code []byte, mode encoder.Mode) (prefix byte, room int) {
	const cs, ss, ds = 0x2e, 0x36, 0x3e
	in := parse(code, mode)
	explicit := in.hasOperand()
	if in.segment || !explicit && !in.usesNoSegment() {
		return 0, 0
	}
	room = max(0, min(maxPrefixes-in.prefixes, maxInstructionLen-len(code)))
	switch {
	case mode == encoder.Mode64:
		return cs, room // ignored
	case explicit && in.basedOnStack(mode):
		return ss, room
	}
	return ds, room
}

// hasOperand reports whether this is a known instruction, and no branch, whose ModRM is all that a segment prefix can affect.
func (in *instruction) hasOperand() bool {
	switch op := in.opcode; {
	case op < 0x40:
		return op&7 < 4
	case op == 0xc6, op == 0xc7:
		return in.reg() == 0 // not XABORT and XBEGIN
	case op == 0xff:
		return in.reg() < 2 || in.reg() == 6
	}
	return in.within(0x69, 0x69, 0x6b, 0x6b, 0x80, 0x8b, 0x8d, 0x8d, 0xc0, 0xc1, 0xd0, 0xd3, 0xf6, 0xf7, 0xfe, 0xfe,
		0x0f10, 0x0f17, 0x0f28, 0x0f2f, 0x0f40, 0x0f76, 0x0f7e, 0x0f7f, 0x0f90, 0x0f9f, 0x0faf, 0x0faf, 0x0fb6, 0x0fb7, 0x0fbe, 0x0fbf)
}

// usesNoSegment reports whether this is a known instruction on registers, immediates and the top of the stack.
func (in *instruction) usesNoSegment() bool {
	return in.opcode < 0x40 && in.opcode&6 == 4 ||
		in.within(0x40, 0x5f, 0x68, 0x68, 0x6a, 0x6a, 0x91, 0x99, 0xa8, 0xa9, 0xb0, 0xbf, 0xf5, 0xf5, 0xf8, 0xf9, 0xfc, 0xfd)
}

// basedOnStack reports whether the operand's default segment is SS, outside 64-bit mode.
func (in *instruction) basedOnStack(mode encoder.Mode) bool {
	mod, base := in.modRM>>6, in.modRM&7
	switch {
	case mod == 3:
		return false
	case (mode == encoder.Mode16) != in.addressSize:
		return base == 2 || base == 3 || base == 6 && mod != 0
	case base == 4:
		base = in.sib & 7
	}
	return base == 4 || base == 5 && mod != 0
}
