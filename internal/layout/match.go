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
	dead      map[[3]int]bool
	decoded   int // instructions of padding, in this search
	tolerates flaw
	bounds    // in a rereading

	furthest      *Spot // the deepest dead end
	furthestSpans []Span
}

// spent ends a search. Only a wrong reply to hundreds of NOP items comes near that, where any NOP could be any of them.
func (m *matcher) spent() bool { return m.decoded > 1<<21+16*len(m.Code) }

// A flaw is what a search lets pass, so that the rules can name it.
type flaw uint8

const (
	noFlaw      flaw = iota
	wrongLength      // of padding that was asked for; or a locked group is split, or lies in two bundles
	wrongBytes       // of padding that was asked for
)

// match divides the code into spans. If no reading of it is right, Lost is set, and the spans are those that show best why.
func (image *Image) match() {
	m := matcher{Image: image}
	if m.RuledOut != nil { // a rereading is right, or of no use
		if m.bounds = boundsOf(m.Items); !m.from(0, 0, -1) {
			m.Lost = new(Spot)
		}
	} else {
		m.withLeastFlaw()
	}
	if clear(image.Labels); image.Labels == nil {
		image.Labels = map[int]int{}
	}
	for i, span := range m.Spans {
		if span.Part.Place = i; span.Part.Kind == LabelItem {
			image.Labels[span.Part.N] = i
		}
	}
}

func (m *matcher) withLeastFlaw() {
	for ; m.tolerates <= wrongBytes; m.tolerates++ {
		if m.from(0, 0, -1) {
			return
		}
		m.Lost, m.dead, m.decoded = m.furthest, nil, 0
	}
	m.giveUp()
}

func (m *matcher) push(at, end int, role Role, part Part) {
	m.parts = append(m.parts, part) // if that moves them, earlier spans keep the old ones
	m.Spans = append(m.Spans, Span{At: at, End: end, Role: role, Part: &m.parts[len(m.parts)-1]})
}

// from matches the items from i on with the code from an offset to its end. The open locked group starts at group, or that is -1.
func (m *matcher) from(i, at, group int) bool {
	if m.spent() || m.dead[[3]int{i, at, group}] {
		return false
	}
	depth, tried, locked := len(m.Spans), -1, group >= 0
	for start := at; start >= 0 && start-at <= mostOwn && !m.spent(); start = m.afterOwn(i, start, locked) {
		m.Spans = m.Spans[:depth]
		if start > at && !m.pushOwn(i, at, start, locked) {
			continue
		}
		if i == len(m.Items) {
			if start == len(m.Code) {
				return true
			}
			continue
		}
		// An alignment that ends where it did before would read the same NOPs again, and take quadratic time.
		if it := &m.Items[i]; it.role() == Padding {
			if m.rightEnd(it, start) == tried {
				continue
			}
			tried = m.rightEnd(it, start)
		}
		if m.take(i, start, group) {
			return true
		}
	}
	m.Spans = m.Spans[:depth]
	m.noteDeadEnd(i, at, group)
	return false
}

// pushOwn takes some bytes before item i for the assembler's own padding, unless it is more likely that padding which was asked for is too long.
func (m *matcher) pushOwn(i, at, end int, locked bool) bool {
	free := !m.explains(i, at, end)
	if free && !m.Lenient && m.besidePadding(i) {
		return false
	}
	m.push(at, end, Padding, Part{Item: Item{Kind: OpItem}, Index: i, Own: true, Free: free, Locked: locked})
	return true
}

func (m *matcher) noteDeadEnd(i, at, group int) {
	if m.dead == nil {
		m.dead = map[[3]int]bool{}
	}
	m.dead[[3]int{i, at, group}] = true
	// If own padding of any length was tried, so was all that starts early within it. To try that again would take cubic time.
	if !m.spent() && (m.Lenient || !m.besidePadding(i)) {
		for start := at; start >= 0 && start-at <= mostOwn/2; start = m.afterOwn(i, start, group >= 0) {
			m.dead[[3]int{i, start, group}] = true
		}
	}
	// Own padding that jumps is, on the way to a dead end, more likely a jmp item.
	jumps := func(span Span) bool { return span.Part.Own && m.jumpsAt(span.At) }
	if m.tolerates == noFlaw && m.RuledOut == nil && (m.furthest == nil || i > m.furthest.Index) && !slices.ContainsFunc(m.Spans, jumps) {
		m.furthest, m.furthestSpans = &Spot{i, at}, slices.Clone(m.Spans)
	}
}

// take matches item i at an offset, and all that follow it.
func (m *matcher) take(i, at, group int) bool {
	if m.RuledOut != nil && m.rulesOut(i, at) {
		return false
	}
	part, depth := Part{Item: m.Items[i], Index: i, Locked: group >= 0}, len(m.Spans)
	switch part.Kind {
	case LockItem:
		group = at
	case UnlockItem: // the group's first items may look like the padding that kept it in one bundle
		if m.tolerates == noFlaw && m.Bundle != 0 && Crosses(m.Address+uint64(group), at-group, m.Bundle) {
			return false
		}
		group = -1
	}
	endsAt := func(end int) bool {
		m.Spans = m.Spans[:depth]
		m.push(at, end, part.role(), part)
		return m.from(i+1, end, group)
	}
	if end := m.read(&part, at); end >= 0 && endsAt(end) {
		return true
	}
	return slices.ContainsFunc(m.wrongEnds(&m.Items[i], at), endsAt)
}

// wrongEnds lists where padding may end that has the flaw which the search tolerates.
func (m *matcher) wrongEnds(it *Item, at int) (ends []int) {
	switch {
	case m.tolerates == noFlaw || !it.Kind.Pads() || m.spent():
		return nil
	case m.tolerates == wrongBytes:
		if end := m.rightEnd(it, at); it.role() != Data && end <= len(m.Code) {
			return []int{end}
		}
		return nil
	}
	// It may end where the NOPs or the fill do, or before any jump among them.
	for end := at; end >= 0; {
		next := m.afterPiece(it, end, len(m.Code))
		if next < 0 || m.jumpsAt(end) {
			ends = append(ends, end)
		}
		end = next
	}
	return ends
}

// jumpsAt reports whether the opcode of a short or near JMP stands at an offset.
func (m *matcher) jumpsAt(at int) bool {
	return at < len(m.Code) && (m.Code[at] == 0xeb || m.Code[at] == 0xe9)
}

// afterOwn is afterPadding, where the assembler's own padding may stand before item i.
// That is next to bytes, or before a locked group, and must leave room for the items.
func (m *matcher) afterOwn(i, at int, locked bool) int {
	switch {
	case i < len(m.Items) && m.Items[i].MostBytes() == 0 && m.Items[i].Kind != LockItem,
		m.tolerates != wrongLength && locked, m.tolerates != noFlaw && m.jumpsAt(at),
		m.leastFrom != nil && at+m.leastFrom[i] >= len(m.Code):
		return -1
	}
	return m.afterPadding(at, len(m.Code))
}

// explains reports whether padding from at to end may be there to keep the items from i on off a boundary, as for the JCC erratum or a bundle.
func (m *matcher) explains(i, at, end int) bool {
	const leastBoundary, slack = 16, 5 // an assembler may leave room for prefixes
	room, instructions := slack, 0
	locked := false
	for _, it := range m.Items[i:] {
		if locked = it.Kind == LockItem || locked && it.Kind != UnlockItem; !locked && (it.Kind.BlendsIn() || instructions >= 2) {
			break
		}
		room += it.MostBytes()
		instructions += min(it.MostBytes(), 1)
	}
	return instructions > 0 && (m.Address+uint64(end))%leastBoundary == 0 && end-at <= room
}

// besidePadding reports whether padding that was asked for is item i, or the last span with bytes, or an empty one after that.
func (m *matcher) besidePadding(i int) bool {
	if i < len(m.Items) && m.Items[i].Kind.BlendsIn() {
		return true
	}
	for _, span := range slices.Backward(m.Spans) {
		if span.Part.Kind.Pads() || span.End > span.At {
			return span.Part.Kind.BlendsIn()
		}
	}
	return false
}

// giveUp ends the spans at the deepest dead end. If padding is the likely cause, it adds that as it is, for the rules to say what is wrong.
func (m *matcher) giveUp() {
	i, at := m.Lost.Index, m.Lost.At
	if m.Spans = m.furthestSpans; i == len(m.Items) || at == len(m.Code) {
		return
	}
	if it := m.Items[i]; it.Kind.Pads() {
		m.push(at, min(m.rightEnd(&it, at), len(m.Code)), it.role(), Part{Item: it, Index: i})
	} else if first := model.Decode(m.Code[at:], m.Mode); first.Family() != model.Outside || m.Code[at] == 0 {
		for end := at + 1; end <= min(len(m.Code), at+JCCWindow); end++ {
			if m.read(&Part{Item: it}, end) >= 0 {
				m.push(at, end, Padding, Part{Item: Item{Kind: OpItem}, Index: i, Own: true})
				return
			}
		}
	}
}
