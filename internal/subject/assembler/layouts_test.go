package assembler

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

const llvmPrefixes = llvmJCC + " -x86-pad-max-prefix-size=5"

func isLayout(r layout.Request) bool { return r.Op == layout.Layout }

func parse(t *testing.T, text string) layout.Request {
	t.Helper()
	r, err := layout.ParseRequest("layout " + text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLayoutsAreRightAndIndependentOfTheirNeighbours(t *testing.T) {
	t.Parallel()
	sample := slices.DeleteFunc(gen.Default([]oracle.Mode{32, 64}, gen.Quick, isLayout), func(r layout.Request) bool {
		return report.Hash(r.ItemsText())%8 != 0
	})
	for _, name := range append(Names(), "gas/"+gasJCC, "llvm-mc/"+llvmPrefixes, "nasm/smartalign-k8") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t, name, Options{})[0]
			requests := slices.DeleteFunc(slices.Clone(sample), func(r layout.Request) bool {
				// Go may hang on an alignment right after a label.
				return !subject.Takes(s, r) || name == "go" && labelsAnAlignment(r.Items)
			})
			replies := ask(t, s, requests...)
			slices.Reverse(requests)
			slices.Reverse(replies)
			answered := 0
			judge := rules.Judge{Options: rules.Options{OwnPadding: PolicyOf(s).OwnPadding}}
			for i, again := range ask(t, open(t, name, Options{})[0], requests...) {
				r, reply := requests[i], replies[i]
				if again.Status != reply.Status || !bytes.Equal(again.Code, reply.Code) {
					t.Fatalf("%s: %+v among some, %+v among others", r.ItemsText(), reply, again)
				}
				if reply.Status == layout.Skip {
					continue
				}
				if v := judge.Reply(r, reply); v != nil && !isKnownFault(name, r, v.Rule) {
					t.Errorf("%d %d %s: %x %s: %s", r.Mode, r.Pos, r.ItemsText(), reply.Code, reply.Text, v.Message)
				}
				answered++
				if answered%100 == 0 && reply.Status == layout.Bytes {
					if _, err := s.(subject.Demonstrator).Demonstrate(t.Context(), r, reply); err != nil {
						t.Errorf("%d %d %s: %v", r.Mode, r.Pos, r.ItemsText(), err)
					}
				}
			}
			if answered < 50 {
				t.Errorf("it answers %d of %d", answered, len(requests))
			}
		})
	}
}

// isKnownFault reports the faults that docs/faults.md lists.
func isKnownFault(name string, r layout.Request, rule *rules.Rule) bool {
	c := r.Case()
	hasLEB := layout.Has(r.Items, layout.ULEBItem) || layout.Has(r.Items, layout.SLEBItem)
	switch {
	case rule == rules.BranchTarget && !c.SurelyFits(layout.Policy{}): // it does not refuse
		return name != "go"
	case strings.HasPrefix(name, "gas") && hasLEB:
		return true
	case name == "gas/"+gasJCC && rule == rules.TargetError: // it counts the room for its padding against a bundle
		return c.Bundle != 0
	case name == "gas/"+gasJCC && rule == rules.JCCErratum:
		return layout.Has(r.Items, layout.NopItem)
	case name == "go":
		return r.Mode == 32 && layout.Has(r.Items, layout.JcxzItem)
	}
	return rule == map[string]*rules.Rule{"tcc": rules.NoEffect, "gas/" + gasJCC: rules.InterruptShadow, "llvm-mc/" + llvmPrefixes: rules.PrefixPadding}[name]
}

func labelsAnAlignment(items []layout.Item) bool {
	for i, it := range items[1:] {
		if it.Kind == layout.AlignItem && items[i].Kind == layout.LabelItem {
			return true
		}
	}
	return false
}

func TestEveryInstructionKeepsItsBytes(t *testing.T) {
	// The other direction of MOV, a long form of ADD, a prefix that nothing needs, ENDBR64, and what is no instruction yet.
	odd := []string{"\x8b\xc1", "\x81\xc1\x01\x00\x00\x00", "\x2e\xfc", "\xf3\x0f\x1e\xfa", "\x0f\x18\xf8"}
	for name, leastSpelled := range map[string]int{"gas": 90, "llvm-mc": 90, "nasm": 90, "yasm": 90, "fasm": 90, "tcc": 50, "go": 60} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, codes := open(t, name, Options{})[0].(*assembler), slices.Clone(odd)
			for _, in := range gen.Instructions(64) {
				codes = append(codes, in.Code)
			}
			var requests []layout.Request
			for _, code := range codes {
				requests = append(requests, layout.NewLayout(64, 5, []layout.Item{{Kind: layout.OpItem, Code: code}}))
			}
			spelled := 0
			for i, reply := range ask(t, a, requests...) {
				if string(reply.Code) != codes[i] {
					t.Errorf("%x: got %+v", codes[i], reply)
				}
				if i >= len(odd) && a.spelled(64)[codes[i]] != "" {
					spelled++
				}
			}
			if all := len(codes) - len(odd); 100*spelled < leastSpelled*all {
				t.Errorf("only %d of %d are mnemonics", spelled, all)
			}
		})
	}
}

func TestACrashOnAMnemonicIsNotWrittenAround(t *testing.T) {
	s := twistedGas(t, `grep -qsx sti "$in" && kill -SEGV $$`, 0)
	requests := []layout.Request{parse(t, "64 0 op:fb"), parse(t, "64 0 op:fa")}
	got := ask(t, s, requests...)
	demo, err := s.(subject.Demonstrator).Demonstrate(t.Context(), requests[0], got[0])
	if got[0].Status != layout.Crash || string(got[1].Code) != "\xfa" || err != nil || !strings.Contains(demo.Source, "sti") {
		t.Errorf("got %+v, %+v, %v", got, demo, err)
	}
	if _, err := s.(subject.Demonstrator).Demonstrate(t.Context(), requests[1], got[0]); err == nil {
		t.Error("it confirms a crash that does not happen")
	}
}

func TestWhatALayoutCannotSayIsSkipped(t *testing.T) {
	for _, c := range []struct{ name, request, want string }{
		{"nasm", "32 4294901760 addr:0 label:0", "\xb8\x05\x00\xff\xff"},
		{"yasm", "16 256 addr:0 label:0", "\xb8\x03\x01"},
		{"fasm", "32 4099 addr:0 align:4 label:0", "\xb8\x08\x10\x00\x00"},
		{"gas", "32 4096 addr:0 label:0", "\xb8\x05\x10\x00\x00"},
		{"gas", "64 4294967296 label:0 pointer:0", "\x00\x00\x00\x00\x01\x00\x00\x00"},
		{"gas", "64 0 lock op:fc unlock", ""},
		{"gas", "64 15 bundles:16 lock op:fc op:f8 unlock", "\x90\xfc\xf8"},
		{"gas/" + gasJCC, "64 15 bundles:16 lock op:fc op:f8 unlock", ""},
		{"gas", "64 30 jcc label:0 jmp:0", ""},
		{"gas/" + gasJCC, "64 31 jcc label:0 jmp:0", "\x90\xeb\xfd"},
		{"gas/" + gasJCC, "64 31 jcc op:c3", ""},
		{"gas", "64 1 align-max:4:0 op:fc", ""},
		{"nasm", "64 0 nop:3", ""},
		{"llvm-mc/-triple=x86_64-apple-darwin", "64 15 bundles:16 op:89c8", ""},
		{"tcc", "64 0 loop:0 label:0", ""},
		{"tcc", "64 0 jmp:0 extern:0:4096", ""},
		{"go", "64 1 align:4", ""},
		{"go", "64 0 jmp:0 label:0 jmp:1 op:fc label:1", "\xeb\x00\xeb\x01\xfc"},
	} {
		got := ask(t, open(t, c.name, Options{})[0], parse(t, c.request))[0]
		if string(got.Code) != c.want || (got.Status == layout.Skip) != (c.want == "") {
			t.Errorf("%s, %s: got %+v", c.name, c.request, got)
		}
	}
}

func TestAJumpAfterAnInstructionInBytesIsNotHeldToTheErratum(t *testing.T) {
	for jcc, want := range map[bool]layout.Status{false: layout.Bytes, true: layout.Skip} {
		if got := ask(t, open(t, "gas", Options{Flags: gasJCC, JCC: jcc})[0], parse(t, "64 28 label:0 op:8bc1 jmp:0"))[0]; got.Status != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestABundledLayoutIsHeldToTheErratumOrSkipped(t *testing.T) {
	for name, want := range map[string]int{"gas/" + gasJCC: 4, "llvm-mc/" + llvmJCC: 0} {
		got := ask(t, open(t, name, Options{JCC: true})[0], parse(t, "64 30 bundles:32 label:0 jmp:0"))[0]
		if len(got.Code) != want || (got.Status == layout.Skip) != (want == 0) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestBundlesOfEachSizeShareAFileOfGas(t *testing.T) {
	s := twistedGas(t, `[ $(grep -c '^.section' "$in") = 4 ] || exit 1`, 0)
	got := ask(t, s, parse(t, "64 15 bundles:16 label:0 jmp:0"), parse(t, "64 15 bundles:32 label:0 jmp:0"),
		parse(t, "64 31 bundles:32 label:0 jmp:0"), parse(t, "64 31 label:0 jmp:0"))
	for i, want := range []int{3, 2, 3, 2} {
		if len(got[i].Code) != want {
			t.Errorf("layout %d: got %+v", i, got[i])
		}
	}
}

// The script acts on a JNE right before a CALL, which about one default layout in fifty has.
func TestHangsAndCrashesAreShrunkAndLoseNoOtherLayout(t *testing.T) {
	t.Parallel()
	const onPair = `grep -sA1 '^jne' "$in" | grep -q '^call' && `
	hasPair := func(r layout.Request) bool {
		return gen.Traits(r)[[2]*layout.Kind{layout.JneItem, layout.CallItem}]
	}
	wants := func(r layout.Request) bool {
		// GNU as has faults of its own in differences.
		hasDifference := slices.ContainsFunc(r.Items, func(it layout.Item) bool { return it.Kind.Refers == layout.Difference })
		return isLayout(r) && !hasDifference && (hasPair(r) && len(r.Items) <= 200 || len(r.Items) <= 6)
	}
	right := verdict(t, run.Target{Subject: twistedGas(t, "", 0), Wants: wants}, 64)
	for script, want := range map[string]*rules.Rule{
		"while :; do :; done": rules.TargetHang, "exec sleep 60": rules.TargetHang, "kill -SEGV $$": rules.TargetCrash,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			r := verdict(t, run.Target{Subject: twistedGas(t, onPair+script, 300*time.Millisecond), Wants: wants}, 64)
			if len(r.Findings) != 1 || r.Cases+r.Dropped() != right.Cases || r.Cases < right.Cases/2 {
				t.Fatalf("%d of %d cases, findings %+v", r.Cases, right.Cases, r.Findings)
			}
			if f := r.Findings[0]; f.Rule != want.Name || f.Count < 2 || len(strings.Fields(f.Request)) > 3+3 || f.Demo == nil {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestASlowLayoutIsNoHang(t *testing.T) {
	t.Parallel()
	s := twistedGas(t, `grep -qs '^call' "$in" && sleep 1`, 4*time.Second)
	requests := []layout.Request{parse(t, "64 0 label:0 call:0"), parse(t, "64 0 label:0 jmp:0")}
	if r := verdictOn(t, run.Target{Subject: s}, run.ListPlan(requests, nil)); len(r.Findings) > 0 || r.Cases != 2 {
		t.Errorf("%d cases, findings %+v", r.Cases, r.Findings)
	}
}
