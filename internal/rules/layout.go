package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ItemOrder is broken by a layout that is not all there.
var ItemOrder = &Rule{Name: "item-order", roles: []layout.Role{layout.Data},
	Doc: "Every item of a layout is there, in order and in a form that it may have, with nothing but padding added.",
	item: func(s *step) *Violation {
		part, code := s.span.Part, s.Code[s.span.At:s.span.End]
		if part.Kind != layout.AlignFillItem || bytes.Count(code, []byte{byte(part.N)}) == len(code) {
			return nil
		}
		return whole(part.Kind.Name, "it should be filled with %02X, and in its place is % .8X", part.N, code)
	},
	image: func(p *pass) []*Violation {
		if p.Lost == nil {
			return nil
		}
		const shown = 8
		address, found := p.Address+uint64(p.Lost.At), fmt.Sprintf("% .*X", shown, p.Code[p.Lost.At:])
		if p.Lost.Index == len(p.Items) {
			return []*Violation{whole("end", "after the last item, at %#x, the code goes on with %s", address, found)}
		}
		if found == "" {
			found = "the end of the code"
		}
		item := p.Items[p.Lost.Index]
		v := whole(item.Kind.Name, "%.40s should be at %#x, and in its place is %s", item, address, found)
		v.Item = p.Lost.Index + 1
		return []*Violation{v}
	}}

// LockedGroup is broken by padding where none may be.
var LockedGroup = &Rule{Name: "locked-group",
	Doc: "An assembler adds neither NOPs nor prefixes between lock and unlock, and in bundled code a locked group lies in one bundle.",
	item: func(s *step) *Violation {
		switch part := s.span.Part; {
		case !part.Locked:
		case part.Own:
			return whole("nops", "it lies inside a locked group")
		case part.Unprefixed != nil:
			return whole("prefixes", "it has gained prefixes inside a locked group")
		case part.Kind == layout.UnlockItem && s.Bundle != 0:
			start := s.span.At
			for i := part.Place - 1; s.Spans[i].Part.Kind != layout.LockItem; i-- {
				if member := &s.Spans[i]; member.Part.Locked && member.End > member.At {
					start = member.At
				}
			}
			if layout.Crosses(s.Address+uint64(start), s.span.At-start, s.Bundle) {
				return whole("crosses", "its group, from %#x, crosses a boundary of the %d-byte bundles", s.Address+uint64(start), s.Bundle)
			}
		}
		return nil
	}}

// InterruptShadow is broken by a NOP that takes the place of the instruction after STI.
var InterruptShadow = &Rule{Name: "interrupt-shadow", roles: []layout.Role{layout.Padding},
	Doc: "An assembler puts no NOP of its own after STI or a load of SS: these hold off interrupts for just one instruction.",
	item: func(s *step) *Violation {
		if !s.span.Part.Own {
			return nil
		}
		before := s.Previous(s.span)
		if before == nil || before.Part.Kind != layout.OpItem || s.opensSection(before, s.span) {
			return nil
		}
		inst := model.Decode([]byte(before.Part.Code), s.Image.Mode)
		if name := layout.CastsShadow(&inst); name != "" {
			return whole(name, "it uses up the interrupt shadow of %s, so an interrupt can come before the next instruction", name)
		}
		return nil
	}}

// opensSection reports whether a section starts between two spans. The assembler then cannot know that one follows the other.
func (p *pass) opensSection(from, to *layout.Span) bool {
	for _, span := range p.Spans[from.Part.Place:to.Part.Place] {
		if span.Part.Kind == layout.SectionItem {
			return true
		}
	}
	return false
}

// WholeTable is broken by a NOP among data, where a program would read it as an entry.
var WholeTable = &Rule{Name: "whole-table", roles: []layout.Role{layout.Padding},
	Doc: "An assembler puts no NOP of its own between two items of data, unless the second starts a locked group or --own-padding allows it.",
	item: func(s *step) *Violation {
		part := s.span.Part
		if !part.Own || s.OwnPadding || part.Index == len(s.Items) || !s.Items[part.Index].Kind.IsData() {
			return nil
		}
		before := s.Previous(s.span)
		if before == nil || !before.Part.Kind.IsData() || s.opensSection(before, s.span) || s.IsLockedApart(before.Part.Index, part.Index) {
			return nil
		}
		return whole("", "it lies between two items of data, and moves the second; if that is on purpose, give --own-padding")
	}}

// PatchSite is broken by a site that cannot be patched in one store.
var PatchSite = &Rule{Name: "patch-site", roles: []layout.Role{layout.Padding},
	Doc: "A patch item is one instruction.",
	item: func(s *step) *Violation {
		if s.span.Part.Kind != layout.PatchItem {
			return nil
		}
		s.decode(s.Code[s.span.At:s.span.End])
		if s.Length == 0 || int(s.Length) == s.span.End-s.span.At {
			return nil // The rules on padding say what else is wrong.
		}
		return whole("", "it is not one instruction, so a thread may be inside it when it is patched")
	}}
