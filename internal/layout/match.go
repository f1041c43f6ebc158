package layout

// This file finds the items of a case in the code that an assembler gave for it.
//
// The problem is that the code does not say where its items are. An item may have several forms,
// and the assembler may add padding of its own, which can look just like an item: 90 may be op:90
// or a NOP, and EB 00 may be a jmp or a jump over no padding. So the same code has many readings,
// and the assembler is right if any one of them is.
//
// The matcher is a depth-first search over (item, offset). A step reads one item, after any of
// the assembler's own padding. The matcher only proposes steps. Whether a step breaks a rule is
// the judge's to say, through the function breaks.
//
// The search ends at the first reading of all the code in which no step breaks a rule. If there
// is none, the reply is wrong, and the task is to say why. So a reading may also take broken steps,
// each at a cost. The best reading is the one that gets through the most items, and among those the
// cheapest. The judge then reports its first broken step or, if it has none, the item at which it stops.

// A position is how far a reading has come. Two readings at one position have the same future, so only one is followed.
type position struct {
	item, at int

	// open is a hash of the places of the earlier items that a later check depends on: labels
	// with references still to come, references whose labels are still to come, and an open locked group.
	open uint64
}

// A cost says how unlikely a mistake is. That of a reading is the sum for its broken steps. Any one mistake costs less than any two.
type cost int

const (
	noCost       cost = 0
	wrongContent cost = 100 // an item is where it should be, and breaks a rule
	wrongExtent  cost = 101 // a padding has the wrong length, or the assembler's own padding has wrong bytes
	mostExcess   cost = 98  // for the bytes by which a length is one that its item has at no address
)

// mostOwn bounds the padding of its own that an assembler may put in one place.
const mostOwn = 4096

type matcher struct {
	Reader // the spans of its image are the reading that is being followed
	breaks func(*Span) bool

	tried   map[position]cost // the least cost at which each position has led to no right reading
	closing []uint64          // for each item, the part of position.open that ends with it

	// Each step uses up effort, so that no reply can make the search run long. Readings with a
	// broken step have their own supply, so they cannot keep a right reading from being found.
	effortForRight, effortForBroken int

	best     []Part // the best reading so far
	bestEnd  position
	bestCost cost
	shared   int // how many spans the best reading and the current one have in common
}

// match divides the code of an image into spans. If the best reading stops before the end, it sets Lost.
func (m *matcher) match(image *Image, breaks func(*Span) bool) {
	size := len(image.Items) + len(image.Code)
	*m = matcher{
		Reader: Reader{image, m.forms[:0]}, breaks: breaks, best: m.best[:0], bestEnd: position{item: -1},
		closing:        append(m.closing[:0], make([]uint64, len(image.Items)+1)...),
		effortForRight: 1<<17 + 16*size, effortForBroken: 1<<12 + 4*size,
	}
	if m.search(position{}, noCost) {
		return
	}
	m.cutTo(0)
	for i := range m.best {
		m.push(&m.best[i])
	}
	if m.bestEnd.item <= len(m.Items) {
		m.Lost = &Spot{m.bestEnd.item, m.bestEnd.at}
	}
}

// search follows a reading on from a position. It reports whether it has found a right one, which it leaves in the spans.
func (m *matcher) search(p position, c cost) bool {
	if least, ok := m.tried[p]; ok && least <= c {
		return false
	}
	finished := p.item > len(m.Items)
	if finished && c == noCost || !finished && m.tryRightSteps(p, c) {
		return true
	}
	m.keepIfBest(p, c)
	if !finished {
		m.tryBrokenSteps(p, c)
	}
	if m.tried == nil {
		m.tried = map[position]cost{}
	}
	m.tried[p] = c
	return false
}

// tryRightSteps searches on with each step that breaks no rule. It tries the least own padding first.
func (m *matcher) tryRightSteps(p position, c cost) bool {
	for start := p.at; start >= 0 && m.spend(c, 1); start = m.afterOwn(p, start) {
		if m.mayPad(p.item, p.at, start) && m.tryForms(p, start, c, false) {
			return true
		}
	}
	return false
}

// tryBrokenSteps searches on with each mistake that the assembler may have made at a position.
func (m *matcher) tryBrokenSteps(p position, c cost) {
	for start := p.at; start >= 0 && m.isWorthTrying(c+wrongContent); start = m.afterOwn(p, start) {
		if m.mayPad(p.item, p.at, start) {
			m.tryForms(p, start, c+wrongContent, true)
		}
	}
	if it := m.item(p.item); it.Kind.Pads() {
		m.tryWrongLengths(p, it, c)
	} else if m.mayBeSpoiledPadding(p) {
		for start := p.at + 1; start <= min(p.at+JCCWindow, len(m.Code)) && m.isWorthTrying(c+wrongExtent); start++ {
			if m.mayPad(p.item, p.at, start) {
				m.tryForms(p, start, c+wrongExtent, true)
			}
		}
	}
}

// tryWrongLengths lets a padding end after each of the NOPs or fill bytes that are there, the last first.
// A length that the item has at no address is the less likely the further off it is. So of two paddings in a row, the right one is blamed.
func (m *matcher) tryWrongLengths(p position, it *Item, c cost) {
	var ends []int
	for end := p.at; end >= 0 && m.isWorthTrying(c+wrongExtent); end = m.afterFill(it, end) {
		ends = append(ends, end)
	}
	least, _, most := it.Sizes(m.Mode)
	for i := len(ends) - 1; i >= 0; i-- {
		length := ends[i] - p.at
		total := c + wrongExtent + min(mostExcess, cost(max(0, least-length, length-most)))
		if length != it.PaddingAt(m.Address+uint64(p.at)) && m.isWorthTrying(total) {
			m.step(p, p.at, Form{End: ends[i]}, total, true)
		}
	}
}

// tryForms takes a step with each form that the next item has at start. The bytes from the position to start are own padding.
func (m *matcher) tryForms(p position, start int, c cost, broken bool) bool {
	first := len(m.forms)
	if it := m.item(p.item); it.Kind.Forms != nil {
		it.Kind.Forms(&m.Reader, it, start)
	} else {
		m.Offer(Form{End: start})
	}
	for i, last := first, len(m.forms); i < last; i++ {
		if m.step(p, start, m.forms[i], c, broken) {
			return true
		}
	}
	m.forms = m.forms[:first]
	return false
}

// step adds the spans of one step. It searches on if the step is broken, or not, as the caller wants.
func (m *matcher) step(p position, start int, form Form, c cost, wantBroken bool) bool {
	const bytesPerEffort = 64 // The rules read each byte of a step.
	if !m.spend(c, (form.End-p.at)/bytesPerEffort) {
		return false
	}
	depth, broken := len(m.Spans), false
	if start > p.at {
		broken = m.breaks(m.push(&Part{Item: &ownPadding, Index: p.item, Own: true, At: p.at, Form: Form{End: start}}))
	}
	span := m.push(&Part{Item: m.item(p.item), Index: p.item, At: start, Form: form})
	broken = broken || m.breaks(span)
	if broken == wantBroken && m.searchPast(p, span, c) {
		return true
	}
	m.cutTo(depth)
	m.shared = min(m.shared, depth)
	return false
}

// searchPast goes on from the end of an item's span. The place of the item stays in position.open for as long as it matters.
func (m *matcher) searchPast(p position, span *Span, c cost) bool {
	until, place := p.item, uint64(0)
	if last := m.entries[p.item].mattersUntil; last != none {
		until, place = int(last), hashOf(p.item, span.At, span.End)
	}
	m.closing[until] += place
	found := m.search(position{p.item + 1, span.End, p.open + place - m.closing[p.item]}, c)
	m.closing[until] -= place
	return found
}

func hashOf(numbers ...int) (hash uint64) {
	const oddConstant = 0x9e3779b97f4a7c15
	for _, n := range numbers {
		hash = (hash + uint64(n) + 1) * oddConstant
		hash ^= hash >> 29
	}
	return hash
}

// keepIfBest saves the current reading if it has come further than the best so far, or as far at less cost.
func (m *matcher) keepIfBest(p position, c cost) {
	if p.item < m.bestEnd.item || p.item == m.bestEnd.item && c >= m.bestCost {
		return
	}
	m.best = append(m.best[:m.shared], m.parts[m.shared:]...)
	m.shared, m.bestEnd, m.bestCost = len(m.parts), p, c
}

// isWorthTrying reports whether a reading with this cost could still become the best, and there is effort left for it.
func (m *matcher) isWorthTrying(c cost) bool {
	bestIsFinished := m.bestEnd.item > len(m.Items)
	return (!bestIsFinished || c < m.bestCost) && m.spend(c, 1)
}

// spend takes effort from the supply for readings with this cost, and reports whether there was enough.
func (m *matcher) spend(c cost, effort int) bool {
	supply := &m.effortForRight
	if c != noCost {
		supply = &m.effortForBroken
	}
	*supply -= effort
	return *supply >= 0
}

// afterOwn returns where the assembler's own padding ends if it takes one more instruction from start, or -1 if it cannot.
func (m *matcher) afterOwn(p position, start int) int {
	if !m.hasPlaceForOwn(p.item) {
		return -1
	}
	if end := m.afterPadding(start); end-p.at <= mostOwn {
		return end
	}
	return -1
}
