package assembler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// Bounds on one source file, which keep a tool far below its timeout and its own limits.
const (
	maxCases = 8192
	maxBytes = 6 << 20
)

// A file is the requests that go to one process.
type file struct {
	setting
	cases   []layout.Request
	indexes []int // of the cases among all requests
	size    int   // at most, of a right output
}

var skip = layout.Reply{Status: layout.Skip}

// Ask assembles many cases in each file, side by side. Then it searches the files that failed, one by one.
func (a *assembler) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	answers := make([]*layout.Reply, len(requests))
	var files []*file
	open := map[setting]*file{}
	firsts := make(map[layout.Request]int, len(requests))
	var repeats [][2]int // requests whose source is that of an earlier one
	for i, r := range requests {
		if !a.Takes(r) {
			answers[i] = &skip
			continue
		}
		r.Pos &= uint64(period(r) - 1)
		if first, ok := firsts[r]; ok {
			repeats = append(repeats, [2]int{i, first})
			continue
		}
		firsts[r] = i
		s := settingOf(r)
		f := open[s]
		if f == nil || len(f.cases) == cmp.Or(a.maxCases, maxCases) || f.size > maxBytes {
			f = &file{setting: s}
			open[s], files = f, append(files, f)
		}
		f.cases, f.indexes, f.size = append(f.cases, r), append(f.indexes, i), f.size+3*period(r)+r.Length
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error { return a.askWhole(ctx, f, answers) })
	}
	err := group.Wait()
	for i := 0; i < len(files) && err == nil; i++ {
		err = a.askRest(ctx, files[i], answers)
	}
	for _, pair := range repeats {
		answers[pair[0]] = answers[pair[1]]
	}
	return subject.Replies(answers), err
}

// askWhole is the quick way. Once the tool has seemed to hang, it is too costly to try on many cases.
func (a *assembler) askWhole(ctx context.Context, f *file, answers []*layout.Reply) error {
	if a.stalled.Load() && len(f.cases) > 1 {
		return nil
	}
	life, _, err := a.assemble(ctx, f.setting, f.cases, a.timeout/4)
	if life.Silent {
		a.stalled.Store(true)
	}
	for i, answer := range life.Answers {
		answers[f.indexes[i]] = answer
	}
	return err
}

// askRest looks for the cause of missing answers from the widest to the narrowest: the tool, the mode, an operation, a case.
func (a *assembler) askRest(ctx context.Context, f *file, answers []*layout.Reply) error {
	s := f.setting
	s.realign = true
	run := func(ctx context.Context, cases []layout.Request, patience time.Duration) (proc.Life[layout.Reply], error) {
		ok, err := a.canDo(ctx, s.mode)
		if ok {
			life, fail, err := a.assemble(ctx, s, cases, patience)
			if err != nil || len(cases) == 0 || !fail.says(unknownDirective) || a.knows(ctx, s, cases[0].Op) {
				return life, err
			}
		}
		return proc.Life[layout.Reply]{Answers: slices.Repeat([]*layout.Reply{&skip}, len(cases))}, err
	}
	for op := range layout.Op(len(layout.OpNames)) {
		var part file
		for i, index := range f.indexes {
			if f.cases[i].Op == op && answers[index] == nil {
				part.cases, part.indexes = append(part.cases, f.cases[i]), append(part.indexes, index)
			}
		}
		found, err := a.worker.Ask(ctx, part.cases, run)
		if err != nil {
			return err
		}
		for i, answer := range found {
			answers[part.indexes[i]] = answer
		}
	}
	return nil
}

// knows reports whether this release has the directive for an operation, by its simplest uses.
func (a *assembler) knows(ctx context.Context, s setting, op layout.Op) bool {
	for length := 1; length <= 2; length++ {
		simple := layout.Request{Op: op, Mode: s.mode, Context: s.context, Length: length, Boundary: max(s.bundleSize, 8*length)}
		if isBundle(op) {
			simple.Length, simple.Boundary = min(length, s.bundleSize), s.bundleSize
		}
		_, fail, _ := a.assemble(ctx, s, []layout.Request{simple}, a.timeout)
		if !fail.says(unknownDirective) {
			return true
		}
		a.excuse = fail.Text
	}
	return false
}

// canDo reports whether the tool assembles a file with no padding in a mode. It is an error
// if it does so in none, or fails for any other reason than the mode.
func (a *assembler) canDo(ctx context.Context, mode oracle.Mode) (bool, error) {
	for _, m := range slices.Concat([]oracle.Mode{mode}, a.modes) {
		fail, tried := a.refusals[m]
		if !tried {
			var err error
			if _, fail, err = a.assemble(ctx, setting{mode: m}, nil, a.timeout); err != nil {
				return false, err
			}
			a.refusals[m] = fail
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
		a.Name(), a.shellCommand(mode), strings.ReplaceAll(a.refusals[mode].Text, "\n", "\n  "))
}
