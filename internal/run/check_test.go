package run_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func only(t *testing.T, findings []report.Finding, rule *rules.Rule) report.Finding {
	t.Helper()
	if len(findings) != 1 || findings[0].Rule != rule.Name {
		t.Fatalf("want one finding of %s, got %+v", rule.Name, findings)
	}
	return findings[0]
}

func cpu(t *testing.T, name string) rules.CPU {
	c, err := rules.ParseCPU(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFindingHasTheSmallestWitness(t *testing.T) {
	target := twisted(repeat(64, "90 8d 76 00"))
	target.Command = "diffrun check twisted"
	f := only(t, checked(t, target, true).Findings, rules.NoEffect)
	if f.Bytes != "908d7600" || f.Offset != 1 || f.Reproduce != "diffrun check twisted --request 'nop 64 4'" ||
		!strings.Contains(f.Message, "top half of RSI") || len(f.Answers) != 4 || f.Count < 1000 {
		t.Errorf("%+v", f)
	}
}

func TestSeparateLengthFaultsStaySeparate(t *testing.T) {
	nop := on(layout.Nop, length(5), gives("90"))
	align := misreads(layout.Align, func(r *request) { r.Pos = min(r.Pos, 1<<32) })
	both := func(r request, right func(request) reply) reply {
		return nop(r, func(r request) reply { return align(r, right) })
	}
	if r := checked(t, twisted(both), false, 64); len(r.Findings) != 2 {
		t.Errorf("want two findings, so that a baseline of one does not hide the other: %+v", r.Findings)
	}
}

func TestFaultOfStateKeepsTheRequestsThatItNeeds(t *testing.T) {
	previous := 0
	target := twisted(on(layout.Nop, func(r request) bool {
		defer func() { previous = r.Length }()
		return r.Length == 9 && previous == 8
	}, gives("90")))
	target.Command, target.Rerun = "one", "all"
	if f := only(t, checked(t, target, false, 64).Findings, rules.ExactLength); f.Reproduce != "one --request 'nop 64 8' --request 'nop 64 9'" || !strings.Contains(f.Message, "earlier requests") {
		t.Errorf("%+v", f)
	}
}

func TestOldestCPU(t *testing.T) {
	target := run.Target{Subject: reference.New(encoder.Intel), Rules: rules.Options{CPU: cpu(t, "i586")}}
	if f := only(t, checked(t, target, false).Findings, rules.CPUSupport); f.Mode != 32 || f.Bytes != "0f1f00" {
		t.Errorf("%+v", f)
	}
	target.Subject = reference.New(encoder.LEA)
	if r := checked(t, target, false, 16, 32); len(r.Findings) > 0 {
		t.Errorf("%+v", r.Findings)
	}
}

func TestExpectAndStyles(t *testing.T) {
	target := run.Target{Subject: reference.New(encoder.LLVM11), Rules: rules.Options{Expect: reference.Style(encoder.V8)}, Styles: reference.Styles()}
	if f := only(t, checked(t, target, false, 64).Findings, rules.ExpectedStyle); f.Request != "nop 64 10" {
		t.Errorf("%+v", f)
	}
	target.Rules.Expect = nil
	if s := checked(t, target, false, 64).Subjects[0]; !slices.Equal(s.Styles, []string{"llvm11"}) || s.NaClRefuses != "" || len(s.Splits) != 32 {
		t.Errorf("%+v", s)
	}
}

func TestNotesDoNotFail(t *testing.T) {
	paddings := func(r request) bool { return r.Op != layout.Layout }
	r := checked(t, run.Target{Subject: reference.New(encoder.Single), Wants: paddings, Rules: rules.Options{Advise: true}}, false, 64)
	only(t, r.Notes, rules.ManyInstructions)
	slow := checked(t, run.Target{Subject: reference.New(encoder.LLVM15), Wants: paddings, Rules: rules.Options{Advise: true, CPU: cpu(t, "atom")}}, false, 64)
	if note := only(t, slow.Notes, rules.ManyPrefixes); note.Request != "nop 64 12" || r.ExitCode() != 0 || slow.ExitCode() != 0 {
		t.Errorf("%+v", note)
	}
}

func TestSixteenBitMode(t *testing.T) {
	only(t, checked(t, twisted16(entry(16, "0f 1f 44 00 00")), true, 16).Findings, rules.NoEffect)
	for _, right := range []twist{entry(16, "66 e9 02 00 00 00 cc cc"), on(layout.Nop, length(49159), func(request) reply {
		return reply{Code: append(unhex("e9 04 c0"), make([]byte, 0xc004)...)}
	})} {
		if r := checked(t, twisted16(right), true, 16); len(r.Findings) > 0 {
			t.Errorf("%+v", r.Findings)
		}
	}
}

func twisted16(change twist) run.Target {
	right := reference.New(encoder.LEA)
	return run.Target{Subject: &subject.Func{Accepts: right.Accepts, Answer: func(r request) reply { return change(r, right.Answer) }}}
}

// oddCPU is hardware on which 66 90 changes a register.
type oddCPU struct{ oracle.Oracle }

func (oddCPU) Info() oracle.Info { return oracle.Info{Name: "cpu", Role: oracle.Hardware} }

func (oddCPU) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range out {
		if out[i] = (oracle.Result{}); string(batch.Inputs[i].Code()) == "\x66\x90" {
			out[i] = oracle.Result{Status: oracle.Accepted, Length: 2, Class: oracle.Other, Effect: oracle.ChangesRegisters}
		}
	}
	return nil
}

func TestTheCPUOverrulesTheModel(t *testing.T) {
	plan := run.ListPlan([]request{{Mode: 64, Length: 2}, {Mode: 64, Length: 3}}, nil)
	panel := panel.New([]oracle.Oracle{oddCPU{model.New()}}, nil)
	r, err := run.On(panel).Check(t.Context(), []run.Target{{Subject: reference.New(encoder.V8)}}, plan)
	if err != nil {
		t.Fatal(err)
	}
	var broken []string
	for _, f := range r.Findings {
		broken = append(broken, f.Rule+" "+f.Bytes)
	}
	if slices.Sort(broken); !slices.Equal(broken, []string{"model-cpu 6690", "no-effect 6690"}) || r.Failing() != 2 {
		t.Error(broken)
	}
}

func TestFaultsTellsOfEachInputAlone(t *testing.T) {
	disowns := false
	target := twisted(func(r request, right func(request) reply) reply {
		switch {
		case r.Op == layout.Nop && r.Length >= 20:
			return reply{Code: nops(19)}
		case r.Op == layout.IsNop && disowns:
			return reply{Status: layout.No}
		}
		return right(r)
	})
	target.Shrink = true
	checker := run.NewChecker(target, panel.New(nil, nil))
	faults := func(text string) *report.Report {
		r, err := checker.Faults(t.Context(), parsed(t, text))
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	for range 2 {
		if f := only(t, faults("nop 64 300").Findings, rules.ExactLength); f.Request != "nop 64 20" || f.Count != 1 {
			t.Errorf("%+v", f)
		}
		if r := faults("nop 64 3"); r != nil {
			t.Errorf("a right reply after a wrong one: %+v", r)
		}
	}
	disowns = true // IsNop has said yes to this NOP before, and must still be asked.
	only(t, faults("nop 64 3").Findings, rules.IsNopAgreement)
}
