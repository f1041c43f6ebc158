package rules

import "github.com/nopdiff/nopdiff/internal/layout"

// SectionAlignment is broken by right padding that a linker is free to move off its boundary.
var SectionAlignment = &Rule{Name: "section-alignment",
	Doc: "An object file aligns each section to the largest boundary that is asked for in it. Otherwise a linker may move the padded code off that boundary.",
	image: func(p *pass) []*Violation {
		section := p.reply.Section
		if section == nil {
			return nil
		}
		boundary := max(p.request.Boundary, p.Bundle)
		for _, it := range p.request.Items {
			boundary = max(boundary, it.Boundary)
		}
		switch {
		case section.Alignment == layout.UndefinedAlignment:
			return []*Violation{whole(section.Format, "for a boundary of %d, the section gets an alignment code that %s does not define", boundary, section.Format)}
		case section.Alignment < uint64(boundary):
			return []*Violation{whole(section.Format, "the %s object aligns the section to %d, so a linker may move it off the boundary of %d",
				section.Format, section.Alignment, boundary)}
		}
		return nil
	}}
