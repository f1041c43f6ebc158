package subject

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
)

type (
	// A Runner starts an encoder's process once, on some requests.
	Runner = proc.Runner[layout.Request, layout.Reply]
	// A Life is what that gave.
	Life = proc.Life[layout.Reply]
)

// A Worker is a proc.Worker for requests. It makes a reply of each way in which a process can fail.
type Worker struct {
	proc.Worker[layout.Request, layout.Reply]
	work time.Duration
}

// NewWorker returns a worker that shrinks a request only to those that the encoder takes.
func NewWorker(timeout time.Duration, takes func(layout.Request) bool) *Worker {
	w := new(Worker)
	w.Timeout = timeout
	w.Shares, w.Traits, w.Size = gen.Shares, gen.Traits, gen.Size
	w.Simpler = func(r layout.Request) []layout.Request {
		// A layout that must be written may not shrink to one that may be refused.
		refusable := mayRefuse(r)
		return slices.DeleteFunc(gen.Simpler(r), func(s layout.Request) bool { return !takes(s) || !refusable && mayRefuse(s) })
	}
	w.MayRefuse = mayRefuse
	return w
}

// mayRefuse reports whether a refusal may be right. The judge decides whether it is.
func mayRefuse(r layout.Request) bool {
	c := r.Case()
	return r.Op == layout.Layout && !c.SurelyFits(layout.Policy{})
}

// Work is the CPU time of all the runs so far.
func (w *Worker) Work() time.Duration { return w.work }

// Ask returns a reply to each request. With an error, those that were not reached are Unasked.
func (w *Worker) Ask(ctx context.Context, requests []layout.Request, run Runner) ([]layout.Reply, error) {
	outcomes, err := w.Worker.Ask(ctx, requests, func(ctx context.Context, requests []layout.Request, patience time.Duration) (Life, error) {
		life, err := run(ctx, requests, patience)
		w.work += life.Work
		return life, err
	})
	replies := make([]layout.Reply, len(requests))
	witnesses := map[*proc.Failure[layout.Request]]*layout.Witness{}
	for i, outcome := range outcomes {
		replies[i] = replyOf(outcome)
		if f := outcome.Failure; f != nil && f.Witness != nil && f.Fault != proc.TooSlow {
			if witnesses[f] == nil {
				witnesses[f] = witnessOf(f)
			}
			replies[i].Witness = witnesses[f]
		}
	}
	return replies, err
}

// statuses has the reply to a request on which a process fails.
var statuses = map[proc.Fault]layout.Status{proc.Refuses: layout.Error, proc.Dies: layout.Crash, proc.Hangs: layout.Hang}

func replyOf(o proc.Outcome[layout.Request, layout.Reply]) layout.Reply {
	switch {
	case o.Suspected:
		return layout.Reply{Status: layout.Unasked, Dropped: layout.Suspected}
	case o.Failure == nil && o.Answer == nil:
		return layout.Reply{Status: layout.Unasked, Dropped: layout.NoCause}
	case o.Failure == nil:
		return *o.Answer
	case o.Failure.Fault == proc.TooSlow:
		return layout.Reply{Status: layout.Unasked, Dropped: layout.TooSlow}
	case o.Dropped:
		return layout.Reply{Status: layout.Unasked, Dropped: layout.SharesCause}
	}
	reply := layout.Reply{Status: statuses[o.Failure.Fault]}
	if o.Answer != nil { // a reply that came before the failure stands, and is judged too
		reply = *o.Answer
		reply.Exit = layout.FailsAfter
	}
	if o.Failure.Always {
		reply.Exit = layout.FailsAlways
	}
	how, printed, _ := strings.Cut(o.Words, "\n")
	if o.Failure.Once {
		how += "; this was not seen again, so another request may be the cause"
	}
	hasOwnRefusal := reply.Status == layout.Error && reply.Text != ""
	if !hasOwnRefusal {
		reply.Text = strings.TrimSpace(how + "\n" + printed)
	}
	return reply
}

func witnessOf(f *proc.Failure[layout.Request]) *layout.Witness {
	last := len(f.Witness) - 1
	return &layout.Witness{
		Earlier: f.Witness[:last], Request: f.Witness[last], Unshrunk: f.Unshrunk,
		Reply: layout.Reply{Status: statuses[f.Fault], Text: f.Words},
	}
}
