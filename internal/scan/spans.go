package scan

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A section turns the items of one map into the spans of an image.
type section struct {
	*audit
	*codemap.Map
	image layout.Image
	run   paddingRun
	fill  codemap.Fill // the last run of traps
}

// A paddingRun is padding items that follow one another.
type paddingRun struct {
	at, end int
	entered codemap.Passage // whether execution comes to its first byte
	reached codemap.Passage // and to its end
	pure    bool            // it has only NOPs and fillers
}

// judgeSections gives the judge an image of each section. Plain instructions are left out, unless a rule may be about them.
func (a *audit) judgeSections(o *object.Object, maps []*codemap.Map) {
	strays := slices.ContainsFunc(maps, (*codemap.Map).HasStrays)
	sites := measureSites(o, maps)
	for _, m := range maps {
		a.file.Code += int64(len(m.Code))
		a.file.Examined += int64(m.Examined())
		a.facts.Instructions += int64(m.Count())
		s := &section{audit: a, Map: m, run: paddingRun{at: -1, end: -1}}
		s.image = layout.Image{Mode: m.Mode, Address: m.Address, Code: m.Code, Bundle: a.options.Bundle, Sites: sites[m]}
		items := m.Notable()
		if strays || a.options.Bundle != 0 || a.options.Rules.JCC {
			items = m.Items()
		}
		a.judge.Begin(&s.image, func(v *rules.Violation) { a.add(m, v) })
		var span layout.Span
		for item := range items {
			span = layout.Span{At: item.At, End: item.End, Role: layout.Instruction}
			if !m.IsProven(item.At) {
				span.Confidence = layout.Guessed
			}
			if !s.describe(item, &span) {
				continue
			}
			span.StartsFunction = a.options.Bundle != 0 && m.IsListed(item.At)
			if strays {
				span.Landing = m.LandingOf(item)
			}
			a.judge.Span(&span)
		}
		for _, gap := range m.Gaps() {
			a.judge.Span(&layout.Span{At: gap.Start, End: gap.End, Role: layout.Unknown, AfterEntryJump: m.FollowsEntryJump(gap.Start)})
		}
		a.judge.End()
		s.closeRun()
		s.listMarks()
	}
}

// describe gives a span its role, and counts the padding. It returns false for bytes that may be data.
func (s *section) describe(item *codemap.Item, span *layout.Span) bool {
	m := s.Map
	if mark, ok := markEndingWith(m, item); ok {
		s.image.Marks = append(s.image.Marks, mark)
		return true
	}
	if item.Inst.Class == oracle.Trap && item.At >= s.fill.End && m.BarsLoop(item) {
		span.Entry = layout.FallenInto
	}
	if !item.Kind.Pads() {
		span.Prefixed = item.Kind == codemap.Spoiled
		if item.Inst.Effect&oracle.CutsIP != 0 && m.HasWideJumpOverPadding(item.At) {
			span.Role = layout.Padding
		}
		return true
	}
	if item.Kind == codemap.Trap && item.At >= s.fill.End {
		s.fill = m.FillAt(item.At)
	}
	if item.At == s.fill.EnteredAt && span.Entry == layout.NotEntered {
		span.Entry = s.fill.Entry
		if s.fill.Guessed {
			doubtEntry(span)
		}
	}
	reached, continues := s.run.reached, item.At == s.run.end
	if !continues {
		reached = m.PassageInto(item)
	}
	if m.IsTarget(item.At) || item.Kind == codemap.Zeros && m.Entered(item) {
		reached = codemap.GoesOn
	}
	switch {
	case item.Kind == codemap.Trap && !continues && m.IsRealTrap(item, reached):
		return true
	case item.Kind == codemap.Zeros && reached != codemap.GoesOn && item.End < len(m.Code) && !m.Covers(item.End):
		// These may as well be the first bytes of the data that follows.
		s.file.Examined -= int64(item.End - item.At)
		s.facts.Instructions--
		return false
	case !continues || m.IsTarget(item.At):
		s.closeRun()
		s.run = paddingRun{at: item.At, entered: reached, pure: true}
	}
	s.facts.countForm(item)
	s.run.end, s.run.reached = item.End, reached
	span.Role, span.Unreached = layout.Padding, reached == codemap.Stops
	switch item.Kind {
	case codemap.Trap:
		span.Role = layout.TrapFill
	case codemap.Zeros:
		falls := m.FallsIntoZeros(item, reached)
		span.Role, span.Unreached = layout.Zeros, falls == codemap.Stops
		if falls == codemap.Perhaps {
			doubtEntry(span)
		}
		span.BeforeFunction, span.AfterEntryJump = m.PrecedesFunction(item), span.Unreached && m.FollowsEntryJump(item.At)
	default:
		return true
	}
	s.run.pure, s.run.reached = false, codemap.Stops
	return true
}

// doubtEntry marks fill that execution enters only by a guess. A doubt that the bytes are code at all comes first.
func doubtEntry(span *layout.Span) {
	if span.Confidence == layout.Proven {
		span.Confidence = layout.MayFollowFunction
	}
}

// closeRun counts a finished run, with the jump that an assembler puts before a long one.
func (s *section) closeRun() {
	a, m, r := s.audit, s.Map, s.run
	if r.at < 0 {
		return
	}
	if run := m.Code[r.at:r.end]; r.pure && len(run) > 1 && len(run) <= longestStyledRun { // every style writes a lone 90
		a.styled[a.styles.writers[m.Mode][string(run)]] += int64(len(run))
	}
	bounds, inside := m.Function(r.at)
	where := "runs, elsewhere"
	switch {
	case r.entered != codemap.GoesOn && (r.end == len(m.Code) || inside && r.end >= bounds.End || !inside && r.end == bounds.End || m.StartsFunction(r.end)):
		where = "between functions"
	case r.entered == codemap.Stops:
		where = "after a jump or return"
	case m.IsTarget(r.end):
		where = "runs, before a jump target"
	}
	const shortestJumpedOver = 12 // below this, no assembler pads with a jump
	if r.pure && r.entered == codemap.Stops && r.end-r.at >= shortestJumpedOver {
		if jump, ok := m.Holding(r.at - 1); ok && jump.Inst.Flow() == model.Jump && int(jump.Inst.Disp) == r.end-r.at {
			a.facts.countForm(&jump)
			r.at, where = jump.At, "jumped over"
		}
	}
	a.facts.byLength.add(lengthName(r.end-r.at), r.end-r.at)
	a.facts.byPlace.add(where, r.end-r.at)
	a.file.Padding += int64(r.end - r.at)
}
