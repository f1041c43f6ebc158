package subject

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A Func is an encoder in this process.
type Func struct {
	Label string

	// Answer replies to one request. It may reuse the memory of its reply.
	Answer func(layout.Request) layout.Reply

	// Accepts, if set, limits the requests. The context is always Plain.
	Accepts func(layout.Request) bool

	// Timeout, if set, is how long Answer may take before it has hung.
	Timeout time.Duration

	hung bool
	work time.Duration
}

// Name returns the label.
func (f *Func) Name() string { return f.Label }

// Takes reports whether the encoder can be asked the request.
func (f *Func) Takes(r layout.Request) bool {
	return r.Context == layout.Plain && (f.Accepts == nil || f.Accepts(r))
}

// Work is the time spent in Ask. A goroutine has no CPU time of its own, so this is by the clock.
func (f *Func) Work() time.Duration { return f.work }

// Ask calls Answer for each request. A panic is a Crash. A goroutine cannot be
// stopped, so after a Hang the encoder is asked nothing more.
func (f *Func) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	started := time.Now()
	c := &call{replies: make([]layout.Reply, 0, len(requests))}
	switch {
	case f.hung:
	case f.Timeout == 0:
		c.answerAll(ctx, f, requests)
	default:
		done := make(chan struct{})
		go func() {
			defer close(done)
			c.answerAll(ctx, f, requests)
		}()
		f.hung = c.hangs(done, f.Timeout)
	}
	f.work += time.Since(started)

	replies := c.replies
	if c.abandoned && len(replies) < len(requests) {
		replies = append(replies, layout.Reply{Status: layout.Hang, Text: fmt.Sprint("no return within ", f.Timeout)})
	}
	for len(replies) < len(requests) {
		replies = append(replies, layout.Reply{Status: layout.Unasked})
	}
	return replies, ctx.Err()
}

// A call is the progress of one Ask, which another goroutine may watch.
type call struct {
	mu        sync.Mutex
	replies   []layout.Reply
	abandoned bool // the replies no longer change
}

func (c *call) answerAll(ctx context.Context, f *Func, requests []layout.Request) {
	for _, request := range requests {
		if ctx.Err() != nil || !c.add(f.answer(request)) {
			return
		}
	}
}

// add reports whether the reply is still wanted.
func (c *call) add(reply layout.Reply) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.abandoned {
		c.replies = append(c.replies, reply)
	}
	return !c.abandoned
}

// hangs waits until the call is done, or abandons it after a whole timeout without a reply.
func (c *call) hangs(done <-chan struct{}, timeout time.Duration) bool {
	for answered := 0; !c.abandoned; {
		select {
		case <-done:
			return false
		case <-time.After(timeout):
			c.mu.Lock()
			c.abandoned = len(c.replies) == answered
			answered = len(c.replies)
			c.mu.Unlock()
		}
	}
	return true
}

func (f *Func) answer(request layout.Request) (reply layout.Reply) {
	defer func() {
		if p := recover(); p != nil {
			reply = layout.Reply{Status: layout.Crash, Text: fmt.Sprint("panic: ", p)}
		}
	}()
	reply = f.Answer(request)
	reply.Code = slices.Clone(reply.Code)
	return reply
}
