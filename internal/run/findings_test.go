package run_test

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

func reportOn(ctx context.Context, t *testing.T, target run.Target, plan run.Plan) *report.Report {
	t.Helper()
	r, err := run.On(panel.New(nil, nil)).Check(ctx, []run.Target{target}, plan)
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r
}

// plantedEncoder has one of the faults, and starts anew with each batch.
func plantedEncoder(t *testing.T, fault int) run.Target {
	var change twist
	target := twisted(func(r request, right func(request) reply) reply { return change(r, right) })
	target.Command = "check"
	target.Subject = restarting{target.Subject.(*subject.Func), func() { change = faults(t.Context().Done())[fault].twist }}
	return target
}

// wantFewAndReproduced checks the findings on one planted fault. There are at most three
// in a mode, and the requests in the reproduce line of each make a fresh target fail.
func wantFewAndReproduced(t *testing.T, fresh func() run.Target, findings []report.Finding) {
	t.Helper()
	perMode := map[oracle.Mode]int{}
	for _, f := range findings {
		perMode[f.Mode]++
		if perMode[f.Mode] > 3 {
			t.Errorf("%s: a fourth finding in one mode, on %.200s", f.ID, f.Request)
		}
		words, _ := shellquote.Split(f.Reproduce)
		var requests []request
		for i, word := range words {
			if word == "--request" {
				r, _ := layout.ParseRequest(words[i+1])
				requests = append(requests, r)
			}
		}
		if reportOn(t.Context(), t, fresh(), run.ListPlan(requests, nil)).Failing() == 0 {
			t.Errorf("%s: %.300q passes", f.ID, f.Reproduce)
		}
	}
}

func parsed(t *testing.T, texts ...string) (requests []request) {
	t.Helper()
	for _, text := range texts {
		r, err := layout.ParseRequest(text)
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, r)
	}
	return requests
}

// withWrongJumps is the reference, but its near jumps of some kinds go one byte too far.
func withWrongJumps(wrong func(*layout.Kind) bool) run.Target {
	right := reference.New(encoder.V8)
	return run.Target{Subject: &subject.Func{Label: "jumps", Answer: func(r request) reply {
		answer := right.Answer(r)
		// Only the first item is looked at, since its place is known.
		if len(r.Items) > 0 && r.Items[0].Kind.Branches() && wrong(r.Items[0].Kind) && len(answer.Code) > 6 {
			if at := bytes.IndexByte([]byte{0xe9, 0x0f}, answer.Code[0]); at >= 0 {
				answer.Code[1+at]++
			}
		}
		return answer
	}}}
}

func TestShrinkingBringsKindsToTheirSimplest(t *testing.T) {
	requests := parsed(t, "layout 64 4096 jg:3 op:fc align-max:16:9 data:"+strings.Repeat("11", 200)+" label:3 op:c3", "layout 64 64 jl:0 op:fc extern:0:900")
	for want, wrong := range map[string]func(*layout.Kind) bool{
		"jmp":   func(*layout.Kind) bool { return true },
		"jne":   func(kind *layout.Kind) bool { return kind != layout.JmpItem },
		"jg jl": func(kind *layout.Kind) bool { return kind.Name == "jg" || kind.Name == "jl" },
	} {
		var causes []string
		for _, f := range reportOn(t.Context(), t, withWrongJumps(wrong), run.ListPlan(requests, nil)).Findings {
			causes = append(causes, f.Cause)
		}
		slices.Sort(causes)
		if got := strings.Join(causes, " "); got != want {
			t.Errorf("the causes are %q, want %q", got, want)
		}
	}
}

func TestAHugeLayoutShrinksByHalves(t *testing.T) {
	target := withWrongJumps(func(*layout.Kind) bool { return true })
	f, items := target.Subject.(*subject.Func), 0
	answer := f.Answer
	f.Answer = func(r request) reply {
		items += len(r.Items)
		return answer(r)
	}
	huge := parsed(t, "layout 64 0 jne:0"+strings.Repeat(" op:fc", layout.MaxItems-2)+" label:0")
	findings := reportOn(t.Context(), t, target, run.ListPlan(huge, nil)).Findings
	if len(findings) != 1 || findings[0].Cause != "jmp" || findings[0].Unshrunk || items > 3*layout.MaxItems {
		t.Errorf("%d items were asked: %.500v", items, findings)
	}
}

func TestAWitnessThatWasNotShrunkToTheEndSaysSo(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	target := withWrongJumps(func(*layout.Kind) bool { return true })
	f, asked := target.Subject.(*subject.Func), 0
	answer := f.Answer
	f.Answer = func(r request) reply {
		asked++
		if asked == 2 {
			cancel()
		}
		return answer(r)
	}
	r := reportOn(ctx, t, target, run.ListPlan(parsed(t, "layout 64 0 jg:0 op:fc nop:200 label:0"), nil))
	if len(r.Findings) != 1 || !r.Findings[0].Unshrunk || !r.Partial || asked != 2 {
		t.Errorf("%d requests: %+v", asked, r)
	}
}

func TestShardsGiveTheFindingsOfTheWholeCheck(t *testing.T) {
	modes := []oracle.Mode{32, 64}
	for _, quirk := range []string{"1 pass", "drops a jump to the next item"} {
		target := toyTarget(addsNothing, quirk, basicItems)
		whole, merged := reportOn(t.Context(), t, target, run.DefaultPlan(modes, nil)), new(report.Report)
		for i := range 3 {
			merged.Join(reportOn(t.Context(), t, target, run.DefaultPlan(modes, &report.Shard{Index: i, Count: 3})))
		}
		merged.Normalize()
		want, _ := json.Marshal(whole.Findings)
		if got, _ := json.Marshal(merged.Findings); !bytes.Equal(got, want) || len(whole.Findings) == 0 {
			t.Errorf("%s: got %s\nwant %s", quirk, got, want)
		}
	}
}

// A hangsOnCall is the toy as a process, which falls silent on each layout with a call and then gives no reply at all.
type hangsOnCall struct {
	*subject.Func
	worker *subject.Worker
}

func (s hangsOnCall) Ask(ctx context.Context, requests []request) ([]reply, error) {
	return s.worker.Ask(ctx, requests, func(_ context.Context, requests []request, _ time.Duration) (life subject.Life, _ error) {
		if slices.ContainsFunc(requests, func(r request) bool { return layout.Has(r.Items, layout.CallItem) }) {
			life.Silent, life.Fault = true, proc.Hangs
			return life, nil
		}
		for _, r := range requests {
			life.Answers = append(life.Answers, new(s.Answer(r)))
		}
		return life, nil
	})
}

func TestAKnownHangHidesNoOtherFault(t *testing.T) {
	check := func(quirk string) *report.Report {
		target := toyTarget(addsNothing, quirk, nil)
		toy := target.Subject.(*subject.Func)
		target.Subject = hangsOnCall{toy, subject.NewWorker(time.Second, toy.Takes)}
		return reportOn(t.Context(), t, target, run.DefaultPlan([]oracle.Mode{64}, nil))
	}
	baseline := check("plain")
	if hang := only(t, baseline.Findings, rules.TargetHang); hang.Cause != "call" || baseline.Cases < 2*baseline.Dropped() {
		t.Errorf("%d cases, %d dropped: %+v", baseline.Cases, baseline.Dropped(), hang)
	}
	for quirk, want := range map[string]int{"plain": 0, "reaches 128": 1} {
		r := check(quirk)
		r.ApplyBaseline(baseline)
		if r.ExitCode() != want || r.Failing() != want {
			t.Errorf("%s: exit status %d, %+v", quirk, r.ExitCode(), r.Findings)
		}
	}
}

func TestARunThatDropsRequestsForNoKnownCauseIsNeverOK(t *testing.T) {
	check := func() *report.Report {
		target := twisted(on(layout.Nop, length(2), func(request) reply { <-t.Context().Done(); return reply{} }))
		target.Subject.(*subject.Func).Timeout = 300 * time.Millisecond
		return reportOn(t.Context(), t, target, run.ListPlan(parsed(t, "nop 64 1", "nop 64 2", "nop 64 3"), nil))
	}
	r := check()
	r.ApplyBaseline(check())
	if r.Failing() != 0 || r.ExitCode() != 2 {
		t.Errorf("exit status %d: %+v", r.ExitCode(), r)
	}
}
