package run

import (
	"context"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// This file decides which failing requests are one finding.
//
// A crash or an error is known by the target's own words, and a wrong padding by what the rule
// says of it. A layout has too much in it for that. Its cause is what the rule says and the kinds
// of item that are left once it is shrunk. Thousands may fail, so we shrink the simplest, give its
// cause to each other one that fails in the same place and has those kinds, and repeat with the rest.

// A cause is what the trials of one finding share.
type cause struct {
	rule, what string
	mode       oracle.Mode
}

// causeOf is the cause of a trial, unless that is a layout which has yet to be shrunk.
func causeOf(t *trial, v *rules.Violation) cause {
	key := cause{v.Rule.Name, v.Cause, t.Mode}
	if words := ownWords(t, v); words != "" {
		key.what = words
	}
	return key
}

// ownWords returns the part of a crash's or an error's text that is the same each time, or "".
func ownWords(t *trial, v *rules.Violation) string {
	if v.Rule != rules.TargetCrash && v.Rule != rules.TargetError || t.reply.Exit == layout.FailsAlways {
		return ""
	}
	how, said := proc.Cause(t.reply.Text)
	return strings.TrimSpace(how + " " + said)
}

// hasCauseInItems reports whether a trial fails, and must be shrunk to show why.
func (t *trial) hasCauseInItems() bool {
	return t.Op == layout.Layout && t.violation != nil && t.reply.Exit == layout.NoFailure && ownWords(t, t.violation) == ""
}

// The rules that need care when they are broken by a layout.
var (
	// misplacing rules say that an item is lost, or has the wrong length or target. That can make other items look wrong too.
	misplacing = []*rules.Rule{rules.ItemOrder, rules.BranchTarget, rules.ExactLength, rules.LeastLength}
	// bySort rules name the sort of jump or reference that is wrong.
	bySort = []*rules.Rule{rules.BranchTarget, rules.JumpTarget, rules.JCCErratum}
	// onPadding rules are about some padding, although they do not always say what is wrong with it.
	onPadding = []*rules.Rule{rules.JumpTarget, rules.JCCErratum, rules.PatchSite}
)

// symptomOf is what must stay the same while a failing trial shrinks. For a layout that leaves out
// the sort of item or jump that the rule blames, since shrinking is to show whether the sort matters.
func symptomOf(t *trial) cause {
	key := causeOf(t, t.violation)
	name := strings.TrimPrefix(key.what, "layout ")
	onlySaysWhere := layout.KindNamed(name) != nil || name == "end" || name == "layout"
	if t.hasCauseInItems() && (onlySaysWhere || slices.Contains(bySort, t.violation.Rule)) {
		key.what = ""
	}
	return key
}

// kindsOf lists the kinds that are part of the cause of a shrunk layout. Where the rule
// says what is wrong with some padding, it does not matter which item made the assembler pad.
func kindsOf(shrunk *trial) []*layout.Kind {
	kinds, rule := gen.EssentialKinds(shrunk.Items), shrunk.violation.Rule
	if rule == rules.CPUSupport { // The CPU lacks the instruction wherever it stands.
		return nil
	}
	if symptomOf(shrunk).what == "" && !slices.Contains(onPadding, rule) {
		return kinds
	}
	return slices.DeleteFunc(kinds, func(kind *layout.Kind) bool {
		return kind.Branches() || kind == layout.BundlesItem || kind == layout.JCCItem || kind == layout.LockItem
	})
}

// causeInItems is the cause of a shrunk layout.
func causeInItems(shrunk *trial) cause {
	if shrunk.reply.Link != nil { // The rules on links name the sequence at fault themselves.
		return symptomOf(shrunk)
	}
	key, kinds := symptomOf(shrunk), kindsOf(shrunk)
	if len(kinds) == 0 && shrunk.violation.Rule != rules.JumpTarget {
		return causeOf(shrunk, shrunk.violation)
	}
	for _, kind := range kinds {
		key.what = strings.TrimSpace(key.what + " " + kind.Name)
	}
	return key
}

// A place is how and where a layout fails, as far as shows before it is shrunk.
type place struct {
	cause  cause
	blamed *layout.Kind // or nil
}

func placeOf(t *trial) place {
	p := place{cause: causeOf(t, t.violation)}
	if i := t.violation.Item - 1; i >= 0 {
		c := t.Case()
		if items := c.InCodeOrder(); i < len(items) {
			p.blamed = items[i].Kind
		}
	}
	return p
}

// An explanation is a cause of failing layouts, with its witness.
type explanation struct {
	cause
	kinds []*layout.Kind // that are part of the cause
	shrunk
}

// explanations has those that were found for the layouts of each place.
type explanations map[place][]*explanation

// find returns the first explanation of a place whose kinds a layout has, or nil.
func (all explanations) find(p place, items []layout.Item) *explanation {
	for _, e := range all[p] {
		if !slices.ContainsFunc(e.kinds, func(kind *layout.Kind) bool { return !gen.HasKind(items, kind) }) {
			return e
		}
	}
	return nil
}

// of returns the explanation that has a cause, or nil.
func (all explanations) of(key cause) *explanation {
	for _, list := range all {
		if i := slices.IndexFunc(list, func(e *explanation) bool { return e.cause == key }); i >= 0 {
			return list[i]
		}
	}
	return nil
}

// mostCauses bounds how many layouts of one place are shrunk. Any more get the first cause of their place.
const mostCauses = 3

// explain gives each failing layout of a batch its explanation.
func (c *Checker) explain(ctx context.Context, trials []trial) error {
	open := simplestFirst(trials)
	for round := 0; len(open) > 0; round++ {
		// The first round takes one layout for each symptom. The later ones take one for each place, and mostly find the same causes.
		var searches []*search
		taken := map[place]bool{}
		open = slices.DeleteFunc(open, func(t *trial) bool {
			p := placeOf(t)
			t.explanation = c.explanationAt(p, t)
			if round == 0 {
				p = place{cause: symptomOf(t)}
			}
			if t.explanation == nil && !taken[p] {
				taken[p] = true
				searches = append(searches, c.newSearch(t))
			}
			return t.explanation != nil
		})
		isKnown := func(best *trial) bool { return c.explanations.of(causeInItems(best)) != nil }
		if err := c.shrinkAll(ctx, searches, isKnown); err != nil {
			return err
		}
		for _, s := range searches {
			e, err := c.explanationFrom(ctx, s)
			if err != nil {
				return err
			}
			s.start.explanation = e
			c.explanations[placeOf(s.start)] = append(c.explanations[placeOf(s.start)], e)
		}
	}
	return nil
}

// explanationAt returns the explanation of a layout, or nil if it has to be shrunk.
func (c *Checker) explanationAt(p place, t *trial) *explanation {
	if t.explanation != nil {
		return t.explanation
	}
	if e := c.explanations.find(p, t.Items); e != nil {
		return e
	}
	if known := len(c.explanations[p]); known >= mostCauses && t.reply.Witness == nil || known > 0 && t.reply.Link != nil {
		return c.explanations[p][0]
	}
	return nil
}

// explanationFrom makes an explanation of a finished search, unless its cause has one.
func (c *Checker) explanationFrom(ctx context.Context, s *search) (*explanation, error) {
	key := causeInItems(&s.best.trial)
	if known := c.explanations.of(key); known != nil {
		return known, nil
	}
	witness, err := c.confirm(ctx, s)
	if witness.needsHistory || witness.unshrunk && ctx.Err() != nil { // its items then tell nothing
		return &explanation{symptomOf(&witness.trial), nil, witness}, err
	}
	return &explanation{key, kindsOf(&s.best.trial), witness}, err
}

// simplestFirst lists the trials whose cause lies in their items.
func simplestFirst(trials []trial) (failing []*trial) {
	ranks := map[*trial]string{}
	for i := range trials {
		if t := &trials[i]; t.hasCauseInItems() {
			ranks[t] = gen.Rank(t.Request)
			failing = append(failing, t)
		}
	}
	slices.SortStableFunc(failing, func(a, b *trial) int { return strings.Compare(ranks[a], ranks[b]) })
	return failing
}
