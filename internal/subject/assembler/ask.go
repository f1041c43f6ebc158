package assembler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// Ask assembles many cases in each file, side by side. The cases of the files that fail go to a worker.
func (a *assembler) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	entries, files, err := a.prepare(ctx, requests)
	if err != nil {
		return nil, err
	}
	var whole, search errgroup.Group
	whole.SetLimit(runtime.GOMAXPROCS(0))
	var silent atomic.Bool
	for _, f := range files {
		whole.Go(func() error { return a.askWhole(ctx, f, &silent) })
	}
	err = whole.Wait()
	if err == nil {
		for _, mode := range a.modes {
			search.Go(func() error { return a.askRest(ctx, mode, files) })
		}
		err = search.Wait()
	}
	replies := make([]layout.Reply, len(entries))
	for i, e := range entries {
		replies[i] = *cmp.Or(e.answer, &layout.Reply{Status: layout.Unasked})
	}
	return replies, err
}

// prepare returns an entry for each request, and the files of those that the tool can be asked.
func (a *assembler) prepare(ctx context.Context, requests []layout.Request) ([]*entry, []*file, error) {
	entries := a.newEntries(requests...)
	for _, e := range entries {
		if !a.Takes(e.Request) {
			e.answer = &skip
		}
	}
	if err := a.learnSpellings(ctx, entries); err != nil {
		return nil, nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return entries, a.deal(entries), nil
}

// askWhole is the quick way. It would only waste time on a tool that is known to fall silent, or has just been so on another file.
func (a *assembler) askWhole(ctx context.Context, f *file, silent *atomic.Bool) error {
	if silent.Load() || a.workers[f.mode].Stalls() {
		return nil
	}
	const leastPatience = 250 * time.Millisecond
	o, err := a.assemble(ctx, f.setting, f.cases, max(a.timeout/8, leastPatience))
	if o.Silent {
		silent.Store(true)
	}
	for i, answer := range o.Answers {
		f.cases[i].answer = answer
	}
	return err
}

// askRest has the worker of a mode ask the entries that still have no answer.
func (a *assembler) askRest(ctx context.Context, mode oracle.Mode, files []*file) error {
	var missing []*entry
	var requests []layout.Request
	for _, f := range files {
		for _, e := range f.cases {
			if e.Mode == mode && e.answer == nil {
				missing = append(missing, e)
				requests = append(requests, e.Request)
			}
		}
	}
	replies, err := a.workers[mode].Ask(ctx, requests, func(ctx context.Context, requests []layout.Request, patience time.Duration) (subject.Life, error) {
		entries, files, err := a.prepare(ctx, requests)
		if err != nil {
			return subject.Life{}, err
		}
		if len(requests) == 0 {
			return a.runFile(ctx, &file{setting: setting{mode: mode}}, patience)
		}
		return a.runFiles(ctx, entries, byOperation(files), patience)
	})
	for i, e := range missing {
		e.answer = &replies[i]
	}
	return err
}

// byOperation splits files so that each has one operation, for which the tool may lack the directive.
func byOperation(files []*file) (parts []*file) {
	for _, f := range files {
		partOf := map[layout.Op]*file{}
		for _, e := range f.cases {
			if partOf[e.Op] == nil {
				partOf[e.Op] = &file{setting: f.setting}
				parts = append(parts, partOf[e.Op])
			}
			partOf[e.Op].cases = append(partOf[e.Op].cases, e)
		}
	}
	return parts
}

// runner is for requests that all go into one file, as they are.
func (a *assembler) runner(s setting) subject.Runner {
	return func(ctx context.Context, requests []layout.Request, patience time.Duration) (subject.Life, error) {
		entries := a.newEntries(requests...)
		return a.runFiles(ctx, entries, []*file{{setting: s, cases: entries}}, patience)
	}
}

// runFiles assembles the files of some entries until one fails. To a worker, that is one run of the tool.
func (a *assembler) runFiles(ctx context.Context, entries []*entry, files []*file, patience time.Duration) (life subject.Life, err error) {
	var quiet time.Duration
	for _, f := range files {
		life, err = a.runFile(ctx, f, patience)
		quiet = max(quiet, life.Quiet)
		for i, answer := range life.Answers {
			f.cases[i].answer = answer
		}
		if err != nil || life.Fault != proc.NoFault {
			break
		}
	}
	life.Quiet = quiet
	life.Answers = make([]*layout.Reply, len(entries))
	for i, e := range entries {
		life.Answers[i] = e.answer
	}
	return life, err
}

// faults has the way in which a tool fails, by the reply to a case that causes it.
var faults = map[layout.Status]proc.Fault{layout.Error: proc.Refuses, layout.Crash: proc.Dies, layout.Hang: proc.Hangs}

// runFile skips what the tool cannot do at all: a mode, or the directive of an operation.
func (a *assembler) runFile(ctx context.Context, f *file, patience time.Duration) (subject.Life, error) {
	skipped := subject.Life{Answers: slices.Repeat([]*layout.Reply{&skip}, len(f.cases))}
	if ok, err := a.canDo(ctx, f.mode); err != nil {
		return subject.Life{}, err
	} else if !ok {
		return skipped, nil
	}
	o, err := a.assemble(ctx, f.setting, f.cases, patience)
	if err != nil || !slices.Contains(o.Answers, nil) {
		return o.Life, err
	}
	if o.fail.says(unknownDirective) && !a.knows(ctx, f.setting, f.cases[0].Op) {
		return skipped, nil
	}
	o.Fault, o.Words = faults[o.fail.Status], o.fail.Text
	return o.Life, nil
}

// Forget lets the tool be asked again what was dropped.
func (a *assembler) Forget() {
	for _, w := range a.workers {
		w.Forget()
	}
}

// Work is the CPU time that the tool has used.
func (a *assembler) Work() time.Duration { return time.Duration(a.work.Load()) }

// newWorkers returns a worker for each mode, so that the modes are searched side by side.
func (a *assembler) newWorkers() map[oracle.Mode]*subject.Worker {
	const window = 64 // a worker is only given cases whose whole file has failed
	workers := map[oracle.Mode]*subject.Worker{}
	for _, mode := range a.modes {
		workers[mode] = subject.NewWorker(a.timeout, a.Takes)
		workers[mode].Window = window
	}
	return workers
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
