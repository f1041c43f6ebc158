package run_test

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

type (
	request = layout.Request
	reply   = layout.Reply

	// A twist changes some replies of a right encoder, which is its second argument.
	twist func(r request, right func(request) reply) reply
)

var unhex = testenv.Hex

func nops(n int) []byte { return bytes.Repeat([]byte{0x90}, max(n, 0)) }

func pads(r request) bool {
	return r.Op == layout.Nop || r.Op == layout.Align
}

// entry replaces the padding of one length, in one mode or (0) in all.
func entry(mode oracle.Mode, text string) twist {
	code := unhex(text)
	return fill(func(r request, n int) []byte {
		if n == len(code) && (mode == 0 || mode == r.Mode) {
			return code
		}
		return nil
	})
}

// fill replaces the NOP and alignment paddings for which with gives bytes.
func fill(with func(r request, n int) []byte) twist {
	return func(r request, right func(request) reply) reply {
		if pads(r) {
			if code := with(r, r.RightLength()); code != nil {
				return reply{Code: code}
			}
		}
		return right(r)
	}
}

// misreads answers as if the request of one operation were another.
func misreads(op layout.Op, change func(*request)) twist {
	return func(r request, right func(request) reply) reply {
		if r.Op == op {
			change(&r)
		}
		return right(r)
	}
}

// on gives its own reply to some requests of one operation.
func on(op layout.Op, when func(request) bool, with func(request) reply) twist {
	return func(r request, right func(request) reply) reply {
		if r.Op == op && when(r) {
			return with(r)
		}
		return right(r)
	}
}

func always(request) bool             { return true }
func length(n int) func(request) bool { return func(r request) bool { return r.Length == n } }
func gives(text string) func(request) reply {
	return func(request) reply { return reply{Code: unhex(text)} }
}
func says(s layout.Status) func(request) reply {
	return func(request) reply { return reply{Status: s} }
}

func isNopAlso(when func(code string) bool) twist {
	return on(layout.IsNop, func(r request) bool { return when(r.Code) }, says(layout.Yes))
}

func starts(text string) func(string) bool {
	return func(code string) bool { return strings.HasPrefix(code, string(unhex(text))) }
}

// jumpOver pads from 20 to 127 bytes with a short jump that is off by some bytes.
func jumpOver(prefix string, off int) twist {
	return fill(func(_ request, n int) []byte {
		if n < 20 || n > 127 {
			return nil
		}
		head := append(unhex(prefix), 0xeb, byte(n-len(prefix)/2-2+off))
		return append(head, bytes.Repeat([]byte{0xcc}, n-len(head))...)
	})
}

// twisted is the v8 style with a twist. Layouts have a suite of their own.
func twisted(change twist) run.Target {
	right := reference.New(encoder.V8)
	return run.Target{Subject: &subject.Func{
		Label: "twisted", Accepts: func(r request) bool { return r.Op != layout.Layout && right.Accepts(r) }, Timeout: time.Second,
		Answer: func(r request) reply { return change(r, right.Answer) },
	}}
}

// panels holds the oracles without and with the CPU, for one check at a time.
var panels = sync.OnceValues(func() (sets [2]*registry.Set, err error) {
	if sets[0], err = registry.Open(registry.Options{Names: []string{"model", "x86asm", "capstone"}}); err == nil {
		sets[1], err = registry.Open(registry.Options{Names: []string{"model", "x86asm", "capstone", "cpu"}})
	}
	return sets, err
})

func checked(t *testing.T, target run.Target, withCPU bool, modes ...oracle.Mode) *report.Report {
	t.Helper()
	sets, err := panels()
	if err != nil {
		testenv.Missing(t, err)
	}
	set := sets[0]
	if withCPU {
		set = sets[1]
	}
	if modes == nil {
		modes = []oracle.Mode{32, 64}
	}
	target.Depth = gen.Quick
	r, err := run.On(panel.New(set.Oracles, known.BuiltIn())).Check(t.Context(), []run.Target{target}, run.DefaultPlan(modes, nil))
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return !f.Fails() })
	return r
}
