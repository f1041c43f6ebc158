package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// summary says in a few lines what was checked and by whom. The tables have the detail.
func summary(r *report.Report) (lines []string) {
	const fewTargets = 3
	var names []string
	groups := map[string][]report.Subject{}
	for _, s := range r.Subjects {
		name := s.Name
		if base, _, _ := strings.Cut(name, "/"); !slices.ContainsFunc(r.Scopes, func(scope report.Scope) bool { return scope.Target == name }) {
			name = cmp.Or(base, name) // one of its styles or variants
		}
		if groups[name] = append(groups[name], s); len(groups[name]) == 1 {
			names = append(names, name)
		}
	}
	for _, name := range names {
		lines = append(lines, checked(name, groups[name], len(names) <= fewTargets)...)
	}
	if r.Command == "diffrun" { // the main job, whose other cases are requests
		vectors := r.Cases
		for _, s := range r.Subjects {
			for _, c := range s.Coverage {
				vectors -= c.Judged()
			}
		}
		lines = append(lines, "Replayed "+plural(vectors, "vector")+" of the corpus")
	}
	encodes := slices.ContainsFunc(r.Subjects, func(s report.Subject) bool {
		return slices.ContainsFunc(s.Coverage, func(c report.Coverage) bool { return c.Op != report.Decode && c.Judged() > 0 })
	})
	if r.Scan != nil && len(r.Files) == 1 && r.Files[0].Styles != nil {
		lines = append(lines, wrap("Padded in the style", r.Files[0].Styles)...)
	}
	if r.Subjects != nil && !slices.ContainsFunc(r.Oracles, func(o report.Oracle) bool { return o.Judged > 0 }) {
		return lines // there was no instruction to ask them about
	}
	var oracles []string
	for _, o := range r.Oracles {
		switch name := o.Title(); {
		case o.Judged == 0 && o.Name != "model" && o.Name != "cpu" && r.Subjects != nil && !encodes: // beside a decoder, it was not asked
		case o.Judged == 0:
			oracles = append(oracles, name+" (abstained)")
		case name == "model", name == "cpu":
			oracles = append(oracles, name)
		default:
			oracles = append(oracles, o.String())
		}
	}
	switch {
	case oracles == nil:
		return lines
	case r.Distinct.IsZero():
		return append(lines, wrap("Judged by", oracles)...)
	}
	return append(lines, wrap("Judged "+sizeOf(&r.Distinct, "distinct instruction")+" by", oracles)...)
}

// checked sums the styles, variants and modes of one target.
func checked(name string, subjects []report.Subject, byOperation bool) []string {
	var sum report.Report
	var modes []oracle.Mode
	variants := map[string]bool{}
	for _, s := range subjects {
		if variants[s.Name] = true; slices.ContainsFunc(s.Coverage, func(c report.Coverage) bool { return c.Judged() > 0 }) {
			modes = append(modes, s.Mode)
		}
		s.Name, s.Mode, s.Coverage = "", 0, slices.Clone(s.Coverage)
		for i := range s.Coverage {
			if s.Coverage[i].Record = nil; !byOperation {
				s.Coverage[i].Op = "requests"
			}
		}
		sum.Join(&report.Report{Subjects: []report.Subject{s}})
	}
	sum.Normalize()
	all := sum.Subjects[0]
	head := joinSome(" ", "Checked", name, all.Version)
	if len(variants) > 1 {
		head += fmt.Sprintf(" in %d variants", len(variants))
	}
	if modes != nil {
		head += ", " + report.ModeNames(modes)
	}
	if all.Styles != nil {
		head += ", style " + strings.Join(all.Styles, " or ")
	}
	var counts []string
	for _, c := range all.Coverage {
		if c.Judged()+c.Dropped > 0 {
			counts = append(counts, c.Op+" "+coverageWords(c))
		}
	}
	if counts == nil {
		counts = []string{"all skipped"}
	}
	return wrap(head+":", counts)
}

// wrap sets a list after its head, within the width of a terminal.
func wrap(head string, list []string) []string {
	lines := []string{Plain(head)}
	for i, item := range list {
		if item = Plain(item); i < len(list)-1 {
			item += ","
		}
		if last := &lines[len(lines)-1]; utf8.RuneCountInString(*last+item) < width {
			*last += " " + item
		} else {
			lines = append(lines, "  "+item)
		}
	}
	return lines
}
