package run_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

var basicItems = []*layout.Kind{layout.OpItem, layout.LabelItem, layout.JmpItem, layout.AlignItem}

// toyTarget skips a layout with any but the known items, if those are given.
func toyTarget(h habit, quirk string, known []*layout.Kind) run.Target {
	if known == nil {
		known = layout.Kinds[:20]
	}
	ownPadding := strings.HasPrefix(quirk, "NOPs b") || quirk == "a jump over NOPs before each jmp"
	return run.Target{Depth: gen.Quick, Rules: rules.Options{OwnPadding: ownPadding, JCC: h != addsNothing && quirk != "a jump may end on a window"}, Subject: &subject.Func{
		Label: "toy", Accepts: func(r request) bool { return r.Op == layout.Layout },
		Answer: func(r request) reply {
			if known != nil && slices.ContainsFunc(r.Items, func(it layout.Item) bool { return !slices.Contains(known, it.Kind) }) {
				return reply{Status: layout.Skip}
			}
			return assembleToy(r, h, quirk)
		},
	}}
}

// A layoutFault is a quirk of the toy that is wrong.
type layoutFault struct {
	quirk string
	rule  *rules.Rule
	mode  oracle.Mode
	habit habit
	basic bool // it shows with op, label, jmp and align alone, so the toy is given no more
	items int  // the most in its witness, if it takes over 12 to show it
}

var layoutFaults = []layoutFault{
	{quirk: "reaches 128", rule: rules.BranchTarget, mode: 32, basic: true},
	{quirk: "reaches -129", rule: rules.BranchTarget, mode: 16, basic: true},
	{quirk: "jne reaches 128", rule: rules.BranchTarget, mode: 64},
	{quirk: "a locked jump reaches 128", rule: rules.BranchTarget, mode: 64},
	{quirk: "reach back counts from the start", rule: rules.BranchTarget, mode: 64},
	{quirk: "reach in 9 bits", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "reach leaves out the last alignment", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "reach leaves out own padding", rule: rules.BranchTarget, mode: 64, habit: padsJumps},
	{quirk: "1 pass", rule: rules.BranchTarget, mode: 32, basic: true, items: 16},
	{quirk: "2 passes", rule: rules.BranchTarget, mode: 64, basic: true, items: 20},
	{quirk: "gives up on a chain", rule: rules.TargetError, mode: 64},
	{quirk: "long jne counts 5 bytes", rule: rules.BranchTarget, mode: 32},
	{quirk: "long jne is je", rule: rules.ItemOrder, mode: 16},
	{quirk: "displacements in 16 bits", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "a LEA's displacement in 16 bits", rule: rules.BranchTarget, mode: 64},
	{quirk: "LEA back counts from its displacement", rule: rules.BranchTarget, mode: 64},
	{quirk: "an address lacks the base", rule: rules.BranchTarget, mode: 16},
	{quirk: "an address in 31 bits", rule: rules.BranchTarget, mode: 32},
	{quirk: "addresses skip padding", rule: rules.BranchTarget, mode: 64},
	{quirk: "jumps skip data", rule: rules.BranchTarget, mode: 64},

	{quirk: "Go: a label on an alignment stays behind", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "a label after an alignment is bound before it", rule: rules.BranchTarget, mode: 32, basic: true},
	{quirk: "a label is lost beside another", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "a label at the very end is not bound", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "a jump to itself looks unresolved", rule: rules.BranchTarget, mode: 64, basic: true},
	{quirk: "labels in a byte", rule: rules.BranchTarget, mode: 64},
	{quirk: "8 fixups for a label", rule: rules.BranchTarget, mode: 32, basic: true},

	{quirk: "iasm: labels and padding come from different passes", rule: rules.ExactLength, mode: 64, basic: true},
	{quirk: "padding is stale after relaxation", rule: rules.ExactLength, mode: 32, basic: true},
	{quirk: "asmjit: the base is ignored", rule: rules.ExactLength, mode: 64, basic: true},
	{quirk: "the base is a float", rule: rules.ExactLength, mode: 64, basic: true},
	{quirk: "the address is a signed int32", rule: rules.LeastLength, mode: 32, basic: true},
	{quirk: "a NOP before each alignment", rule: rules.LeastLength, mode: 64, basic: true}, // which has the bytes of the next
	{quirk: "pads what is aligned", rule: rules.LeastLength, mode: 64, basic: true},
	{quirk: "padding in a byte", rule: rules.ExactLength, mode: 64, basic: true},
	{quirk: "a second alignment is dropped", rule: rules.ExactLength, mode: 64, basic: true},
	{quirk: "an alignment at the end is dropped", rule: rules.ExactLength, mode: 16, basic: true},
	{quirk: "the offset is subtracted", rule: rules.ExactLength, mode: 64},
	{quirk: "limits and offsets in a byte", rule: rules.ExactLength, mode: 64},
	{quirk: "align-max stops at its limit", rule: rules.ExactLength, mode: 64},
	{quirk: "align-max pads up to its limit", rule: rules.ExactLength, mode: 32},
	{quirk: "a limit of 0 is no limit", rule: rules.ExactLength, mode: 64},
	{quirk: "zeros after data", rule: rules.NoEffect, mode: 64},
	{quirk: "jumps too far over padding", rule: rules.JumpTarget, mode: 64, basic: true},
	{quirk: "splits a long patch", rule: rules.PatchSite, mode: 64},
	{quirk: "traps are NOPs", rule: rules.TrapPadding, mode: 64},
	{quirk: "a fill of 0 is no fill", rule: rules.ItemOrder, mode: 64},

	{quirk: "drops a jump to the next item", rule: rules.ItemOrder, mode: 64, basic: true},
	{quirk: "drops what follows a jump", rule: rules.ItemOrder, mode: 32, basic: true},
	{quirk: "a call before RET is a jump", rule: rules.ItemOrder, mode: 64},
	{quirk: "data stops at a zero", rule: rules.ItemOrder, mode: 64},

	{quirk: "own padding is zeros", rule: rules.NoEffect, mode: 64, habit: padsJumps},
	{quirk: "pads inside lock", rule: rules.LockedGroup, mode: 64, habit: padsJumps},
	{quirk: "pads after STI", rule: rules.InterruptShadow, mode: 64, habit: padsJumps, basic: true},
	{quirk: "gas: an alignment hides STI", rule: rules.InterruptShadow, mode: 64, habit: padsJumps, basic: true},
	{quirk: "a label ends the shadow", rule: rules.InterruptShadow, mode: 64, habit: padsJumps},
	{quirk: "pads after POP SS", rule: rules.InterruptShadow, mode: 32, habit: padsJumps, basic: true},
	{quirk: "pads after a load of SS from memory", rule: rules.InterruptShadow, mode: 16, habit: padsJumps, basic: true},
	{quirk: "a prefix hides a load of SS", rule: rules.InterruptShadow, mode: 64, habit: padsJumps, basic: true},
	{quirk: "a jump may end on a window", rule: rules.JCCErratum, mode: 64},
	{quirk: "bundles split a group", rule: rules.LockedGroup, mode: 64},
	{quirk: "bundles forget long jumps", rule: rules.BundleCrossing, mode: 32},
	{quirk: "NOPs cross bundles", rule: rules.BundleCrossing, mode: 64},

	{quirk: "LLVM: NOTRACK", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "DS on EBP", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "DS on ESP", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "SS for an index of EBP", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "DS on BP+DI", rule: rules.PrefixPadding, mode: 16, habit: prefixesJump, basic: true},
	{quirk: "DS in the third map", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "SS on an absolute address", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "CS on a moffs", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "CS on a string instruction", rule: rules.PrefixPadding, mode: 16, habit: prefixesJump, basic: true},
	{quirk: "prefixes overrule a segment", rule: rules.PrefixPadding, mode: 32, habit: prefixesJump, basic: true},
	{quirk: "prefixes after REX", rule: rules.PrefixPadding, mode: 64, habit: prefixesJump, basic: true},
	{quirk: "prefixes past 15 bytes", rule: rules.PrefixPadding, mode: 64, habit: prefixesJump, basic: true},
	{quirk: "66 on VEX", rule: rules.PrefixPadding, mode: 64, habit: prefixesJump, basic: true},
	{quirk: "66 on a push", rule: rules.PrefixPadding, mode: 64, habit: prefixesJump, basic: true},

	// Each pass takes a jump and a label.
	{quirk: "10 passes", rule: rules.BranchTarget, mode: 64, items: 4 * 11},
	{quirk: "20 passes", rule: rules.BranchTarget, mode: 32, items: 4 * 21},
	{quirk: "50 passes", rule: rules.BranchTarget, mode: 16, items: 4 * 51},
}

func TestEachLayoutFaultIsMetOftenAndShrunk(t *testing.T) {
	const often, fewItems = 3, 12
	for _, f := range layoutFaults {
		t.Run(f.quirk, func(t *testing.T) {
			t.Parallel()
			var known []*layout.Kind
			if f.basic {
				known = basicItems
			}
			passed := passedCheck(t, fmt.Sprint("toy", f.habit, f.basic), toyTarget(f.habit, "plain", known), f.mode)
			faulty := toyTarget(f.habit, f.quirk, known)
			faulty.Command = "check"
			findings := reportOn(t.Context(), t, faulty, changedPart(passed)).Findings
			var count int64
			wantFewAndReproduced(t, func() run.Target { return toyTarget(f.habit, f.quirk, known) }, findings)
			for _, finding := range findings {
				if finding.Rule == f.rule.Name {
					count += finding.Count
				}
				if items := len(strings.Fields(finding.Request)) - 3; items > max(f.items, fewItems) {
					t.Errorf("a witness of %d items: %s", items, finding.Request)
				}
			}
			if count < often {
				t.Errorf("%d layouts break %s", count, f.rule.Name)
			}
		})
	}
}

func TestUnusualRightAssemblersRaiseNoAlarm(t *testing.T) {
	for _, c := range []struct {
		quirk string
		habit habit
		known []*layout.Kind
	}{
		{quirk: "plain"}, {quirk: "few items", known: basicItems},
		{quirk: "always long"}, {quirk: "long jne as je over jmp"}, {quirk: "jumps over padding"}, {quirk: "jumps skip padding"},
		{quirk: "own JCC padding", habit: padsJumps}, {quirk: "own prefix padding", habit: prefixesJump},
		{quirk: "NOPs before labels"}, {quirk: "NOPs before calls"}, {quirk: "NOPs before patch sites"}, {quirk: "NOPs between all instructions"},
		{quirk: "harmless prefixes"}, {quirk: "branch hints"}, {quirk: "a jump over NOPs before each jmp"},
		{quirk: "own padding jumps over NOPs", habit: padsJumps}, {quirk: "own padding jumps over traps", habit: padsJumps},
	} {
		t.Run(c.quirk, func(t *testing.T) {
			t.Parallel()
			r := reportOn(t.Context(), t, toyTarget(c.habit, c.quirk, c.known), run.DefaultPlan([]oracle.Mode{16, 32, 64}, nil))
			for _, f := range r.Findings {
				t.Errorf("%s: %s, %s: %s", f.Rule, f.Request, f.Bytes, f.Message)
			}
			if r.Cases <= 3*1000 {
				t.Errorf("%d cases", r.Cases)
			}
		})
	}
}
