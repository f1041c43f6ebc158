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
}

// Name returns the label.
func (f *Func) Name() string { return f.Label }

// Takes reports whether the encoder can be asked the request.
func (f *Func) Takes(r layout.Request) bool {
	return r.Context == layout.Plain && (f.Accepts == nil || f.Accepts(r))
}

// Ask calls Answer for each request. A panic is a Crash. A goroutine cannot be
// stopped, so after a Hang the encoder is asked nothing more.
func (f *Func) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	var mu sync.Mutex
	var abandoned bool
	replies := make([]layout.Reply, 0, len(requests))
	done := make(chan struct{})
	work := func() {
		defer close(done)
		for _, request := range requests {
			reply := f.answer(request)
			mu.Lock()
			if abandoned {
				mu.Unlock()
				return
			}
			replies = append(replies, reply)
			mu.Unlock()
		}
	}
	switch {
	case f.hung:
	case f.Timeout == 0:
		work()
	default:
		go work()
		for answered, waiting := 0, true; waiting; {
			select {
			case <-done:
				waiting = false
			case <-time.After(f.Timeout):
				mu.Lock()
				if len(replies) == answered && answered < len(requests) {
					replies = append(replies, layout.Reply{Status: layout.Hang, Text: fmt.Sprint("no return within ", f.Timeout)})
					f.hung, abandoned, waiting = true, true, false
				}
				answered = len(replies)
				mu.Unlock()
			}
		}
	}
	for len(replies) < len(requests) {
		replies = append(replies, layout.Reply{Status: layout.Unasked})
	}
	return replies, ctx.Err()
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
