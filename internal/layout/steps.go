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
	mostExcess   cost = 98  // is added to that for a length which the item has at no address: see proposeWrongLengths
)

// A round is one sort of steps. Most replies need only the first, so each round is proposed once the one before has failed.
type round uint8

const (
	plainSteps   round = iota // the item is right here
	paddedSteps               // it comes after the assembler's own padding
	brokenSteps               // either of those, and it breaks a rule
	shiftedSteps              // a mistake in a padding has moved it
	rounds
)

// mostOwn bounds the padding of its own that an assembler may put in one place.
const mostOwn = 4096

// propose puts the next round of steps from a visit on the stack.
func (m *matcher) propose(v *visit) {
	switch it := m.item(v.item); {
	case v.next == plainSteps:
		m.proposeForms(v, v.at, noCost)
	case v.next == paddedSteps:
		m.proposeAfterOwn(v, noCost)
	case v.next == brokenSteps && m.couldBeBest(max(v.cost, wrongContent)):
		m.proposeForms(v, v.at, wrongContent)
		m.proposeAfterOwn(v, wrongContent)
	case v.next == shiftedSteps && m.couldBeBest(v.cost+wrongExtent):
		if it.Kind.Pads() {
			m.proposeWrongLengths(v, it)
		} else {
			m.proposeAfterSpoiledOwn(v)
		}
	}
	v.next++
	slices.Reverse(m.steps[v.firstStep:]) // The first must be on top.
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
	for _, form := range m.forms {
		m.steps = append(m.steps, step{form, start, c})
	}
}

// proposeAfterOwn takes one NOP for the assembler's own, then two, and so on.
func (m *matcher) proposeAfterOwn(v *visit, c cost) {
	if !m.hasPlaceForOwn(v.item) {
		return
	}
	for start := m.afterPadding(v.at); start >= 0 && start-v.at <= mostOwn && m.spend(v.cost+c, 1); start = m.afterPadding(start) {
		m.proposeForms(v, start, c)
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
	for start := v.at + 1; start <= min(v.at+JCCWindow, len(m.Code)) && m.spend(wrongExtent, 1); start++ {
		m.proposeForms(v, start, wrongExtent)
	}
}

// proposeWrongLengths lets a padding end after each of the NOPs or fill bytes that are there, the longest first.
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
	slices.Reverse(m.steps[v.firstStep:])
}
