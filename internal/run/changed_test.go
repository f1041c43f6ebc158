package run_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A planted fault changes few replies, and a verdict follows from the request and the reply alone. So the tests
// of many faults check the right subject once, and judge only that part of its default check which a fault changes.

// An exchange is one batch of a default check, with the replies of a right assembler.
type exchange struct {
	requests []request
	replies  []reply
}

// passedChecks holds, for each name, a function that runs one check once.
var passedChecks sync.Map

// passedCheck returns the default check of a right assembler, which must pass. The name must tell it from all others.
func passedCheck(t *testing.T, name string, right run.Target, mode oracle.Mode) []exchange {
	t.Helper()
	once, _ := passedChecks.LoadOrStore(fmt.Sprint(name, right.Depth, mode), sync.OnceValues(func() ([]exchange, error) {
		return recordCheck(right, mode)
	}))
	exchanges, err := once.(func() ([]exchange, error))()
	if err != nil {
		t.Fatal(name, err)
	}
	return exchanges
}

func recordCheck(right run.Target, mode oracle.Mode) ([]exchange, error) {
	log := &recorder{Func: right.Subject.(*subject.Func)}
	right.Subject = log
	r, err := run.On(panel.New(nil, nil)).Check(context.Background(), []run.Target{right}, run.DefaultPlan([]oracle.Mode{mode}, nil))
	if err == nil && r.ExitCode() != 0 {
		err = fmt.Errorf("it fails without any fault: %q, %.2000v", r.Errors, r.Findings)
	}
	return log.exchanges, err
}

// A recorder keeps all that a function is asked.
type recorder struct {
	*subject.Func
	exchanges []exchange
}

func (r *recorder) Ask(ctx context.Context, requests []request) ([]reply, error) {
	replies, err := r.Func.Ask(ctx, requests)
	r.exchanges = append(r.exchanges, exchange{slices.Clone(requests), slices.Clone(replies)})
	return replies, err
}

// changedPart is the plan of those requests of a check to which a function gives other replies.
func changedPart(passed []exchange) run.Plan {
	return func(target *run.Target) iter.Seq[[]request] {
		answer := target.Subject.(*subject.Func).Answer
		return func(yield func([]request) bool) {
			for _, batch := range passed {
				var changed []request
				for i, r := range batch.requests {
					if !sameReply(answer(r), batch.replies[i]) {
						changed = append(changed, r)
					}
				}
				if changed != nil && !yield(changed) {
					return
				}
			}
		}
	}
}

// firstBatch ends a plan after one batch.
func firstBatch(plan run.Plan) run.Plan {
	return func(target *run.Target) iter.Seq[[]request] {
		return func(yield func([]request) bool) {
			for batch := range plan(target) {
				yield(batch)
				return
			}
		}
	}
}

func sameReply(a, b reply) bool { return a.Status == b.Status && bytes.Equal(a.Code, b.Code) }
