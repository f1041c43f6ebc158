package rules

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ItemOrder is broken by a layout that is not all there.
var ItemOrder = &Rule{Name: "item-order",
	Doc: "Every item of a layout is there, in order, with nothing but padding added.",
	image: func(p *pass) []*Violation {
		if p.Lost == nil {
			return nil
		}
		const shown = 8
		address, found := p.Address+uint64(p.Lost.At), fmt.Sprintf("% .*X", shown, p.Code[p.Lost.At:])
		if p.Lost.Index == len(p.Items) {
			return []*Violation{whole("end", "after the last item, at %#x, the code goes on with %s", address, found)}
		} else if found == "" {
			found = "the end of the code"
		}
		item := p.Items[p.Lost.Index]
		v := whole(item.Kind.String(), "%.40s should be at %#x, and in its place is %s", item, address, found)
		v.Item = p.Lost.Index + 1
		return []*Violation{v}
	}}

// missesLabel is how a branch or an address of a layout breaks BranchTarget.
func missesLabel(s *step) *Violation {
	part := s.span.Part
	if part.Own || !part.Kind.UsesLabel() || s.Lost != nil {
		return nil
	}
	label := s.Labels[part.N]
	offset := part.Target - s.Address
	if part.Target < s.Address { // added padding may take the last label to the end of the address space, which is 0
		offset &= 1<<s.Image.Mode - 1
	}
	first := label // padding of the assembler's own may lie on either side of a label
	for first > 0 && (s.Spans[first-1].Part.Own || s.Spans[first-1].End == s.Spans[first-1].At) {
		first--
	}
	for _, span := range s.Spans[first:] {
		passes := span.Role == layout.Padding && (span.Part.Own || part.Kind.Branches() || s.Lenient)
		if offset == uint64(span.At) || passes && offset <= uint64(span.End) && s.startsInstruction(&span, int(offset)) {
			return nil
		} else if !passes && span.End > span.At {
			break
		}
	}
	cause, verb := "branch", "goes to"
	if part.Kind == layout.AddrItem {
		cause, verb = "address", "gives"
	}
	return whole(cause, "it %s %#x, %s, and label %d is at %#x", verb, part.Target, s.whatIsAt(offset), part.N, s.Address+uint64(s.Spans[label].At))
}

// startsInstruction reports whether execution passes an offset on its way through some padding, or could join it there.
func (p *pass) startsInstruction(span *layout.Span, offset int) bool {
	for at, joined := span.At, false; at < span.End; {
		inst := model.Decode(p.Code[at:span.End], p.Mode)
		next := at + int(inst.Length)
		joined = joined || at == offset
		if distance, jumps := layout.JumpDistance(&inst); jumps && distance >= 0 && (joined || next+distance <= offset) {
			next += distance
		} else if !inst.Class.Pads() && (!jumps || joined) {
			return false
		}
		if at = next; at == span.End {
			return joined || at == offset
		}
	}
	return false
}

func (p *pass) whatIsAt(offset uint64) string {
	i := slices.IndexFunc(p.Spans, func(span layout.Span) bool { return offset < uint64(span.End) })
	if i < 0 && offset == uint64(len(p.Code)) {
		return "the end of the code"
	} else if i < 0 {
		return "outside the code"
	}
	where := "inside"
	if offset == uint64(p.Spans[i].At) {
		where = "the start of"
	}
	return fmt.Sprintf("%s %.40s", where, p.Spans[i].Part)
}

// LockedGroup is broken by padding where none may be.
var LockedGroup = &Rule{Name: "locked-group",
	Doc: "An assembler adds neither NOPs nor prefixes between lock and unlock, and in bundled code a locked group lies in one bundle.",
	span: func(s *step) *Violation {
		switch part := s.span.Part; {
		case part == nil:
		case part.Locked && part.Own:
			return whole("nops", "it lies inside a locked group")
		case part.Locked && part.Bare != nil:
			return whole("prefixes", "it has gained prefixes inside a locked group")
		case part.Kind == layout.UnlockItem && s.Bundle != 0:
			start := s.span.At
			for i := part.Place - 1; s.Spans[i].Part.Kind != layout.LockItem; i-- {
				if s.Spans[i].Part.Locked && s.Spans[i].End > s.Spans[i].At {
					start = s.Spans[i].At
				}
			}
			if layout.Crosses(s.Address+uint64(start), s.span.At-start, s.Bundle) {
				return whole("crosses", "its group, from %#x, crosses a boundary of the %d-byte bundles", s.Address+uint64(start), s.Bundle)
			}
		}
		return nil
	}}

// InterruptShadow is broken by a NOP that takes the place of the instruction after STI.
var InterruptShadow = &Rule{Name: "interrupt-shadow",
	Doc: "An assembler puts no NOP of its own after STI or a load of SS: these hold off interrupts for just one instruction.",
	span: func(s *step) *Violation {
		if part := s.span.Part; part == nil || !part.Own || s.beforeEnd != s.span.At || castsShadow(&s.before) == "" {
			return nil
		}
		name := castsShadow(&s.before)
		return whole(name, "it uses up the interrupt shadow of %s, so an interrupt can come before the next instruction", name)
	}}

// castsShadow names an instruction after which interrupts wait for one more, or is "".
func castsShadow(inst *model.Inst) string {
	const ss = 2
	switch {
	case inst.Is(0, 0xfb):
		return "STI"
	case inst.Is(0, 0x17), inst.Is(0, 0x8e) && inst.ModRM>>3&7 == ss:
		return "a load of SS"
	}
	return ""
}

// PatchSite is broken by a site that cannot be patched in one store.
var PatchSite = &Rule{Name: "patch-site",
	Doc: "A patch item is one instruction.",
	span: func(s *step) *Violation {
		if part := s.span.Part; part == nil || part.Kind != layout.PatchItem {
			return nil
		}
		if s.decode(s.Code[s.span.At:s.span.End]); s.Length == 0 || int(s.Length) == s.span.End-s.span.At {
			return nil // the rules on padding say what else is wrong
		}
		return whole("", "it is not one instruction, so a thread may be inside it when it is patched")
	}}

// SkippedPatch notes a branch that takes a patch site for mere padding.
var SkippedPatch = &Rule{Name: "skipped-patch", Note: true,
	Doc: "A note: a branch lands past a patch site that follows its label, so it would miss what is patched in.",
	span: func(s *step) *Violation {
		part := s.span.Part
		if part == nil || part.Own || !part.Kind.Branches() || s.Lost != nil {
			return nil
		}
		for _, span := range s.Spans[s.Labels[part.N]:] {
			if part.Target <= s.Address+uint64(span.At) {
				break
			} else if span.Part.Kind == layout.PatchItem {
				return whole("", "it goes to %#x, past the %s at %#x", part.Target, span.Part, s.Address+uint64(span.At))
			}
		}
		return nil
	}}

// UnusedLabel notes an assembler whose code depends on labels that nothing refers to. That takes two replies, so the checker applies it.
var UnusedLabel = &Rule{Name: "unused-label", Note: true,
	Doc: "A note: a label that nothing refers to changes the code, so debug information may too."}

// previous returns the last span with bytes before one of a layout, or nil, and whether a label or a directive lies between.
func (p *pass) previous(span *layout.Span) (before *layout.Span, apart bool) {
	for i := span.Part.Place - 1; i >= 0; i-- {
		if p.Spans[i].End > p.Spans[i].At {
			return &p.Spans[i], i < span.Part.Place-1
		}
	}
	return nil, false
}

// mayStayUnpadded reports whether an assembler must not pad before an instruction of a layout, or cannot know that it may.
func (p *pass) mayStayUnpadded(span *layout.Span) bool {
	before, _ := p.previous(span)
	if before == nil || span.Part.Locked {
		return span.Part.Locked
	}
	inst := model.Decode(p.Code[before.At:before.End], p.Mode)
	return before.Role == layout.Data || before.Role == layout.Instruction && castsShadow(&inst) != "" // data may be a prefix
}
