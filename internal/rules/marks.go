package rules

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// MarkBytes is broken by a reply that is no mark.
var MarkBytes = &Rule{Name: "mark-bytes", roles: []layout.Role{layout.Marker},
	Doc: "An IACA mark has the bytes that analysers look for: the plain, UD2 or MSVC form.",
	item: func(s *step) *Violation {
		kind := s.span.Part.Kind
		forms := layout.MarkForms(kind == layout.IACAStartItem)
		if slices.Contains(forms, string(s.Code[s.span.At:s.span.End])) {
			return nil
		}
		return whole(kind.Name, "analysers will not find this mark: it must be one of % X; % X; % X", forms[0], forms[1], forms[2])
	}}

// MarkPairing is broken by a mark without its partner.
var MarkPairing = &Rule{Name: "mark-pairing",
	Doc: "Each IACA start mark is followed by one end mark.",
	image: func(p *pass) []*Violation {
		_, unpaired := PairMarks(p.Marks)
		return unpaired
	}}

// PairMarks pairs IACA marks in the order of their addresses, as analysers do.
func PairMarks(marks []layout.Mark) (pairs [][2]layout.Mark, unpaired []*Violation) {
	iaca := slices.DeleteFunc(slices.Clone(marks), func(m layout.Mark) bool { return m.Tag != layout.StartTag && m.Tag != layout.EndTag })
	is := func(i int, tag uint32) bool { return i < len(iaca) && iaca[i].Tag == tag }
	for i := 0; i < len(iaca); i++ {
		mark, fault := iaca[i], "an IACA end mark has no start mark"
		switch {
		case is(i, layout.StartTag) && is(i+1, layout.EndTag):
			i++
			pairs = append(pairs, [2]layout.Mark{mark, iaca[i]})
			continue
		case is(i, layout.StartTag):
			fault = "an IACA start mark has no end mark"
		case is(i+1, layout.StartTag) && !is(i+2, layout.EndTag):
			i++
			fault = "IACA marks are reversed: the end mark comes before the start mark"
		}
		unpaired = append(unpaired, &Violation{Cause: fault, Offset: mark.At, End: mark.End, Message: fault})
	}
	return pairs, unpaired
}
