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

// Bounds on one source file, which keep a tool far below its timeout and its own limits.
const (
	maxCases   = 8192
	maxLayouts = 2048
	maxBytes   = 6 << 20
)

// A file is the requests that go to one process.
type file struct {
	setting
	cases   []entry
	indexes []int // of the cases among all requests
	size    int   // at most, of a right output
}

var skip = layout.Reply{Status: layout.Skip}

func (a *assembler) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	return a.ask(ctx, requests, haste{})
}

func (a *assembler) AskHastily(ctx context.Context, requests []layout.Request, once bool) ([]layout.Reply, error) {
	return a.ask(ctx, requests, subject.Haste(once))
}

// ask assembles many cases in each file, side by side. Then it searches the files that failed.
func (a *assembler) ask(ctx context.Context, requests []layout.Request, h haste) ([]layout.Reply, error) {
	answers := make([]*layout.Reply, len(requests))
	entries := make([]entry, len(requests))
	for i, r := range requests {
		if answers[i] = &skip; a.Takes(r) {
			answers[i], entries[i] = nil, newEntry(r)
		}
	}
	if err := a.learnSpellings(ctx, entries); err != nil {
		return nil, err
	}
	var files []*file
	open := map[setting]*file{}
	firsts := make(map[layout.Request]int, len(requests))
	var repeats [][2]int // requests whose source is that of an earlier one
	for i, e := range entries {
		most := cmp.Or(a.maxCases, maxCases)
		if e.setting.layouts {
			most = cmp.Or(a.maxLayouts, maxLayouts)
		} else {
			e.Pos &= uint64(e.period - 1)
		}
		if answers[i] != nil || e.setting.layouts && !a.canLayOut(&e) {
			answers[i] = &skip
			continue
		}
		if first, ok := firsts[e.Request]; ok {
			repeats = append(repeats, [2]int{i, first})
			continue
		}
		firsts[e.Request] = i
		f := open[e.setting]
		if f == nil || len(f.cases) == most || f.size > maxBytes {
			f = &file{setting: e.setting}
			open[e.setting], files = f, append(files, f)
		}
		f.cases, f.indexes, f.size = append(f.cases, e), append(f.indexes, i), f.size+e.size
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error { return a.askWhole(ctx, f, answers) })
	}
	err := group.Wait()
	if err == nil {
		err = a.askRest(ctx, files, answers, h)
	}
	for _, pair := range repeats {
		answers[pair[0]] = answers[pair[1]]
	}
	return subject.Replies(answers), err
}

// askWhole is the quick way. Once the tool has seemed to hang, it is too costly to try on many cases.
func (a *assembler) askWhole(ctx context.Context, f *file, answers []*layout.Reply) error {
	if a.stalled[f.mode/32].Load() {
		return nil
	}
	life, err := a.assemble(ctx, f.setting, f.cases, a.timeout/8)
	if life.Silent {
		a.stalled[f.mode/32].Store(true)
	}
	for i, answer := range life.Answers {
		answers[f.indexes[i]] = answer
	}
	return err
}

// A lane is the requests that one worker searches. Layouts take turns among several, since a tool that hangs may leave the cores idle.
type lane struct {
	kind any
	n    int
}

const lanes, laneRun = 3, 256

// askRest looks for the cause of missing answers from the widest to the narrowest: the tool, the mode, an operation, a case.
func (a *assembler) askRest(ctx context.Context, files []*file, answers []*layout.Reply, h haste) error {
	type part struct {
		setting
		cases   []layout.Request
		indexes []int
	}
	var workers []*worker
	parts := map[*worker][]*part{}
	for _, f := range files {
		open := map[*worker]*part{}
		for i, index := range f.indexes {
			if answers[index] != nil {
				continue
			}
			r := f.cases[i].Request
			key := lane{kind: subject.Kind(r)}
			if f.layouts {
				key.n = index / laneRun % lanes
			}
			w := a.workers[key]
			if w == nil {
				w = &worker{Timeout: a.timeout, Hangs: 1, Kind: subject.Kind} // each hang costs a whole timeout
				a.workers[key] = w
			}
			if parts[w] == nil {
				w.Haste, workers = h, append(workers, w)
			}
			if open[w] == nil {
				open[w] = &part{setting: f.setting}
				parts[w] = append(parts[w], open[w])
			}
			open[w].cases, open[w].indexes = append(open[w].cases, r), append(open[w].indexes, index)
		}
	}
	var group sync.WaitGroup
	failures := make([]error, len(workers))
	for n, w := range workers {
		group.Go(func() {
			for _, p := range parts[w] {
				var found []*layout.Reply
				if found, failures[n] = w.Ask(ctx, p.cases, a.runner(p.setting)); failures[n] != nil {
					return
				}
				for i, answer := range found {
					answers[p.indexes[i]] = answer
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(failures...)
}

// runner skips what the tool cannot do at all.
func (a *assembler) runner(s setting) proc.Runner[layout.Request, layout.Reply] {
	s.realign = true
	return func(ctx context.Context, cases []layout.Request, patience time.Duration) (proc.Life[layout.Reply], error) {
		ok, err := a.canDo(ctx, s.mode)
		if ok {
			o, err := a.assemble(ctx, s, newEntries(cases...), patience)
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
		o, _ := a.assemble(ctx, s, newEntries(simple), a.timeout)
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
