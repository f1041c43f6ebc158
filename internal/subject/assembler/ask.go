package assembler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

func (a *assembler) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	return a.ask(ctx, requests, haste{})
}

func (a *assembler) AskHastily(ctx context.Context, requests []layout.Request, once bool) ([]layout.Reply, error) {
	return a.ask(ctx, requests, subject.Haste(once))
}

// ask assembles many cases in each file, side by side. Then it searches the files that failed.
func (a *assembler) ask(ctx context.Context, requests []layout.Request, h haste) ([]layout.Reply, error) {
	entries := a.newEntries(requests...)
	for _, e := range entries {
		if !a.Takes(e.Request) {
			e.answer = &skip
		}
	}
	if err := a.learnSpellings(ctx, entries); err != nil {
		return nil, err
	}
	files := a.deal(entries)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error { return a.askWhole(ctx, f) })
	}
	err := group.Wait()
	if err == nil {
		err = a.askRest(ctx, files, h)
	}
	answers := make([]*layout.Reply, len(entries))
	for i, e := range entries {
		answers[i] = e.answer
	}
	return subject.Replies(answers), err
}

// askWhole is the quick way. Once the tool has seemed to hang, it is too costly to try on many cases.
func (a *assembler) askWhole(ctx context.Context, f *file) error {
	if a.stalled[f.mode/32].Load() {
		return nil
	}
	life, err := a.assemble(ctx, f.setting, f.cases, a.timeout/8)
	if life.Silent {
		a.stalled[f.mode/32].Store(true)
	}
	for i, answer := range life.Answers {
		f.cases[i].answer = answer
	}
	return err
}

// A lane is the requests that one worker searches. Layouts take turns among several, since a tool that hangs may leave the cores idle.
type lane struct {
	kind any
	n    int
}

const lanes, laneRun = 3, 256

func (e *entry) lane() lane {
	if e.Op == layout.Layout {
		return lane{subject.Kind(e.Request), e.index / laneRun % lanes}
	}
	return lane{kind: subject.Kind(e.Request)}
}

// askRest looks for the cause of missing answers from the widest to the narrowest: the tool, the mode, an operation, a case.
func (a *assembler) askRest(ctx context.Context, files []*file, h haste) error {
	var busy []lane
	for _, f := range files {
		for _, e := range f.cases {
			if e.answer == nil && !slices.Contains(busy, e.lane()) {
				busy = append(busy, e.lane())
			}
		}
	}
	var group sync.WaitGroup
	failures := make([]error, len(busy))
	for n, l := range busy {
		if a.workers[l] == nil {
			a.workers[l] = &worker{Timeout: a.timeout, Hangs: 1, Kind: subject.Kind} // each hang costs a whole timeout
		}
		w := a.workers[l]
		w.Haste = h
		group.Go(func() {
			for i := 0; i < len(files) && failures[n] == nil; i++ {
				missing := slices.DeleteFunc(slices.Clone(files[i].cases), func(e *entry) bool { return e.lane() != l || e.answer != nil })
				failures[n] = a.search(ctx, w, missing)
			}
		})
	}
	group.Wait()
	return cmp.Or(failures...)
}

// search has a worker answer some entries. Unlike a whole file, it keeps each setting apart, which the tool may lack.
func (a *assembler) search(ctx context.Context, w *worker, cases []*entry) error {
	for len(cases) > 0 {
		s := cases[0].setting
		alike := slices.DeleteFunc(slices.Clone(cases), func(e *entry) bool { return e.setting != s })
		cases = slices.DeleteFunc(cases, func(e *entry) bool { return e.setting == s })
		requests := make([]layout.Request, len(alike))
		for i, e := range alike {
			requests[i] = e.Request
		}
		answers, err := w.Ask(ctx, requests, a.runner(s))
		for i, answer := range answers {
			alike[i].answer = answer
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runner skips what the tool cannot do at all.
func (a *assembler) runner(s setting) proc.Runner[layout.Request, layout.Reply] {
	return func(ctx context.Context, cases []layout.Request, patience time.Duration) (proc.Life[layout.Reply], error) {
		ok, err := a.canDo(ctx, s.mode)
		if ok {
			o, err := a.assemble(ctx, s, a.newEntries(cases...), patience)
			if err != nil || len(cases) == 0 || !o.fail.says(unknownDirective) || a.knows(ctx, s, cases[0].Op) {
				return o.Life, err
			}
		}
		return proc.Life[layout.Reply]{Answers: slices.Repeat([]*layout.Reply{&skip}, len(cases))}, err
	}
}

// knows reports whether this release has the directive for an operation, by its simplest uses.
func (a *assembler) knows(ctx context.Context, s setting, op layout.Op) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for length := 1; length <= 2; length++ {
		simple := layout.Request{Op: op, Mode: s.mode, Context: s.context, Length: length, Boundary: max(s.bundleSize, 8*length)}
		if isBundle(op) {
			simple.Length, simple.Boundary = min(length, s.bundleSize), s.bundleSize
		}
		o, _ := a.assemble(ctx, s, a.newEntries(simple), a.timeout)
		if !o.fail.says(unknownDirective) {
			return true
		}
		a.excuse = o.fail.Text
	}
	return false
}

// canDo reports whether the tool assembles a file with no padding in a mode. It is an error
// if it does so in none, or fails for any other reason than the mode.
func (a *assembler) canDo(ctx context.Context, mode oracle.Mode) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range slices.Concat([]oracle.Mode{mode}, a.modes) {
		fail, tried := a.refusals[m]
		if !tried {
			o, err := a.assemble(ctx, setting{mode: m}, nil, a.timeout)
			if err != nil {
				return false, err
			}
			fail, a.refusals[m] = o.fail, o.fail
		}
		if fail == nil {
			return m == mode, nil
		}
		if !fail.says(wrongMode) {
			mode = m
			break
		}
		a.excuse = fail.Text
	}
	return false, fmt.Errorf("%s cannot assemble a file with no padding in it: `%s`: %s",
		a.Name(), a.shellCommand(setting{mode: mode}), strings.ReplaceAll(a.refusals[mode].Text, "\n", "\n  "))
}
