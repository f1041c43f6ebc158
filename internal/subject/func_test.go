package subject

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Go's fuzzer kills a worker at twice the default timeout, so a lone request must not be given two. The clock is a fake.
func TestAFuncHangsAfterOneTimeoutOfSilence(t *testing.T) {
	const timeout = 5 * time.Second
	for _, c := range []struct {
		seconds []int // that each request takes
		want    []layout.Status
		within  time.Duration
	}{
		{[]int{60}, []layout.Status{layout.Hang}, timeout},
		{[]int{4, 4, 4}, []layout.Status{layout.Bytes, layout.Bytes, layout.Bytes}, 3 * timeout},
		{[]int{1, 60, 1}, []layout.Status{layout.Bytes, layout.Hang, layout.Unasked}, 2 * timeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(time.Minute) // for the call that was given up
			f := Func{Timeout: timeout, Answer: func(r layout.Request) layout.Reply {
				time.Sleep(time.Duration(r.Length) * time.Second)
				return layout.Reply{}
			}}
			var requests []layout.Request
			for _, n := range c.seconds {
				requests = append(requests, layout.Request{Length: n})
			}
			start := time.Now()
			replies, err := f.Ask(t.Context(), requests)
			if err != nil || time.Since(start) > c.within {
				t.Fatalf("%v: %v after %v", c.seconds, err, time.Since(start))
			}
			for i, reply := range replies {
				if reply.Status != c.want[i] {
					t.Errorf("%v: reply %d is %+v", c.seconds, i, reply)
				}
			}
		})
	}
}
