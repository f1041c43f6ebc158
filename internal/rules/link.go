package rules

// These rules compare a linked layout with its object file. They come before the layout's items
// are looked for, so that a sequence which spills over its ends is blamed, and not its neighbour.

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ofLink makes a rule's function for the replies of linkers.
func ofLink(check func(*pass, *link.Result) *Violation) func(*pass) *Violation {
	return func(p *pass) *Violation {
		if p.reply.Link == nil {
			return nil
		}
		return check(p, p.reply.Link)
	}
}

// UnbrokenSequence is broken by an assembler, though only a linker suffers from it.
var UnbrokenSequence = &Rule{Name: "unbroken-sequence",
	Doc: "An assembler adds neither NOPs nor prefixes inside a sequence that a linker must recognise.",
	reply: ofLink(func(_ *pass, result *link.Result) *Violation {
		for _, s := range result.Sequences {
			if s.Added != 0 {
				return whole(s.Family, "%s puts padding %d bytes into %s, so a linker will not recognise it: % X",
					result.Assembler, s.Added-s.At, layout.SequenceItem(s.Sequence), result.Sections[s.Section].Code[s.At:s.End])
			}
		}
		return nil
	})}

// LoadableCode is broken by program headers under which right bytes still cannot run.
var LoadableCode = &Rule{Name: "loadable-code",
	Doc: "Linked code is in an executable segment, and a loader need not write to it unless the file asks for that.",
	reply: ofLink(func(_ *pass, result *link.Result) *Violation {
		for _, section := range result.Sections {
			if len(section.Code) > 0 && !result.Program.Executable(section.Address, len(section.Code)) {
				return whole("not executable", "the code at %#x is in a segment that lacks PF_X", section.Address)
			}
			if at, found := result.Program.ReadOnly(section.Address, len(section.Code)); found {
				return whole("not writable", "the code at %#x has a dynamic relocation, but its segment lacks PF_W and the file lacks DT_TEXTREL", at)
			}
		}
		return nil
	})}

// SameEffect is broken by a sequence that a linker has made into something else.
var SameEffect = &Rule{Name: "same-effect",
	Doc:   "After linking, a GOT or TLS sequence is whole, valid instructions in the same place, which do the same to the same registers with the same symbol. What they do not need is padding.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation { return sequenceAtFault(p, result, false) })}

// ProtectedSymbol notes what matters only to a program that defines a protected symbol of its library again.
var ProtectedSymbol = &Rule{Name: "protected-symbol", Note: true, unasked: true,
	Doc:   "A note: a library exports a protected symbol as an ordinary one and refers to it by name, so another module can take its place.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation { return sequenceAtFault(p, result, true) })}

// sequenceAtFault finds a sequence whose fault is arguable, or one whose fault is not.
func sequenceAtFault(p *pass, result *link.Result, arguable bool) *Violation {
	// A linker that mistakes one sequence for another starts too early, and so may break the one before it too.
	for _, s := range slices.Backward(result.Sequences) {
		if arguable && s.Symbol != link.Protected {
			continue
		}
		section, at := &result.Sections[s.Section], result.Offset(s.Section)+s.At
		if fault := s.Check(result.Program, section.Address+uint64(s.At), s.End-s.At); fault != nil && fault.Arguable == arguable {
			return &Violation{Cause: fault.Cause, Offset: at + fault.At, End: at + s.End - s.At,
				Message: fmt.Sprintf("%s, which %s makes % X, is linked to % X: %s",
					layout.SequenceItem(s.Sequence), result.Assembler, section.Code[s.At:s.End], p.reply.Code[at:][:s.End-s.At], fault.Message)}
		}
	}
	return nil
}

// BytesKept is broken by a linker that writes where it has no business.
var BytesKept = &Rule{Name: "bytes-kept",
	Doc: "A linker changes no byte of a section outside its sequences and its relocated fields.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation {
		for n, section := range result.Sections {
			linked := p.reply.Code[result.Offset(n):]
			for at, was := range section.Code {
				if linked[at] != was && !mayChange(result, n, at) {
					return whole(besideSequence(result, n, at), "the byte at %#x was %02X in the object file, and is %02X", section.Address+uint64(at), was, linked[at])
				}
			}
		}
		last := len(result.Sections) - 1
		switch {
		case !isAll(result.Before, link.GuardByte):
			return whole(besideSequence(result, 0, -1), "the section before the code ended in bytes of %02X, and now ends in % X", link.GuardByte, result.Before)
		case !isAll(result.After, link.GuardByte):
			return whole(besideSequence(result, last, len(result.Sections[last].Code)),
				"the section after the code began with bytes of %02X, and now begins with % X", link.GuardByte, result.After)
		}
		return nil
	})}

func isAll(code []byte, b byte) bool { return bytes.Count(code, []byte{b}) == len(code) }

// fieldSize is that of the relocated field of a branch or of addr.
const fieldSize = 4

func mayChange(result *link.Result, section, at int) bool {
	inSequence := func(at int) bool {
		return slices.ContainsFunc(result.Sequences, func(s link.Placed) bool { return s.Section == section && at >= s.At && at < s.End })
	}
	return inSequence(at) || slices.ContainsFunc(result.Sections[section].Relocations, func(field int) bool {
		return at >= field && at < field+fieldSize && !inSequence(field)
	})
}

// besideSequence is the family of the sequence that is nearest to a changed byte, and so the likely cause, or "" if none is near.
func besideSequence(result *link.Result, section, at int) (family string) {
	nearest := link.GuardSize
	for _, s := range result.Sequences {
		if distance := max(s.At-at, at+1-s.End); s.Section == section && distance < nearest {
			nearest, family = distance, s.Family
		}
	}
	return family
}

// LinkedAlignment is broken by an input section that a linker puts off its boundary.
var LinkedAlignment = &Rule{Name: "linked-alignment",
	Doc: "A linker puts each input section at a multiple of the largest boundary in it, so that each alignment holds at its final address.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation {
		c := p.request.Case()
		for n, items := range c.Sections() {
			boundary := 1
			for _, it := range items {
				boundary = max(boundary, it.Boundary)
			}
			if address := result.Sections[n].Address; layout.Distance(address, boundary) != 0 {
				return whole("", "an input section from %s with a boundary of %d is at %#x", result.Assembler, boundary, address)
			}
			if !result.Program.Keeps(boundary) {
				return whole("segment", "an input section has a boundary of %d, but by the p_align of its segments the file may be loaded at any multiple of %d",
					boundary, result.Program.Alignment)
			}
		}
		return nil
	})}

// FallThrough is broken by a gap that stops the program which runs into it.
var FallThrough = &Rule{Name: "fall-through",
	Doc: "Execution falls from each piece of .init into the next, so a linker fills the gap between them with padding.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation {
		at, end := firstObstacle(p, result, false)
		if at == end || !layout.Has(p.request.Items, layout.InitItem) {
			return nil
		}
		fill := "bytes that are no padding"
		if rest := p.reply.Code[at:end]; isAll(rest, 0) {
			fill = "zeros"
		} else if isAll(rest, 0xcc) {
			fill = "traps"
		}
		return &Violation{Cause: fill, Offset: at, End: end,
			Message: fmt.Sprintf("between two pieces of .init, execution falls into %s at %#x: % .16X", fill, result.Address()+uint64(at), p.reply.Code[at:end])}
	})}

// GapFill is broken by a gap that looks like code, or that derails a disassembler.
var GapFill = &Rule{Name: "gap-fill",
	Doc: "A linker fills the gap between two sections of code with whole NOPs, traps or zeros.",
	reply: ofLink(func(p *pass, result *link.Result) *Violation {
		at, end := firstObstacle(p, result, true)
		if at == end {
			return nil
		}
		return &Violation{Offset: at, End: end,
			Message: fmt.Sprintf("the gap between two sections has % .16X at %#x, which is neither padding, traps nor zeros", p.reply.Code[at:end], result.Address()+uint64(at))}
	})}

// firstObstacle goes through the gaps between sections as execution would. It returns the offset of the first
// instruction that is no padding, or with mayStop no trap or zero either, and the end of its gap. If there is none, the two are equal.
func firstObstacle(p *pass, result *link.Result, mayStop bool) (at, end int) {
	for n := 1; n < len(result.Sections); n++ {
		end = result.Offset(n)
		for at = result.Offset(n-1) + len(result.Sections[n-1].Code); at < end; {
			inst := model.Decode(p.reply.Code[at:end], p.request.Mode)
			next := at + int(inst.Length)
			switch distance, jumps := layout.JumpDistance(&inst); {
			case mayStop && p.reply.Code[at] == 0:
				at++
			case jumps && distance >= 0 && next+distance <= end:
				at = next + distance
			case inst.Class.Pads() && !inst.NeedsAPX(), mayStop && inst.Class == oracle.Trap:
				at = next
			default:
				return at, end
			}
		}
	}
	return 0, 0
}
