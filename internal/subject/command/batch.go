package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A batch is the requests that one life of the target should answer.
//
// If it does not, the first missing reply need not be the cause: a buffer dies
// with the target. But a target flushes when its input ends. So the cause is
// the last request of the shortest prefix of the batch that is not answered
// in full. Prefixes keep the state that earlier requests leave.
type batch struct {
	*program
	requests []layout.Request
	replies  []layout.Reply
	culprit  int           // or -1
	quiet    time.Duration // the longest wait in a run that was answered in full
}

// ask gets replies, at least up to the first request that the target fails on, or up to where it proves slow.
func (b *batch) ask(ctx context.Context) error {
	patience := b.timeout
	if b.hangs > 0 {
		patience = b.shortPatience()
	}
	first, err := b.try(ctx, len(b.requests), patience)
	if err != nil {
		return err
	}
	if first.missing == 0 {
		if b.window == len(b.requests) && !b.slow() {
			b.window *= 2
		}
		return b.blameAnswered(ctx, len(b.requests), first)
	}
	if !b.answered {
		if err := b.greet(ctx, b.requests, first); err != nil {
			return err
		}
	}
	if b.quickest == 0 {
		b.quiet = first.quiet
	}
	suspect := b.firstMissing()
	if first.silent && patience == b.timeout && len(b.requests) == 1 {
		b.blameHang(suspect, first, true)
		return nil
	}
	if err := b.search(ctx, first); err != nil {
		return err
	}
	if b.culprit < 0 && !first.silent {
		b.blameCrash(suspect, first, "; this did not happen again, so another request may be the cause")
	}
	return nil
}

// search looks for the culprit after a failed run. It steps forward from the
// first missing reply, since the cause is seldom far, and then bisects.
func (b *batch) search(ctx context.Context, first *run) error {
	failing, step := len(b.requests), 1 // failing is the shortest prefix that seems to fail
	for {
		answered := b.firstMissing()
		if answered == len(b.requests) {
			return nil
		}
		if failing <= answered { // it was only late
			failing, step = len(b.requests), 1
		}
		n := answered + max(1, min(step, (failing-answered)/2))
		r, err := b.try(ctx, n, b.shortPatience())
		switch {
		case err != nil:
			return err
		case r.missing == 0:
			if first.silent && b.slow() {
				if err := b.confirmSlow(ctx, n); err != nil || b.slow() {
					b.window = n
					return err
				}
			}
			step = min(4*step, len(b.requests))
		case b.firstMissing() != n-1:
			failing = n
		case !r.silent:
			return b.confirmCrash(ctx, n-1, r)
		default:
			if err := b.confirmHang(ctx, n-1); err != nil || b.culprit >= 0 {
				return err
			}
		}
	}
}

// confirmSlow times n requests again, each time beside a single one. One stall
// of the machine must not pass for slowness: smaller batches could hide a hang that needs a long one.
func (b *batch) confirmSlow(ctx context.Context, n int) error {
	for i := 0; i < 2 && b.slow(); i++ {
		one, err := b.run(ctx, b.requests[:1], b.timeout)
		if err != nil {
			return err
		}
		again, err := b.run(ctx, b.requests[:n], b.timeout)
		if err != nil {
			return err
		}
		b.quiet = min(b.quiet, b.quickest+max(0, again.quiet-one.quiet))
	}
	return nil
}

// confirmCrash blames request i, unless the target also dies after its reply to an earlier one.
func (b *batch) confirmCrash(ctx context.Context, i int, crashed *run) error {
	if crashed.failed() && i > 0 {
		before, err := b.try(ctx, i, b.timeout)
		if err != nil {
			return err
		}
		if err := b.blameAnswered(ctx, i, before); err != nil || b.culprit >= 0 {
			return err
		}
	}
	b.blameCrash(i, crashed, "")
	return nil
}

// blameAnswered finds the cause if the target failed after it answered the
// first n requests, as when one of them corrupts its heap. The reply stands, and is judged too.
func (b *batch) blameAnswered(ctx context.Context, n int, died *run) error {
	if !died.failed() {
		return nil
	}
	// The first request is tried first: a leak, or a failure that needs no request, shows there.
	for lives, middle := 0, 1; n-lives > 1; middle = (lives + n) / 2 {
		r, err := b.try(ctx, middle, b.timeout)
		switch {
		case err != nil:
			return err
		case r.failed():
			n, died = middle, r
		default:
			lives = middle
		}
	}
	exit := layout.FailsAfter
	if n == 1 {
		idle, err := b.try(ctx, 0, b.timeout)
		if err != nil {
			return err
		}
		if idle.failed() {
			exit = layout.FailsAlways
		}
	}
	if exit == layout.FailsAfter {
		b.culprit = n - 1
	}
	reply := &b.replies[n-1]
	reply.Exit, reply.Text = exit, strings.TrimSpace(reply.Text+"\n"+died.status.String()+" after its reply\n"+died.stderr.String())
	return nil
}

// confirmHang gives request i the whole timeout: alone, and if it is answered then, after those before it.
func (b *batch) confirmHang(ctx context.Context, i int) error {
	if b.hangs >= maxHangs {
		b.culprit = i // and it stays Unasked
		return nil
	}
	r, err := b.run(ctx, b.requests[i:i+1], b.timeout)
	if err != nil {
		return err
	}
	alone := r.missing > 0
	if !alone {
		if r, err = b.try(ctx, i+1, b.timeout+b.quiet); err != nil || b.replies[i].Status != layout.Unasked {
			return err
		}
	}
	if r.silent {
		b.blameHang(i, r, alone)
	} else {
		b.blameCrash(i, r, "")
	}
	return nil
}

func (b *batch) blameCrash(i int, r *run, remark string) {
	what := r.status.String()
	if r.status == 0 {
		what = "it ended without a reply"
	}
	b.blame(i, layout.Crash, what+remark, r)
}

func (b *batch) blameHang(i int, r *run, alone bool) {
	b.hangs++
	b.blame(i, layout.Hang, fmt.Sprintf("no reply in %v", b.timeout), r)
	if alone {
		b.hung[b.requests[i]] = b.replies[i]
	}
}

func (b *batch) blame(i int, status layout.Status, what string, r *run) {
	b.culprit = i
	b.replies[i] = layout.Reply{Status: status, Text: strings.TrimSpace(what + "\n" + r.stderr.String())}
}

// try runs the target on the first n requests, and keeps the replies that are new.
func (b *batch) try(ctx context.Context, n int, patience time.Duration) (*run, error) {
	r, err := b.run(ctx, b.requests[:n], patience)
	if err != nil {
		return nil, err
	}
	for i, reply := range r.replies {
		if b.replies[i].Status == layout.Unasked {
			b.replies[i] = reply
		}
	}
	if n > 0 && r.missing == 0 {
		b.quiet = max(b.quiet, r.quiet)
		if b.quickest == 0 || r.quiet < b.quickest {
			b.quickest = r.quiet
		}
	}
	return r, nil
}

func (b *batch) firstMissing() int {
	if i := slices.IndexFunc(b.replies, func(r layout.Reply) bool { return r.Status == layout.Unasked }); i >= 0 {
		return i
	}
	return len(b.replies)
}

// shortPatience is enough to suspect a hang, and never to report one. It allows for a prefix four times as long as the last.
func (b *batch) shortPatience() time.Duration {
	return min(b.timeout, 2*b.quickest+4*max(0, b.quiet-b.quickest)+max(b.timeout/50, 25*time.Millisecond))
}

// slow reports whether plain work takes enough of the timeout to explain a silence.
func (b *batch) slow() bool { return b.quiet-b.quickest > b.timeout/4 }
