package layout

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// This file proposes the steps that the matcher may take from a position, the likeliest first.

// A step reads the next item in one of its forms. The bytes between the position and start are the assembler's own padding.
type step struct {
	Form
	start int
	cost  cost // if it breaks a rule. A step with no cost is taken only if it breaks none, and any other only if it does.
}

// A cost says how unlikely a mistake is. That of a reading is the sum for its mistakes. Any one mistake costs less than any two.
type cost int

const (
	noCost       cost = 0
	wrongContent cost = 100 // an item is where it should be, and breaks a rule
	wrongExtent  cost = 101 // a padding has the wrong length, or the assembler's own padding has wrong bytes

	// mostExcess caps what proposeWrongLengths adds to wrongExtent, so that the sum stays below the cost of two mistakes.
	mostExcess cost = 98
)

// A round is one sort of steps. Most replies need only the first, so each round is proposed once the one before has failed.
type round uint8

const (
	rightSteps   round = iota // the item breaks no rule
	brokenSteps               // it is there, and breaks a rule
	jumpedSteps               // it breaks no rule, after own padding that starts with a jump. That jump is more often a jmp item.
	shiftedSteps              // a mistake in a padding has moved it
	rounds
)

// mostOwn bounds the padding of its own that an assembler may put in one place.
const mostOwn = 4096

// propose puts the next few steps from a visit on the stack.
func (m *matcher) propose(v *visit) {
	// A broken step that repeats a rule is free, so it may add nothing to a cost that is already there.
	leastWithBroken := max(v.cost, wrongContent)
	switch {
	case v.next == rightSteps && (v.ownEnd == none || !m.jumpsAt(v.at)):
		m.proposeWithMoreOwn(v, noCost)
	case v.next == jumpedSteps && m.jumpsAt(v.at):
		v.ownEnd = max(v.ownEnd, v.at) // The step without own padding has been tried.
		m.proposeWithMoreOwn(v, noCost)
	case v.next == brokenSteps && m.couldBeBest(leastWithBroken):
		m.proposeWithMoreOwn(v, wrongContent)
	case v.next == shiftedSteps && m.couldBeBest(v.cost+wrongExtent):
		if it := m.item(v.item); it.Kind.Pads() {
			m.proposeWrongLengths(v, it)
		} else {
			m.proposeAfterSpoiledOwn(v)
		}
		v.endRound()
	default:
		v.endRound()
	}
}

func (m *matcher) jumpsAt(at int) bool { return m.Has(at, "\xeb") || m.Has(at, "\xe9") }

func (v *visit) endRound() {
	v.next++
	v.ownEnd = none
}

// proposeWithMoreOwn proposes the item with no own padding before it. Each later call takes one more NOP for
// own padding, and the call that finds none ends the round.
func (m *matcher) proposeWithMoreOwn(v *visit, c cost) {
	if v.ownEnd == none {
		v.ownEnd = v.at
	} else {
		v.ownEnd = m.afterOwn(v, v.ownEnd)
	}
	if v.ownEnd == none || !m.spend(v.cost+c, 1) {
		v.endRound()
		return
	}
	m.proposeForms(v, v.ownEnd, c)
}

// afterOwn returns where own padding ends if it takes one more instruction from an offset, or none if it cannot.
func (m *matcher) afterOwn(v *visit, at int) int {
	isFirst := at == v.at
	if !m.hasPlaceForOwn(v.item) || (isFirst && m.endsInOwnAndSection()) {
		return none
	}
	end := m.afterPadding(at)
	if end < 0 || end-v.at > mostOwn {
		return none
	}
	return end
}

// endsInOwnAndSection reports whether the reading ends in own padding and then the start of a section, with no traps or zeros between.
// More own padding would only divide one run of NOPs in another way, and a long run has millions of those.
func (m *matcher) endsInOwnAndSection() bool {
	for i := len(m.Spans) - 1; i > 0; i-- {
		span := &m.Spans[i]
		if span.Part.Kind.Forms == nil {
			continue
		}
		isFilled := span.End > span.At && trapsOrZeros(span.Part.Item, m.Code[span.At])
		return span.Part.Kind == SectionItem && m.Spans[i-1].Part.Own && !isFilled
	}
	return false
}

// proposeForms proposes each form that the item has at start, if the policy allows own padding up to there.
func (m *matcher) proposeForms(v *visit, start int, c cost) {
	if !m.mayPad(v.item, v.at, start) {
		return
	}
	m.forms = m.forms[:0]
	if it := m.item(v.item); it.Kind.Forms != nil {
		it.Kind.Forms(&m.Reader, it, start)
	} else {
		m.Offer(Form{End: start})
	}
	for _, form := range slices.Backward(m.forms) { // The first must be on top.
		m.steps = append(m.steps, step{form, start, c})
	}
}

// proposeAfterSpoiledOwn looks for the item a little further on, if the bytes here look like
// an attempt at own padding: they are zeros, a trap, a hint or a relative of a NOP.
func (m *matcher) proposeAfterSpoiledOwn(v *visit) {
	if v.at == len(m.Code) || !m.hasPlaceForOwn(v.item) {
		return
	}
	inst := m.decode(v.at)
	isNopRelative := inst.Family() == model.OneByteNop || inst.Family() == model.LongNop || inst.SelfAssigns()
	if m.Code[v.at] != 0 && !isNopRelative && inst.Class != oracle.Hint && inst.Class != oracle.Trap {
		return
	}
	for start := min(v.at+JCCWindow, len(m.Code)); start > v.at && m.spend(wrongExtent, 1); start-- {
		m.proposeForms(v, start, wrongExtent)
	}
}

// proposeWrongLengths lets a padding end after each of the NOPs or fill bytes that are there. The longest is tried first.
//
// A length costs more the further it is from any that the item could have. That decides which of
// two paddings in a row is blamed for an extra byte: align:2 may have one, and align:1 never does.
func (m *matcher) proposeWrongLengths(v *visit, it *Item) {
	least, _, most := it.Sizes(m.Mode)
	right := it.PaddingAt(m.Address + uint64(v.at))
	for end := v.at; end >= 0 && m.spend(wrongExtent, 1); end = m.afterFill(it, end) {
		length := end - v.at
		c := wrongExtent + min(mostExcess, cost(max(0, least-length, length-most)))
		if length != right && m.couldBeBest(v.cost+c) {
			m.steps = append(m.steps, step{Form{End: end}, v.at, c})
		}
	}
}
