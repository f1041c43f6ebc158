package scan

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// markEndingWith recognises a mark by the instruction after its tag, or by the one store of the MSVC form.
func markEndingWith(m *codemap.Map, item *codemap.Item) (layout.Mark, bool) {
	const tagSize = 4
	is := func(at int, text string, size int) bool {
		other, ok := m.Holding(at)
		return ok && other.At == at && other.End == at+size && strings.HasPrefix(string(m.Bytes(&other)), text)
	}
	code := m.Bytes(item)
	if store := len(layout.MarkStore); len(code) == store+tagSize+1 && string(code[:store]) == layout.MarkStore {
		tag := binary.LittleEndian.Uint32(code[store:])
		return layout.Mark{At: item.At, End: item.End, Form: "msvc", Tag: tag}, (tag == layout.StartTag || tag == layout.EndTag) && code[store+tagSize] == byte(tag)
	}
	move := len(layout.MarkMove) + tagSize
	if string(code) != layout.MarkNop || !is(item.At-move, layout.MarkMove, move) {
		return layout.Mark{}, false
	}
	found := layout.Mark{At: item.At - move, End: item.End, Form: "plain", Tag: binary.LittleEndian.Uint32(m.Code[item.At-tagSize:])}
	switch ud2 := len(layout.MarkUD2); {
	case found.Tag == layout.StartTag && is(found.At-ud2, layout.MarkUD2, ud2):
		found.At, found.Form = found.At-ud2, "ud2"
	case found.Tag == layout.EndTag && is(found.End, layout.MarkUD2, ud2):
		found.End, found.Form = found.End+ud2, "ud2"
	}
	return found, true
}

// listMarks records the marks of a section, and the regions between them.
func (s *section) listMarks() {
	for _, mark := range s.image.Marks {
		kind := cmp.Or(map[uint32]string{layout.StartTag: "start", layout.EndTag: "end"}[mark.Tag], "ssc")
		s.facts.Marks = append(s.facts.Marks, report.Mark{Kind: kind, Form: mark.Form, Tag: mark.Tag, Place: s.place(s.Map, mark.At)})
	}
	if s.options.Extract != "" {
		pairs, _ := rules.PairMarks(s.image.Marks)
		for _, pair := range pairs {
			at, end := pair[0].End, max(pair[0].End, pair[1].At)
			s.facts.regions = append(s.facts.regions, region{s.place(s.Map, at), s.Mode, bytes.Clone(s.Code[at:end])})
		}
	}
}
