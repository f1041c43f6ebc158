package linker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// Bounds on one link, which keep a tool far below its timeout.
const (
	maxLayouts = 4096
	maxBytes   = 8 << 20
)

func (l *linker) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	l.refused = nil
	return l.worker.Ask(ctx, requests, l.runAll)
}

// runAll links each setting in a file of its own, side by side. The run has the fault of the first layout that got no answer.
func (l *linker) runAll(ctx context.Context, requests []layout.Request, patience time.Duration) (subject.Life, error) {
	life := subject.Life{Answers: make([]*layout.Reply, len(requests))}
	entries := make([]*entry, len(requests))
	for i, r := range requests {
		entries[i] = newEntry(r)
	}
	files, err := l.deal(ctx, entries)
	if err == nil {
		err = l.maker.Learn(ctx, requests)
	}
	if err != nil {
		return life, err
	}
	var silent atomic.Pointer[step]
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error {
			if silence := silent.Load(); silence != nil { // each file would cost as much waiting
				f.explain(silence, nil)
				return nil
			}
			err := l.linkWhatItTakes(ctx, f, patience)
			if len(f.entries) > 0 && f.entries[0].failure != nil && f.entries[0].failure.Silent {
				silent.Store(f.entries[0].failure)
			}
			return err
		})
	}
	err = group.Wait()
	for i, e := range slices.Backward(entries) {
		life.Answers[i] = e.answer
		l.excuse = cmp.Or(e.excuse, l.excuse)
		if e.answer == nil && e.failure != nil {
			life.End, life.Fault, life.Words = e.failure.End, e.failure.fault, e.failure.words(e.failure.printed)
		}
	}
	for _, f := range files {
		life.Quiet = max(life.Quiet, f.quiet)
	}
	if len(requests) == 1 && err == nil {
		l.remember(requests[0], life.Answers[0])
		if life.Fault == proc.Refuses && entries[0].mayBeRefused() {
			l.refused = append(l.refused, entries[0])
		}
	}
	return life, err
}

// A file is the layouts that go into one link.
type file struct {
	setting
	entries []*entry
	size    int // at most, of their code
	quiet   time.Duration
}

// deal puts the entries into files, and skips those that cannot be asked.
func (l *linker) deal(ctx context.Context, entries []*entry) (files []*file, err error) {
	open := map[setting]*file{}
	for _, e := range entries {
		if err := l.skipUnaskable(ctx, e); err != nil {
			return nil, err
		} else if e.answer != nil {
			continue
		}
		f := open[e.setting]
		if f == nil || len(f.entries) == maxLayouts || f.size > maxBytes {
			f = &file{setting: e.setting}
			open[e.setting] = f
			files = append(files, f)
		}
		f.entries = append(f.entries, e)
		for i := range e.Items {
			f.size += 2 * e.Items[i].MostBytes()
		}
	}
	return files, nil
}

// An ability is that to assemble an extension in a mode.
type ability struct {
	mode      oracle.Mode
	extension string
}

func (l *linker) skipUnaskable(ctx context.Context, e *entry) error {
	if !l.Takes(e.Request) {
		e.skip("a linker is not asked such a request")
	}
	for i := range e.sequences {
		if s := &e.sequences[i]; s.Needs != "" {
			if can, err := l.canAssemble(ctx, &s.Sequence); !can {
				e.skip("the assembler does not know " + s.Needs)
				return err
			}
		}
	}
	return nil
}

// canAssemble tries one sequence of each extension.
func (l *linker) canAssemble(ctx context.Context, s *link.Sequence) (bool, error) {
	key := ability{s.Mode, s.Needs}
	if can, tried := l.abilities[key]; tried {
		return can, nil
	}
	dir, err := newFolder()
	if err != nil {
		return false, err
	}
	defer dir.remove()
	step, err := l.run(ctx, dir, caseJob(s.Mode, s.Source(), nil), l.timeout)
	if err != nil {
		return false, err
	}
	l.abilities[key] = step.Status == 0 && step.object != nil
	return l.abilities[key], nil
}

// linkWhatItTakes links a file again for as long as that answers some of its layouts, but not all.
func (l *linker) linkWhatItTakes(ctx context.Context, f *file, patience time.Duration) error {
	dir, err := newFolder()
	if err != nil {
		return err
	}
	defer dir.remove()
	for before := 0; len(f.entries) > 0 && len(f.entries) != before; {
		before = len(f.entries)
		if err := l.linkOnce(ctx, dir, f, patience); err != nil {
			return err
		}
		f.entries = slices.DeleteFunc(f.entries, func(e *entry) bool { return e.answer != nil })
	}
	return nil
}

// linkOnce answers every layout of a file, or else those that keep it from being linked, as far as the tools tell.
func (l *linker) linkOnce(ctx context.Context, dir folder, f *file, patience time.Duration) error {
	withLibrary := imports(f.setting, f.entries) != ""
	if withLibrary {
		if err := l.addLibrary(ctx, dir, f.mode); err != nil {
			return err
		}
	}
	s, err := l.link(ctx, dir, caseJob(f.mode, l.write(f.setting, f.entries), l.linkCommand(dir, f.setting, withLibrary, l.always...)), patience)
	if err != nil {
		return err
	}
	f.quiet = max(f.quiet, s.Quiet)
	var results []*link.Result
	if !s.Silent {
		if results, err = l.findInObject(s.object, f.entries); results == nil {
			return err
		}
	}
	if s.fault != proc.NoFault {
		s.ending += ", on an object from " + l.maker.Name()
		f.explain(&s, l.refused)
		return l.checkItLinks(ctx, f)
	}
	program, err := l.load(s.output, f.setting)
	if err != nil {
		return err
	}
	for i, e := range f.entries {
		switch code, err := e.locate(results[i], program); {
		case errors.Is(err, errReordered):
			e.skip(err.Error())
		case err != nil:
			return err
		default:
			e.answer = &layout.Reply{Code: code, Link: results[i]}
		}
	}
	return nil
}

// findInObject returns the result of each entry so far. If some should not have been linked, it answers those and returns none.
func (l *linker) findInObject(content []byte, entries []*entry) ([]*link.Result, error) {
	sections, err := readObject(content)
	if err != nil {
		return nil, fmt.Errorf("the output of %s cannot be read: %w", l.maker.Name(), err)
	}
	results, fit, name := make([]*link.Result, len(entries)), true, l.maker.Name()
	for i, e := range entries {
		result, err := e.assembled(sections)
		if err != nil {
			e.skip(err.Error())
			fit = false
			continue
		}
		result.Assembler, results[i] = name, result
		if broken := slices.IndexFunc(result.Sequences, func(s link.Placed) bool { return s.Added != 0 }); broken >= 0 {
			e.answer = &layout.Reply{Code: result.Sections[result.Sequences[broken].Section].Code, Link: result}
			fit = false
		}
	}
	if !fit {
		return nil, nil
	}
	return results, nil
}

func (e *entry) skip(why string) {
	e.answer = &layout.Reply{Status: layout.Skip}
	e.excuse = why
}
