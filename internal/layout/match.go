package layout

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Part says what a span of a layout is for. Each item has a span, even if that is empty.
type Part struct {
	Item
	Index int // of the item; for Own padding, of the next
	Place int // of the span

	Own    bool // it is padding that the assembler added
	Free   bool // and no boundary explains it
	Locked bool // it lies inside a locked group

	Bare   []byte // of an instruction that has gained prefixes: its bytes without them
	Target uint64 // the address that a branch or addr item holds
}

func (p *Part) String() string {
	if p.Own {
		return "added padding"
	}
	return p.Item.String()
}

// mostOwn bounds the padding of its own that an assembler may put in one place.
const mostOwn = 4096

// A matcher finds the items of a layout in its code. Padding that the assembler
// added may look like the next item, so it searches, and remembers its dead ends.
type matcher struct {
	*Image
	parts []Part
	dead  map[[2]int]bool

	furthest, furthestAt int // the item, and offset, of the deepest dead end
	furthestSpans        []Span
}

// match divides the code into spans. If an item is not where it must be, they end there, and Lost is set.
func (image *Image) match() {
	m := matcher{Image: image, parts: make([]Part, 0, len(image.Items)), furthest: -1}
	if !m.from(0, 0) {
		m.diagnose()
	}
	image.Labels = map[int]int{}
	open := -1 // the first span of a locked group
	for i, span := range m.Spans {
		part := span.Part
		switch part.Place = i; {
		case part.Own: // before the first bytes of a group, it is outside
			part.Locked = open >= 0 && m.Spans[open].At < span.At && m.groupGoesOn(i)
			if open >= 0 && m.Spans[open].At == span.At {
				open = i + 1
			}
		case part.Kind == LabelItem:
			image.Labels[part.N] = i
		case part.Kind == LockItem:
			open = i
		case part.Kind == UnlockItem:
			open = -1
		default:
			part.Locked = open >= 0
		}
	}
}

// groupGoesOn reports whether an item with bytes follows a span in its locked group.
func (m *matcher) groupGoesOn(place int) bool {
	for _, span := range m.Spans[place+1:] {
		if !span.Part.Own && (span.End > span.At || span.Part.Kind == UnlockItem) {
			return span.End > span.At
		}
	}
	return false
}

func (m *matcher) push(at, end int, role Role, part Part) {
	m.parts = append(m.parts, part) // if that moves them, earlier spans keep the old ones
	m.Spans = append(m.Spans, Span{At: at, End: end, Role: role, Part: &m.parts[len(m.parts)-1]})
}

// from matches the items from i on with the code from an offset to its end.
func (m *matcher) from(i, at int) bool {
	if m.dead[[2]int{i, at}] {
		return false
	}
	depth := len(m.Spans)
	for start := at; start >= 0 && start-at <= mostOwn; start = m.afterPadding(start, len(m.Code)) {
		if m.Spans = m.Spans[:depth]; start > at {
			free := !m.explains(i, at, start)
			if free && !m.Lenient && (i < len(m.Items) && m.Items[i].Kind.Pads() || m.lastPadding(m.Spans) >= 0) {
				continue // it is more likely that the padding which was asked for is too long
			}
			m.push(at, start, Padding, Part{Index: i, Own: true, Free: free})
		}
		if i == len(m.Items) {
			if start == len(m.Code) {
				return true
			}
			continue
		}
		part := Part{Item: m.Items[i], Index: i}
		if end, role := m.read(&part, start); end >= 0 {
			if m.push(start, end, role, part); m.from(i+1, end) {
				return true
			}
		}
		if part.MostBytes() == 0 && !part.Kind.Pads() { // own padding waits for an item with bytes
			break
		}
	}
	if m.Spans = m.Spans[:depth]; m.dead == nil {
		m.dead = map[[2]int]bool{}
	}
	if m.dead[[2]int{i, at}] = true; i > m.furthest {
		m.furthest, m.furthestAt, m.furthestSpans = i, at, slices.Clone(m.Spans)
	}
	return false
}

// afterPadding returns where execution goes from a NOP, a filler or a forward jump that stays before end, or -1 from anything else.
func (m *matcher) afterPadding(at, end int) int {
	inst := model.Decode(m.Code[at:end], m.Mode)
	next := at + int(inst.Length)
	if distance, jumps := JumpDistance(&inst); jumps && distance >= 0 && next+distance <= end {
		return next + distance
	} else if inst.Class.Pads() {
		return next
	}
	return -1
}

// explains reports whether padding from at to end may be there to keep the items from i on off a boundary, as for the JCC erratum or a bundle.
func (m *matcher) explains(i, at, end int) bool {
	const leastBoundary, slack = 16, 5 // an assembler may leave room for prefixes
	room, instructions := slack, 0
	locked := slices.ContainsFunc(m.Items[max(i-2, 0):i], func(it Item) bool { return it.Kind == LockItem })
	for _, it := range m.Items[i:] {
		if locked = locked && it.Kind != UnlockItem; it.Kind.Pads() && !locked || instructions >= 2 && !locked {
			break
		}
		room += it.MostBytes()
		instructions += min(it.MostBytes(), 1)
	}
	return instructions > 0 && (m.Address+uint64(end))%leastBoundary == 0 && end-at <= room
}

// lastPadding returns the index of the last span of asked padding, if only empty spans follow it, or -1.
func (m *matcher) lastPadding(spans []Span) int {
	for i, span := range slices.Backward(spans) {
		if !span.Part.Own && span.Part.Kind.Pads() {
			return i
		} else if span.End > span.At {
			break
		}
	}
	return -1
}

// diagnose ends the spans at the deepest dead end. If padding is the likely cause, it adds that as it is, for the rules to say what is wrong.
func (m *matcher) diagnose() {
	i, at := m.furthest, m.furthestAt
	m.Spans, m.Lost = m.furthestSpans, &Lost{i, at}
	part, start := Part{Index: i, Own: true}, at
	last := -1
	if i < len(m.Items) && m.Items[i].Kind.Pads() {
		part = Part{Item: m.Items[i], Index: i}
	} else if last = m.lastPadding(m.Spans); last >= 0 {
		part, start = *m.Spans[last].Part, m.Spans[last].At
	}
	next := i + slices.IndexFunc(append(slices.Clip(m.Items[i:]), Item{Code: "end"}), func(it Item) bool { return it.MostBytes() > 0 && !it.Kind.Pads() })
	follows := func(at int) bool {
		if next == len(m.Items) {
			return at == len(m.Code)
		}
		end, _ := m.read(&Part{Item: m.Items[next]}, at)
		return end >= 0
	}
	role, end := roleOfPadding(part.Item), start
	for end >= 0 && end < len(m.Code) && !follows(end) {
		if role == Padding {
			end = m.afterPadding(end, len(m.Code))
		} else if end++; m.Code[end-1] != m.Code[start] {
			end = -1
		}
	}
	alone := !slices.ContainsFunc(m.Items[min(part.Index+1, next):next], func(it Item) bool { return it.Kind.Pads() })
	switch asked := start + part.PaddingAt(m.Address+uint64(start)); {
	case !part.Own && end >= 0 && follows(end) && (alone || end < asked): // it has the wrong length
	case !part.Own && last < 0: // or the wrong bytes
		end = min(asked, len(m.Code))
	default: // or the assembler's own padding has
		part, role, start, last = Part{Index: i, Own: true}, Padding, at, -1
		for end = at + 1; end <= len(m.Code) && !follows(end); end++ {
		}
		if first := model.Decode(m.Code[at:], m.Mode); end > min(len(m.Code), at+JCCWindow) || first.Family() == model.Outside && m.Code[at] != 0 {
			return
		}
	}
	if last >= 0 {
		m.Spans = m.Spans[:last]
	}
	m.push(start, end, role, part)
}
