package assembler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// Bounds on one source file, which keep a tool far below its timeout and its own limits.
const (
	maxCases = 8192
	maxBytes = 6 << 20
)

// Bounds on the search for the cases of one operation that fail a file. Past them requests stay Unasked.
const (
	maxFailedRuns = 128
	maxHangs      = 2
)

// A file is the requests that go to one process.
type file struct {
	*assembler
	setting
	cases   []layout.Request
	replies []*layout.Reply
	size    int // at most, of a right output

	failedRuns, hangs int
}

func (a *assembler) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	replies := make([]layout.Reply, len(requests))
	var files []*file
	open := map[setting]*file{}
	firsts := make(map[layout.Request]int, len(requests))
	var repeats [][2]int // requests whose source is that of an earlier one
	for i, r := range requests {
		if !a.Takes(r) {
			replies[i].Status = layout.Skip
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
			f = &file{assembler: a, setting: s}
			open[s], files = f, append(files, f)
		}
		f.add(r, &replies[i])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error { return f.ask(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, pair := range repeats {
		replies[pair[0]] = replies[pair[1]]
	}
	return replies, nil
}

func (f *file) add(r layout.Request, reply *layout.Reply) {
	reply.Status = layout.Unasked
	f.cases, f.replies = append(f.cases, r), append(f.replies, reply)
	f.size += 3*period(r) + r.Length
}

func (f *file) skip() {
	for _, reply := range f.replies {
		reply.Status = layout.Skip
	}
}

// ask assembles the file. If that fails, it looks for the cause from the
// widest to the narrowest: the tool, the mode, an operation, a case.
func (f *file) ask(ctx context.Context) error {
	replies, fail, err := f.assemble(ctx, f.setting, f.cases, f.timeout)
	if err != nil {
		return err
	}
	if fail == nil && f.keep(0, replies) {
		return nil
	}
	if ok, err := f.canDo(ctx, f.mode); !ok {
		f.skip()
		return err
	}
	for op := range layout.Op(len(layout.OpNames)) {
		part := &file{assembler: f.assembler, setting: f.setting}
		part.realign = true
		for i, r := range f.cases {
			if r.Op == op && f.replies[i].Status == layout.Unasked {
				part.add(r, f.replies[i])
			}
		}
		if len(part.cases) == 0 {
			continue
		}
		if err := part.askOneOp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// askOneOp skips an operation whose simplest uses the tool does not know: this release does not have the directive.
func (f *file) askOneOp(ctx context.Context) error {
	for length := 1; length <= 2; length++ {
		simple := layout.Request{Op: f.cases[0].Op, Mode: f.mode, Context: f.context, Length: length, Boundary: max(f.bundleSize, 8*length)}
		if isBundle(simple.Op) {
			simple.Boundary = f.bundleSize
		}
		_, fail, err := f.assemble(ctx, f.setting, []layout.Request{simple}, f.timeout)
		if err != nil {
			return err
		}
		if fail == nil || !fail.says(unknownDirective) {
			return f.bisect(ctx, 0, len(f.cases))
		}
		f.excuse.Store(&fail.text)
	}
	f.skip()
	return nil
}

// bisect gets replies to the cases from lo up to hi. Only a case that fails alone is blamed.
func (f *file) bisect(ctx context.Context, lo, hi int) error {
	if f.failedRuns >= maxFailedRuns || f.hangs >= maxHangs {
		return nil
	}
	alone, timeout := hi-lo == 1, f.timeout
	if !alone {
		timeout /= 8 // if that is too short, the halves are tried anyway
	}
	replies, fail, err := f.assemble(ctx, f.setting, f.cases[lo:hi], timeout)
	if err != nil || fail == nil && f.keep(lo, replies) {
		return err
	}
	switch {
	case alone && fail == nil:
		*f.replies[lo] = replies[0]
	case alone:
		*f.replies[lo] = layout.Reply{Status: fail.status, Text: fail.text}
		if fail.status == layout.Hang {
			f.hangs++
		}
	default:
		f.failedRuns++
		middle := (lo + hi) / 2
		if err := f.bisect(ctx, lo, middle); err != nil {
			return err
		}
		return f.bisect(ctx, middle, hi)
	}
	return nil
}

// keep stores the paddings among the replies to the cases from lo on, and reports whether all were paddings.
func (f *file) keep(lo int, replies []layout.Reply) (all bool) {
	all = true
	for i, reply := range replies {
		if reply.Status == layout.Bytes {
			*f.replies[lo+i] = reply
		} else {
			all = false
		}
	}
	return all
}

// canDo reports whether the tool assembles a file with no padding in a mode. It is an error
// if it does so in none, or fails for any other reason than the mode.
func (a *assembler) canDo(ctx context.Context, mode oracle.Mode) (bool, error) {
	a.probing.Lock()
	defer a.probing.Unlock()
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
		a.excuse.Store(&fail.text)
	}
	return false, fmt.Errorf("%s cannot assemble a file with no padding in it: `%s`: %s",
		a.Name(), a.shellCommand(mode), strings.ReplaceAll(a.refusals[mode].text, "\n", "\n  "))
}
