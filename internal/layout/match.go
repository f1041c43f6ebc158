package layout

import "slices"

// This file finds the items of a case in the code that an assembler gave for it.
//
// The problem is that the code does not say where its items are. An item may have several forms,
// and the assembler may add padding of its own, which can look just like an item: 90 may be op:90
// or a NOP, and EB 00 may be a jmp or a jump over no padding. So the same code has many readings,
// and the assembler is right if any one of them is.
//
// The matcher is a depth-first search over (item, offset). A step reads one item, after any of the
// assembler's own padding. The matcher only proposes steps, in steps.go. Whether a step breaks a
// rule is for the judge to say, through a Referee.
//
// The search ends at the first reading of all the code in which no step breaks a rule. If there
// is none, the reply is wrong, and the task is to say why. So a reading may also take broken steps,
// each at a cost. The best reading is the one that gets through the most items, and among those the
// cheapest. The judge then reports its first broken step or, if it has none, the item at which it stops.

// A Referee names the first rule that the newest span of a reading breaks, or a reference that is due at it. For none it returns "".
type Referee func(*Span) string

// A position is how far a reading has come. We take two readings at one position to have the same future, and follow only the cheaper.
type position struct {
	item, at int

	open uint64 // see openPlaces
}

// A visit is a position on the reading that is being followed, with the steps from it that are still to be tried.
type visit struct {
	position
	cost     cost   // of the reading up to here
	lastRule string // the last that the reading broke

	spans     int   // how many the reading has up to here
	firstStep int   // the steps that wait here are matcher.steps[firstStep:]
	next      round // of the steps that are yet to be proposed
	ownEnd    int   // how far the own padding of the last proposal went, or none at the start of a round

	place place // of the item that led here
}

type matcher struct {
	Reader  // the spans of its image are the reading that is being followed
	referee Referee

	path   []visit
	steps  []step            // a stack, with those of the last visit on top
	tried  map[position]cost // the least cost at which each position has led to no right reading
	places openPlaces

	// Each step uses up effort, so that no reply can make the search run long. Readings with a
	// broken step have their own supply, so they cannot keep a right reading from being found.
	effortForRight, effortForBroken int

	best        []Part // the best reading so far
	bestEnd     position
	bestCost    cost
	commonSpans int // how many spans the best reading and the current one have in common
}

// match divides the code of an image into spans. If the best reading stops before the end, it sets Lost.
func (m *matcher) match(image *Image, referee Referee) {
	size := len(image.Items) + len(image.Code)
	*m = matcher{
		Reader: Reader{Image: image, forms: m.forms}, referee: referee,
		path: append(slices.Grow(m.path[:0], len(image.Items)+2), visit{ownEnd: none}), steps: m.steps[:0], places: zeroed(m.places, len(image.Items)+1),
		effortForRight: 1<<17 + 16*size, effortForBroken: 1<<12 + 4*size,
		best: m.best[:0], bestEnd: position{item: -1},
	}
	if m.findRightReading() {
		return
	}
	m.cutTo(0)
	for i := range m.best {
		m.push(&m.best[i])
	}
	// Only own padding and gaps give code many readings. Without any, the best reading shows a fault even if the search was cut short.
	m.Undecided = m.effortForRight < 0 && slices.ContainsFunc(m.best, func(part Part) bool { return part.Own || part.Kind == SectionItem })
	if !m.isFinished(m.bestEnd) {
		m.Lost = &Spot{m.bestEnd.item, m.bestEnd.at}
	}
}

// findRightReading searches until it has a right reading, which it leaves in the spans, or until nothing is left to try.
func (m *matcher) findRightReading() bool {
	for len(m.path) > 0 {
		v := &m.path[len(m.path)-1]
		m.cutTo(v.spans)
		m.commonSpans = min(m.commonSpans, v.spans)
		switch {
		case m.isFinished(v.position) && v.cost == noCost:
			return true
		case len(m.steps) > v.firstStep:
			top := len(m.steps) - 1
			s := m.steps[top]
			m.steps = m.steps[:top]
			m.take(v, &s)
		case v.next < rounds && !m.isFinished(v.position):
			m.propose(v)
		default:
			m.leave(v)
		}
	}
	return false
}

// isFinished reports whether a reading has got through everything. The end of the code counts as item number len(Items).
func (m *matcher) isFinished(p position) bool { return p.item > len(m.Items) }

// take tries a step. Each form is proposed twice: first as right, and then, once all right steps have
// failed, as broken. So the search goes on only if the referee finds the step to be what it was proposed as.
func (m *matcher) take(v *visit, s *step) {
	const bytesPerEffort = 64 // The rules read each byte of a step.
	if !m.spend(v.cost+s.cost, 1+(s.End-v.at)/bytesPerEffort) {
		return
	}
	span, brokenRule := m.addSpansOf(v, s)
	isRight, proposedAsRight := brokenRule == "", s.cost == noCost
	if isRight != proposedAsRight {
		return
	}

	next := visit{cost: v.cost, lastRule: v.lastRule, spans: len(m.Spans), firstStep: len(m.steps), ownEnd: none, place: m.placeOf(span)}
	// One fault of an assembler often spoils the content of many items, so that is paid for only once.
	isRepeat := s.cost == wrongContent && brokenRule == v.lastRule
	if !isRight && !isRepeat {
		next.cost += s.cost
		next.lastRule = brokenRule
	}
	next.position = position{item: v.item + 1, at: span.End, open: m.places.after(v.item, v.open, next.place)}
	if m.isPromising(&next) {
		m.places.add(next.place)
		m.path = append(m.path, next)
	}
}

// addSpansOf adds the span of a step's own padding, if it has any, and that of its item. It returns the latter, and the first rule that they break.
func (m *matcher) addSpansOf(v *visit, s *step) (span *Span, brokenRule string) {
	if s.start > v.at {
		brokenRule = m.referee(m.push(&Part{Item: &ownPadding, Index: v.item, Own: true, At: v.at, Form: Form{End: s.start}}))
	}
	span = m.push(&Part{Item: m.item(v.item), Index: v.item, At: s.start, Form: s.Form})
	if brokenRule == "" {
		brokenRule = m.referee(span)
	}
	return span, brokenRule
}

// isPromising reports whether a visit could still lead to a right reading, or to a better one than the best.
func (m *matcher) isPromising(v *visit) bool {
	least, wasTried := m.tried[v.position]
	return (!wasTried || v.cost < least) && m.couldBeBest(v.cost)
}

func (m *matcher) couldBeBest(c cost) bool { return !m.isFinished(m.bestEnd) || c < m.bestCost }

// leave ends the last visit, from which every step has been tried.
func (m *matcher) leave(v *visit) {
	if v.item > m.bestEnd.item || v.item == m.bestEnd.item && v.cost < m.bestCost {
		m.best = append(m.best[:m.commonSpans], m.parts[m.commonSpans:]...)
		m.commonSpans, m.bestEnd, m.bestCost = len(m.parts), v.position, v.cost
	}
	if m.tried == nil {
		m.tried = map[position]cost{}
	}
	m.tried[v.position] = v.cost
	m.places.remove(v.place)
	m.path = m.path[:len(m.path)-1]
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

// zeroed returns n zeros, in the memory of a slice if that is large enough.
func zeroed[T any](memory []T, n int) []T { return append(memory[:0], make([]T, n)...) }
