package scan

import (
	"encoding/binary"
	"strings"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// A mark is an IACA or SSC mark, with any UD2 that belongs to it.
type mark struct {
	at, end int
	form    string
	tag     uint32
}

// markEndingWith recognises a mark by the instruction after its tag, or by the one store of the MSVC form.
func markEndingWith(m *codemap.Map, item *codemap.Item) (mark, bool) {
	const tagSize = 4
	is := func(at int, text string, size int) bool {
		other, ok := m.Holding(at)
		return ok && other.At == at && other.End == at+size && strings.HasPrefix(string(m.Bytes(&other)), text)
	}
	code := m.Bytes(item)
	if store := len(rules.MarkStore); len(code) == store+tagSize+1 && string(code[:store]) == rules.MarkStore {
		tag := binary.LittleEndian.Uint32(code[store:])
		return mark{item.At, item.End, "msvc", tag}, (tag == rules.StartTag || tag == rules.EndTag) && code[store+tagSize] == byte(tag)
	}
	move := len(rules.MarkMove) + tagSize
	if string(code) != rules.MarkNop || !is(item.At-move, rules.MarkMove, move) {
		return mark{}, false
	}
	found := mark{item.At - move, item.End, "plain", binary.LittleEndian.Uint32(m.Code[item.At-tagSize:])}
	switch ud2 := len(rules.MarkUD2); {
	case found.tag == rules.StartTag && is(found.at-ud2, rules.MarkUD2, ud2):
		found.at, found.form = found.at-ud2, "ud2"
	case found.tag == rules.EndTag && is(found.end, rules.MarkUD2, ud2):
		found.end, found.form = found.end+ud2, "ud2"
	}
	return found, true
}

func (k mark) kind() string {
	switch k.tag {
	case rules.StartTag:
		return "start"
	case rules.EndTag:
		return "end"
	}
	return "ssc"
}

// checkMarks lists the marks of a section, and pairs them in the order of their addresses, as analysers do.
func (a *audit) checkMarks(m *codemap.Map, marks []mark) {
	var iaca []mark
	for _, k := range marks {
		a.facts.marks = append(a.facts.marks, report.Mark{Kind: k.kind(), Form: k.form, Tag: k.tag, Place: a.place(m, k.at)})
		if k.kind() != "ssc" {
			iaca = append(iaca, k)
		}
	}
	is := func(i int, tag uint32) bool { return i < len(iaca) && iaca[i].tag == tag }
	for i := 0; i < len(iaca); i++ {
		k, fault := iaca[i], ""
		switch {
		case is(i, rules.StartTag) && is(i+1, rules.EndTag):
			i++
			if a.options.Extract != "" {
				a.regions = append(a.regions, newRegion(a.place(m, k.end), m, k.end, iaca[i].at))
			}
			continue
		case is(i, rules.StartTag):
			fault = "an IACA start mark has no end mark"
		case is(i+1, rules.StartTag) && !is(i+2, rules.EndTag):
			i++
			fault = "IACA marks are reversed: the end mark comes before the start mark"
		default:
			fault = "an IACA end mark has no start mark"
		}
		a.add(cause{rule: rules.MarkPairing.Name, detail: fault}, m, k.at, m.Code[k.at:k.end], "%s", fault)
	}
}
