package codemap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
)

// randomSection mixes code, padding, faults and tables, and makes claims about them at random.
func randomSection(random *rand.Rand) *object.Section {
	pieces := []string{
		"\x31\xc0", "\x48\x89\xf8", "\xc3", "\xff\xd0", "\xff\xe0", "\x55\x48\x89\xe5", "\x74\x05", "\xeb\x03", "\x75\xf7", "\xe8\x04\x00\x00\x00",
		"\x90", "\x0f\x1f\x40\x00", "\xcc", "\xcc\xcc\xcc\xcc", "\x00", "\x00\x00\x00", "\x8d\x76\x00", "\xf0\x90", "\x41\x90", "\x48\x2e", "\x2e\x2e\x2e\x2e\x2e\x2e\x2e",
		"\x48\x8d\x15\x06\x00\x00\x00\x48\x63\x04\xba\xff\xe0", "\x08\x00\x00\x00", "\x8b\x05\x03\x00\x00\x00", "\x06",
	}
	s := &object.Section{Address: 4096}
	for range 1 + random.IntN(40) {
		span := object.Span{Start: len(s.Code)}
		for range 1 + random.IntN(4) {
			s.Code = append(s.Code, pieces[random.IntN(len(pieces))]...)
		}
		span.End = len(s.Code)
		switch random.IntN(12) {
		case 0:
			s.Data = append(s.Data, span)
		case 1:
			s.Labels = append(s.Labels, span.Start)
		case 2:
			s.Relocations = append(s.Relocations, span.End-1)
		case 3, 4:
			s.Functions, s.Starts = append(s.Functions, span), append(s.Starts, span.Start)
		case 5, 6, 7:
			if last := len(s.Functions) - 1; last >= 0 {
				s.Functions[last].End = span.End
			}
		}
	}
	return s
}

func TestItemsTileWhatIsExamined(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 6000 {
		s := randomSection(random)
		m := Find(&object.Object{Mode: oracle.Mode(16 << (i % 3)), Linked: i&1 == 0, Dump: i&3 == 1, Sections: []*object.Section{s}})[0]
		tiled := 0
		for item := range m.Items() {
			tiled += item.End - item.At
			if m.declaresData(item.At, item.End) || item.Kind == Code && item.End-item.At != int(item.Inst.Length) {
				t.Fatalf("%x: %+v is data, or not one instruction", s.Code, item)
			}
			if item.Kind != Trap {
				continue
			}
			if fill := m.FillAt(item.At); fill.Entry != 0 && (fill.EnteredAt < fill.Start || fill.EnteredAt >= fill.End) {
				t.Fatalf("%x: %+v is entered outside itself", s.Code, fill)
			}
		}
		if tiled != m.Examined() || slices.ContainsFunc(m.Gaps(), func(gap object.Span) bool { return m.Covers(gap.Start) }) {
			t.Fatalf("%x: items have %d bytes and %d are examined, or a gap is", s.Code, tiled, m.Examined())
		}
	}
}
