package linker

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
)

// A linker may refuse a sequence that no compiler emits, and some refuse hundreds. That is too many to search
// for one by one. But a linker names the section that it objects to, so those layouts are answered from its messages.

var (
	messages    = regexp.MustCompile(`.+(\n>>>.*)*`)
	sectionName = regexp.MustCompile(`\.text\.(\d+)`)
)

// explain answers the layouts that a failed link complains of, and gives the failure to the others.
// If it names none, that is a task for the worker's search, whose earlier results are in found.
func (f *file) explain(s *step, found []*entry) {
	for _, e := range f.entries {
		e.failure = s
	}
	if s.fault != proc.Refuses {
		return
	}
	var named []int
	for _, message := range messages.FindAllString(s.printed, -1) {
		match := sectionName.FindStringSubmatch(message)
		if match == nil || strings.Contains(message, "warning") {
			continue
		}
		number, _ := strconv.Atoi(match[1])
		i := sort.Search(len(f.entries), func(i int) bool { return f.entries[i].first > number }) - 1
		if i >= 0 && f.entries[i].answer == nil {
			f.entries[i].answer = &layout.Reply{Status: layout.Error, Text: s.words(message)}
			named = append(named, i)
		}
	}
	switch {
	case len(named) == 1:
		dropAlike(f.entries[named[0]], f.entries[named[0]+1:])
	case named == nil && len(f.entries) > 1:
		for _, refused := range found {
			dropAlike(refused, f.entries)
		}
	}
}

// checkItLinks tells a linker that refuses a layout from one that links nothing, as after a wrong flag. That is no finding, but an error.
func (l *linker) checkItLinks(ctx context.Context, f *file) error {
	empty := setting{mode: f.mode, product: f.product}
	if _, worked := l.linked.Load(empty); worked || slices.ContainsFunc(f.entries, func(e *entry) bool { return e.answer != nil }) {
		return nil
	}
	dir, err := newFolder()
	if err != nil {
		return err
	}
	defer dir.remove()
	s, err := l.link(ctx, dir, caseJob(f.mode, l.write(empty, nil), l.linkCommand(dir, empty, false, l.always...)), l.timeout)
	if err == nil && s.fault != proc.NoFault {
		return fmt.Errorf("it cannot link a file with no sequence in it: `%s`: %s", shellquote.Join(l.linkCommand("", empty, false)...), indented(s.words(s.printed)))
	}
	l.linked.Store(empty, true)
	return err
}

// dropAlike is for a linker with which each refusal costs a link or more. It gives up the layouts
// that have the same sorts of sequence as a refused one. They count as not judged.
func dropAlike(refused *entry, others []*entry) {
	allowed := refused.mayBeRefused()
	for _, e := range others {
		switch {
		case len(refused.sequences) == 0 || !e.hasSortsOf(refused) || e.mayBeRefused() != allowed:
		case allowed:
			e.skip("the linker refuses a sequence of its sort")
		default:
			e.answer = &layout.Reply{Status: layout.Unasked, Dropped: layout.SharesCause}
		}
	}
}

func (e *entry) mayBeRefused() bool {
	c := e.Case()
	return !c.SurelyFits(layout.Policy{})
}

// sorts has what decides whether a linker takes each sequence: its symbol if that is absolute, its relocation if that is new, or else its family.
func (e *entry) sorts() (sorts []string) {
	for _, s := range e.sequences {
		switch {
		case s.Symbol.IsAbsolute():
			sorts = append(sorts, s.Symbol.String())
		case s.Needs != "": // each prefix of APX has a relocation for each model
			sorts = append(sorts, s.Model()+string(s.Code()[:1]))
		default:
			sorts = append(sorts, s.Family)
		}
	}
	return sorts
}

func (e *entry) hasSortsOf(other *entry) bool {
	own := e.sorts()
	return !slices.ContainsFunc(other.sorts(), func(sort string) bool { return !slices.Contains(own, sort) })
}

// sharesSequences reports whether a layout would probably make the linker fail as a witness does.
func sharesSequences(witness, r layout.Request) bool {
	return gen.Shares(witness, r) && newEntry(r).hasSortsOf(newEntry(witness))
}
