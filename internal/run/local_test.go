package run_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

// spoiled gives the reference's reply to a request, with a change or two if the draw says so.
func spoiled(random *rand.Rand, right reply) reply {
	code := slices.Clone(right.Code)
	for range random.IntN(3) {
		at := random.IntN(len(code) + 1)
		switch random.IntN(3) {
		case 0:
			code = slices.Insert(code, at, []byte("\x90\x90\x90\x90")[:1+random.IntN(4)]...)
		case 1:
			code = append(code, 0x90)
		default:
			code = slices.Delete(code, at, min(at+1, len(code)))
		}
	}
	right.Code = code
	return right
}

func TestAVerdictIsTheSameAloneInAnyBatchAndAfterAnyOtherReplies(t *testing.T) {
	random, answer := rand.New(rand.NewPCG(1, 2)), reference.New("").Answer
	var requests []request
	replies := map[layout.Key]reply{}
	for len(requests) < 600 {
		r := gen.RandomLayout(random, []oracle.Mode{16, 32, 64}[random.IntN(3)])
		if random.IntN(4) == 0 {
			r = request{Op: layout.Align, Mode: r.Mode, Boundary: 16, Pos: random.Uint64N(1000)}
		}
		if _, have := replies[r.Key()]; !have && len(r.Items) < 100 {
			requests = append(requests, r)
			replies[r.Key()] = spoiled(random, answer(r))
		}
	}
	// Whatever else the checker asks gets right replies, so that those would sway a judge that learns.
	target := run.Target{Subject: &subject.Func{Label: "stored", Answer: func(r request) reply {
		if stored, ok := replies[r.Key()]; ok {
			return stored
		}
		return answer(r)
	}}}

	for _, options := range []rules.Options{{}, {OwnPadding: true}, {JCC: true}} {
		alone, wrong := map[layout.Key]string{}, 0
		verdict := func(judge *rules.Judge, r request) string {
			v := judge.Reply(r, replies[r.Key()])
			if judge.Image().Undecided {
				return "undecided"
			}
			if v == nil {
				return ""
			}
			return fmt.Sprint(v.Rule.Name, v.Cause, v.Item, v.Message)
		}
		for _, r := range requests {
			alone[r.Key()] = verdict(&rules.Judge{Options: options}, r)
			if alone[r.Key()] != "" {
				wrong++
			}
		}
		if wrong < 100 || wrong > len(requests)-100 {
			t.Fatalf("%+v: %d of %d replies are wrong, which shows too little", options, wrong, len(requests))
		}

		random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
		judge := rules.Judge{Options: options}
		for _, r := range requests {
			if got := verdict(&judge, r); got != alone[r.Key()] {
				t.Errorf("%s: alone %q, after others %q", r, alone[r.Key()], got)
			}
		}

		passed := map[layout.Key]bool{}
		target.Rules = options
		target.OnRight = func(r request, _ []byte) { passed[r.Key()] = true }
		checker := run.NewChecker(target, panel.New(nil, nil))
		for batch := range slices.Chunk(requests, 1+random.IntN(200)) {
			if err := checker.Check(t.Context(), batch); err != nil {
				t.Fatal(err)
			}
		}
		for _, r := range requests {
			if replies[r.Key()].Status == layout.Bytes && passed[r.Key()] != (alone[r.Key()] == "") {
				t.Errorf("%s: alone %q, but in a batch passed is %v", r, alone[r.Key()], passed[r.Key()])
			}
		}
	}
}

// checkedWith checks an assembler on some layouts, as one that gets notes.
func checkedWith(t *testing.T, options rules.Options, answer func(request) reply, layouts []string) *report.Report {
	t.Helper()
	var requests []request
	for _, text := range layouts {
		r, err := layout.ParseRequest("layout " + text)
		if err != nil {
			t.Fatal(err)
		}
		requests = append(requests, r)
	}
	options.Advise = true
	target := run.Target{Rules: options, Subject: &subject.Func{Label: "planted", Answer: answer}}
	r, err := run.On(panel.New(nil, nil)).Check(t.Context(), []run.Target{target}, run.ListPlan(requests, nil))
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r
}

func rulesBroken(r *report.Report) (names []string) {
	for _, f := range r.Findings {
		names = append(names, f.Rule)
	}
	return slices.Compact(names)
}

func TestPaddingAtTheEndExcusesNoOtherPadding(t *testing.T) {
	layouts := []string{"64 0 op:fc op:c3", "64 3 label:0 op:fc jmp:0", "64 8 align:8 op:c3"}
	for quirk, want := range map[string][]string{"plain": nil, "pads what is aligned": {"least-length"}} {
		padsItsEnd := func(r request) reply {
			code := assembleToy(r, addsNothing, quirk).Code
			return reply{Code: append(code, strings.Repeat("\x90", layout.Distance(r.Pos+uint64(len(code)), 16))...)}
		}
		if got := rulesBroken(checkedWith(t, rules.Options{}, padsItsEnd, layouts)); !slices.Equal(got, want) {
			t.Errorf("%s: %v", quirk, got)
		}
		if got := rulesBroken(checkedWith(t, rules.Options{OwnPadding: true}, padsItsEnd, layouts)); got != nil {
			t.Errorf("%s, with OwnPadding: %v", quirk, got)
		}
	}
}

func TestTheTwinWithUnusedLabelsIsJudged(t *testing.T) {
	var layouts []string
	for n := range 64 {
		layouts = append(layouts, fmt.Sprintf("64 0 op:fc nop:%d label:0 jmp:0", n))
	}
	for quirk, want := range map[string][]string{"plain": nil, "a label is lost beside another": {"branch-target"}} {
		answer := func(r request) reply { return assembleToy(r, addsNothing, quirk) }
		if got := rulesBroken(checkedWith(t, rules.Options{}, answer, layouts)); !slices.Equal(got, want) {
			t.Errorf("%s: %v", quirk, got)
		}
	}
	longerWithLabels := func(r request) reply {
		if len(r.Items) > 4 {
			return assembleToy(r, addsNothing, "always long")
		}
		return assembleToy(r, addsNothing, "plain")
	}
	r := checkedWith(t, rules.Options{}, longerWithLabels, layouts)
	if len(r.Findings) != 0 || len(r.Notes) != 1 || r.Notes[0].Rule != rules.UnusedLabel.Name {
		t.Errorf("a twin that is right but differs: %+v, %+v", r.Findings, r.Notes)
	}
}
