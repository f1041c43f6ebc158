package run_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/command"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A narrowFault shows only in a part of the range of one operation.
type narrowFault struct {
	name  string
	op    layout.Op
	twist twist
}

func misreading(name string, op layout.Op, change func(*request)) narrowFault {
	return narrowFault{op.String() + ": " + name, op, misreads(op, change)}
}

func positionFaults(op layout.Op) []narrowFault {
	moved := func(name string, when func(pos uint64) bool) narrowFault {
		return misreading(name, op, func(r *request) {
			if when(r.Pos) {
				r.Pos--
			}
		})
	}
	return []narrowFault{
		misreading("position in a float64", op, func(r *request) { r.Pos = uint64(float64(r.Pos>>1))<<1 | r.Pos&1 }),
		misreading("position saturates at 2^63", op, func(r *request) { r.Pos = min(r.Pos, 1<<63) }),
		misreading("32-bit position in a float32", op, func(r *request) {
			if r.Mode == 32 {
				r.Pos = uint64(float32(r.Pos))
			}
		}),
		moved("kernel text", func(pos uint64) bool { return pos >= 0xffff_ffff_8000_0000 }),
		moved("a wrong base from 128 KiB to 256 MiB", func(pos uint64) bool { return pos > 1<<17+1<<14 && pos < 1<<28 }),
		moved("a wrong base at 2^41", func(pos uint64) bool { return pos>>41 == 1 }),
	}
}

func narrowFaults() []narrowFault {
	all := []narrowFault{
		misreading("capped at 65,536", layout.Nop, func(r *request) { r.Length = min(r.Length, 1<<16) }),
		misreading("length in 18 bits", layout.Nop, func(r *request) { r.Length &= 1<<18 - 1 }),
		misreading("length in 20 bits", layout.Nop, func(r *request) { r.Length &= 1<<20 - 1 }),
		misreading("length in 8 bits", layout.Bundle, func(r *request) { r.Length &= 0xff }),
		misreading("length in 16 bits", layout.Bundle, func(r *request) { r.Length &= 0xffff }),
		misreading("bundles of at least 16", layout.Bundle, func(r *request) { r.Boundary = max(r.Boundary, 16) }),
		misreading("bundles of at least 2", layout.BundleEnd, func(r *request) { r.Boundary = max(r.Boundary, 2) }),
		{"an empty group is padded", layout.Bundle, on(layout.Bundle, length(0), gives("90"))},
		{"an empty group is not aligned", layout.BundleEnd, on(layout.BundleEnd, length(0), gives(""))},
		{"bundle padding in 16 bits", layout.Bundle, on(layout.Bundle, always, func(r request) reply {
			return reply{Code: nops(r.RightLength() & 0xffff)}
		})},
		{"UD2 for a jump's padding", layout.JCC, on(layout.JCC, func(r request) bool { return r.RightLength() == 2 }, gives("0f0b"))},
		{"IsNop is never true", layout.IsNop, on(layout.IsNop, always, says(layout.No))},
	}
	for _, op := range []layout.Op{layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd} {
		for _, most := range []int{64, 4096, 1 << 19} {
			all = append(all, misreading(fmt.Sprint("boundary capped at ", most), op, func(r *request) {
				r.Boundary, r.Length = min(r.Boundary, most), min(r.Length, most)
			}))
		}
		all = append(all, positionFaults(op)...)
	}
	for _, code := range []string{"660f1b0424", "f30f1a", "0f1a00", "0f1c00", "4c8d00", "498d00", "8d3475", "4c89c0"} {
		all = append(all, narrowFault{"IsNop takes " + code, layout.IsNop, isNopAlso(starts(code))})
	}
	return append(all, positionFaults(layout.JCC)...)
}

// Each encoder has just the one operation, so that no other gives its fault away.
func (f narrowFault) target() run.Target {
	target := twisted(f.twist)
	target.Subject.(*subject.Func).Accepts = func(r request) bool { return r.Op == f.op }
	return target
}

func TestEachNarrowFaultIsCaught(t *testing.T) {
	for _, f := range narrowFaults() {
		if r := checked(t, f.target(), false); len(r.Findings) == 0 {
			t.Errorf("%s: not caught in %d cases", f.name, r.Cases)
		}
	}
}

func TestRandomRequestsReachEachNarrowFault(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	drawn := map[layout.Op][]request{}
	for i := range 200_000 {
		if r := gen.RandomRequest(random, []oracle.Mode{32, 64}[i%2]); r.Context == layout.Plain {
			drawn[r.Op] = append(drawn[r.Op], r)
		}
	}
	for _, f := range narrowFaults() {
		var judge rules.Judge
		target := twisted(f.twist)
		caught := false
		for requests := range slices.Chunk(drawn[f.op], 512) {
			replies, err := target.Ask(t.Context(), requests)
			if err != nil {
				t.Fatal(err)
			}
			for i, r := range requests {
				caught = caught || judge.Reply(r, replies[i]) != nil
			}
			if caught {
				break
			}
		}
		if !caught {
			t.Errorf("%s: not caught in %d requests", f.name, len(drawn[f.op]))
		}
	}
}

// awkTarget pads with 90 up to 64 bytes, and runs more code for each request and at its end.
func awkTarget(each, end string) string {
	return `awk '{ reply = "skip" } $2 == "nop" && $4 <= 64 { reply = $4 ? "" : "-"; for (i = 0; i < $4; i++) reply = reply "90" } ` +
		each + ` { print $1, reply } END { fflush(); ` + end + ` }'`
}

func TestEachFailureAtExitIsCaught(t *testing.T) {
	const lastWords = `echo last words >&2`
	const leak = `if (leak) { system("` + lastWords + `"); exit 23 }`
	right := awkTarget("", "")
	for name, test := range map[string]struct{ line, request string }{
		"abort":                 {right + "; " + lastWords + "; kill -ABRT $$", "nop 64 0"},
		"status 1":              {right + "; " + lastWords + "; exit 1", "nop 64 0"},
		"a slow report":         {right + " | cat; exec >&-; sleep 0.3; " + lastWords + "; exit 1", "nop 64 0"},
		"a leak in all":         {awkTarget("{ leak = 1 }", leak), "nop 64 0"},
		"a leak in one":         {awkTarget("$4 == 37 { leak = 1 }", leak), "nop 64 37"},
		"a leak in one skipped": {awkTarget("$4 == 65 { leak = 1 }", leak), "nop 64 65"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := run.Target{Subject: command.New("target", test.line, 5*time.Second), Command: "check"}
			target.Wants = func(r request) bool { return r.Op == layout.Nop && r.Length < 100 }
			r, err := run.On(panel.New([]oracle.Oracle{model.New()}, &known.List{})).Check(t.Context(), []run.Target{target}, run.DefaultPlan([]oracle.Mode{64}, nil))
			if err != nil || len(r.Findings) != 1 {
				t.Fatalf("%+v, %v", r, err)
			}
			// The command names the request only if that alone has failed again.
			if f := r.Findings[0]; f.Rule != rules.TargetCrash.Name || !strings.HasSuffix(f.Output, "last words") ||
				f.Reproduce != "check --request '"+test.request+"'" {
				t.Errorf("%+v", f)
			}
		})
	}
}
