package run

import (
	"context"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// This file shrinks requests whose replies are wrong. One on which a process
// fails has been shrunk already, by the proc.Worker that found it.

// A shrunk trial is the simplest that was found to fail in some way.
type shrunk struct {
	trial
	unshrunk bool // a budget or the time ran out, so there may be a simpler one

	needsHistory bool             // it is right when asked alone
	after        []layout.Request // the least requests that must come before it, if they were found
}

// A search shrinks one failing trial. It moves to the simplest candidate that has the same symptom, until there is none.
//
// One misplaced item can make a layout look wrong under several rules. So a search also moves to a layout that misplaces
// an item, if that has the same kinds, or is a part of its own layout and stands at the same addresses. It asks the parts last.
type search struct {
	start *trial
	best  shrunk

	candidates []layout.Request // that have not been asked yet, the simplest first
	parts      bool             // the candidates are parts of the best
	portion    int              // how many of them to ask in the next round
	budget     int              // of items that may still be asked
}

// Bounds on one search. They count work and not time, so that the machine leaves no trace in a witness.
const (
	firstPortion = 64
	itemsInRound = 20_000
	itemBudget   = 1_000_000
	mostRounds   = 200
	hugeLayout   = 1024 // items. A longer layout is offered only the boldest cuts.
)

func (c *Checker) newSearch(t *trial) *search {
	s := &search{start: t, best: shrunk{trial: *t}, budget: itemBudget}
	switch w := t.reply.Witness; {
	case w != nil && (c.shrinks(t) || len(w.Earlier) > 0):
		s.best = shrunk{unshrunk: w.Unshrunk, needsHistory: len(w.Earlier) > 0, after: w.Earlier}
		s.best.trial = trial{Request: w.Request, reply: w.Reply, violation: t.violation}
	case c.shrinks(t) && t.reply.Status != layout.Hang: // to ask again would cost another timeout
		s.moveTo(t, c.target.Asks)
	}
	return s
}

// shrinks reports whether to look for a simpler request. A check has asked all the small paddings anyway.
func (c *Checker) shrinks(t *trial) bool { return c.target.Shrink || t.Op == layout.Layout }

func (s *search) moveTo(t *trial, asks func(layout.Request) bool) {
	s.best.trial = *t
	s.candidates = slices.DeleteFunc(gen.Simpler(t.Request), func(r layout.Request) bool { return !asks(r) })
	s.parts = false
	s.portion = firstPortion
	s.turnToParts(asks)
}

// turnToParts makes the parts of a layout the candidates, once there are no others.
func (s *search) turnToParts(asks func(layout.Request) bool) {
	if len(s.candidates) == 0 && !s.parts && s.mayBeMisread() {
		s.candidates = slices.DeleteFunc(gen.Parts(s.best.Request), func(r layout.Request) bool { return !asks(r) })
		s.parts = true
	}
}

// next takes the candidates for one round.
func (s *search) next() []layout.Request {
	n, items := 0, 0
	for n < min(s.portion, len(s.candidates)) && items < min(itemsInRound, s.budget) {
		items += 1 + len(s.candidates[n].Items)
		n++
	}
	portion := s.candidates[:n]
	s.candidates = s.candidates[n:]
	s.portion *= 4
	s.budget -= items
	return portion
}

// shrinkAll runs searches side by side, so that each round starts the target only once. A search also ends when its best trial is enough.
// If ctx ends, each keeps what it has.
func (c *Checker) shrinkAll(ctx context.Context, searches []*search, enough func(best *trial) bool) error {
	for range mostRounds {
		var requests []layout.Request
		counts := make([]int, len(searches))
		for i, s := range searches {
			portion := s.next()
			counts[i] = len(portion)
			requests = append(requests, portion...)
		}
		if len(requests) == 0 {
			break
		}
		trials, err := c.try(ctx, requests, false)
		if ctx.Err() != nil {
			for i, s := range searches {
				s.best.unshrunk = s.best.unshrunk || counts[i] > 0
			}
			break
		} else if err != nil {
			return err
		}
		for i, s := range searches {
			own := trials[:counts[i]]
			trials = trials[counts[i]:]
			switch alike := slices.IndexFunc(own, s.showsIn); {
			case counts[i] == 0:
			case alike < 0:
				s.turnToParts(c.target.Asks)
			case enough(&own[alike]):
				s.best.trial = own[alike]
				s.candidates = nil
			default:
				s.moveTo(&own[alike], c.target.Asks)
			}
		}
	}
	for _, s := range searches {
		s.best.unshrunk = s.best.unshrunk || len(s.candidates) > 0 || len(s.best.Items) > hugeLayout
	}
	return nil
}

// showsIn reports whether a candidate fails as the search needs it to.
func (s *search) showsIn(t trial) bool {
	switch {
	case t.violation == nil:
		return false
	case symptomOf(&t) == symptomOf(&s.best.trial):
		return true
	case !s.mayBeMisread() || !slices.Contains(misplacing, t.violation.Rule):
		return false
	}
	kinds := gen.EssentialKinds(t.Items)
	return s.parts || len(kinds) > 0 && slices.Equal(kinds, gen.EssentialKinds(s.best.Items))
}

// mayBeMisread reports whether the best trial is a layout with wrong code.
func (s *search) mayBeMisread() bool {
	return s.best.Op == layout.Layout && s.best.reply.Status == layout.Bytes && s.best.hasCauseInItems()
}

// confirm returns the witness of a finished search. If that is right when asked alone, shrinking has been
// misled by the target's state. The witness is then the request that first failed, after the least of those before it.
func (c *Checker) confirm(ctx context.Context, s *search) (shrunk, error) {
	if s.start.reply.Witness != nil || s.start.reply.Status == layout.Hang || ctx.Err() != nil {
		return s.best, nil //nolint:nilerr // a run that has ended keeps what it has
	}
	for _, witness := range []shrunk{s.best, {trial: *s.start, unshrunk: true}} {
		alone, err := c.try(ctx, []layout.Request{witness.Request}, false)
		if ctx.Err() != nil {
			return witness, nil //nolint:nilerr // as above
		} else if err != nil || alone[0].violation != nil || alone[0].reply.Status == layout.Unasked {
			if err == nil && s.showsIn(alone[0]) { // a linker puts it at another address when it is alone
				witness.trial = alone[0]
			}
			return witness, err
		}
	}
	witness := shrunk{trial: *s.start, needsHistory: true}
	judge := rules.Judge{Options: c.target.Rules}
	witness.after, witness.unshrunk = shrinkHistory(ctx, &c.target, s.start.earlier, witness.Request, func(reply layout.Reply) bool {
		return judge.Reply(witness.Request, reply) != nil
	})
	return witness, nil
}

// shrinkHistory returns the least of some earlier requests after which a request gets a wrong reply, or nil if all of them are not enough.
func shrinkHistory(ctx context.Context, target *Target, earlier []layout.Request, r layout.Request, isWrong func(layout.Reply) bool) (after []layout.Request, unshrunk bool) {
	failsAfter := func(earlier []layout.Request) bool {
		replies, err := target.Ask(ctx, append(slices.Clip(earlier), r))
		return err == nil && isWrong(replies[len(earlier)])
	}
	if !failsAfter(earlier) && ctx.Err() == nil {
		return nil, false
	}
	after, done := proc.ShrinkSequence(earlier, failsAfter)
	return after, !done || ctx.Err() != nil
}
