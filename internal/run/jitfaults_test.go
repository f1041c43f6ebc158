package run_test

import (
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// jitLacks are the kinds that only the toy has.
var jitLacks = []*layout.Kind{
	layout.PatchItem, layout.TrapItem, layout.AlignFillItem, layout.LockItem, layout.UnlockItem,
	layout.IACAStartItem, layout.IACAEndItem, layout.BundlesItem, layout.JCCItem,
}

func jitTarget(quirk string) run.Target {
	return run.Target{Subject: &subject.Func{
		Label: "jit", Accepts: func(r request) bool { return r.Op == layout.Layout },
		Answer: func(r request) reply {
			if slices.ContainsFunc(r.Items, func(it layout.Item) bool { return slices.Contains(jitLacks, it.Kind) }) {
				return reply{Status: layout.Skip}
			}
			return assembleJIT(r, quirk)
		},
	}}
}

// A jitFault is a quirk of the jit that is wrong.
type jitFault struct {
	quirk string
	rule  *rules.Rule
	mode  oracle.Mode
}

var jitFaults = []jitFault{
	{"a long JP is JNP", rules.ItemOrder, 32},
	{"LOOP reaches 128", rules.BranchTarget, 32},
	{"a long LOOP skips too little", rules.BranchTarget, 16},
	{"JCXZ gets a 67", rules.PrefixPadding, 32},
	{"a pinned jump reaches 128", rules.BranchTarget, 64},
	{"a pinned jump is refused at -128", rules.TargetError, 64},
	{"a pinned jump is not checked for range", rules.BranchTarget, 16},
	{"a near jump is made short", rules.ItemOrder, 64},
	{"XCHG EAX, EAX is a NOP", rules.ItemOrder, 64},

	{"distances do not wrap", rules.TargetError, 32},
	{"a call is measured from its start", rules.BranchTarget, 64},
	{"an unsigned distance is taken to fit", rules.BranchTarget, 64},
	{"only 1 GiB is taken to fit", rules.TargetError, 64},
	{"outside addresses in 32 bits", rules.BranchTarget, 64},
	{"outside addresses in 48 bits", rules.BranchTarget, 64},
	{"a far condition is not reversed", rules.BranchTarget, 64},
	{"a far call is a jump", rules.ItemOrder, 64},
	{"a far call returns into its pointer", rules.ItemOrder, 64},
	{"a far jump loses its REX", rules.ItemOrder, 64},
	{"a low far target is sign-extended", rules.BranchTarget, 64},
	{"a pool has an entry too many", rules.ItemOrder, 64},
	{"an address is never far", rules.BranchTarget, 64},
	{"a label just after an address load is misplaced", rules.BranchTarget, 64},

	{"a store ahead counts from its displacement", rules.BranchTarget, 64},
	{"a store behind counts from its displacement", rules.BranchTarget, 64},
	{"a store is not checked for range", rules.BranchTarget, 64},
	{"a stored value has 31 bits", rules.ItemOrder, 16},
	{"a label after a store forgets the immediate", rules.BranchTarget, 32},
	{"a pointer lacks the base", rules.BranchTarget, 16},
	{"a NOP between pointers", rules.WholeTable, 32},
	{"a pointer has 32 bits", rules.BranchTarget, 64},
	{"a negative delta is refused", rules.TargetError, 64},
	{"a delta is not sign-extended to 8 bytes", rules.BranchTarget, 64},
	{"an SLEB128 forgets its sign bit", rules.BranchTarget, 64},
	{"a LEB128 has two bytes at most", rules.BranchTarget, 32},

	{"8 sections", rules.ExactLength, 64},
	{"sections in the order of their first use", rules.BranchTarget, 64},
	{"a section that is entered again starts anew", rules.ItemOrder, 32},
	{"a label in another section keeps its own offset", rules.BranchTarget, 64},
	{"alignment counts from the start of the section", rules.ExactLength, 64},
	{"gaps of FF", rules.NoEffect, 64},
}

// These need the full check, which has every edge and the large layouts.
var rareJITFaults = []jitFault{
	{"a delta is checked by its magnitude", rules.BranchTarget, 64},
	{"a delta of 2 bytes is not checked", rules.BranchTarget, 32},
	{"a delta of bound labels is not checked", rules.BranchTarget, 64},
	{"2 GiB ahead is taken to fit", rules.BranchTarget, 64},
	{"an outside address of 0 looks unbound", rules.BranchTarget, 32},
	{"the short range is checked in 32 bits", rules.BranchTarget, 64},
	{"a far branch to 4 GiB is counted with a MOV of 32 bits", rules.BranchTarget, 64},
	{"a condition is counted short where it is first written long", rules.BranchTarget, 64},

	{"a pinned jump is checked before relaxation", rules.BranchTarget, 64},
	{"a ULEB128 is sized in 4 passes", rules.ItemOrder, 32},
	{"a LOOP is sized in 3 passes", rules.BranchTarget, 32},
	{"a delta across sections is not checked", rules.BranchTarget, 32},
	{"offsets in a later section in 16 bits", rules.BranchTarget, 32},
	{"an outside address is not mended when the buffer moves", rules.BranchTarget, 32},
	{"a pool looks at the low 32 bits", rules.BranchTarget, 64},

	{"a table of 64 outside addresses", rules.BranchTarget, 32},
	{"a table of 100 short jumps", rules.ItemOrder, 32},
	{"a table of 1,024 fixups", rules.BranchTarget, 64},
	{"fixups are counted in 15 bits", rules.BranchTarget, 64},
	{"labels hash into 1,024 slots", rules.BranchTarget, 64},
	{"label numbers in 15 bits", rules.BranchTarget, 32},
	{"offsets of labels in 16 bits", rules.BranchTarget, 64},
	{"offsets of labels in 19 bits", rules.BranchTarget, 32},
	{"the length of data in 16 bits", rules.ItemOrder, 64},
	{"a field across two pages is half written", rules.BranchTarget, 64},
	{"gives up after 100 passes", rules.BranchTarget, 64},
}

// findings returns what the default check finds of a fault.
func (f jitFault) findings(t *testing.T) []report.Finding {
	t.Helper()
	right, faulty := jitTarget("plain"), jitTarget(f.quirk)
	faulty.Command = "check"
	if slices.Contains(rareJITFaults, f) { // Each further series of sizes would shrink another huge layout.
		return reportOn(t.Context(), t, faulty, firstBatch(changedPart(passedCheck(t, "jit", right, f.mode)))).Findings
	}
	right.Depth = gen.Quick
	return reportOn(t.Context(), t, faulty, changedPart(passedCheck(t, "jit", right, f.mode))).Findings
}

func TestEachFaultOfAJITIsCaught(t *testing.T) {
	for _, f := range slices.Concat(jitFaults, rareJITFaults) {
		t.Run(f.quirk, func(t *testing.T) {
			t.Parallel()
			findings := f.findings(t)
			wantFewAndReproduced(t, func() run.Target { return jitTarget(f.quirk) }, findings)
			if !slices.ContainsFunc(findings, func(found report.Finding) bool { return found.Rule == f.rule.Name }) || len(findings) > 3 {
				t.Errorf("want at most 3 findings, one of %s; got %d", f.rule.Name, len(findings))
				for _, found := range findings {
					t.Logf("%s: %.200s: %s", found.Rule, found.Request, found.Message)
				}
			}
		})
	}
}

func TestALimitOfTheNarrowerModeIsCaught(t *testing.T) {
	t.Parallel()
	target := jitTarget("32-bit code has a table of 3,000 fixups")
	target.Subject.(*subject.Func).Accepts = func(r request) bool { // the probes and the large layouts, to save time
		return r.Op == layout.Layout && (len(r.Items) <= 5 && r.Pos == 4096 || len(r.Items) > 3000 && len(r.Items) < 5000)
	}
	findings := reportOn(t.Context(), t, target, run.DefaultPlan([]oracle.Mode{32, 64}, nil)).Findings
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Mode != 32 }) {
		t.Errorf("want findings in 32-bit mode alone; got %d", len(findings))
	}
}

func TestEachRightFormOfAJITPasses(t *testing.T) {
	for quirk, modes := range map[string][]oracle.Mode{
		"plain": {16, 32, 64}, "always far": {16, 32, 64}, "refuses what is far": {64},
		"far through a pointer": {64}, "far through an earlier pointer": {64}, "a low address is a MOV to EAX": {64},
		"far through a pool": {64}, "far through veneers": {64},
		"an unsigned delta is refused": {32}, "LEB128 in five bytes or more": {64},
		"gaps of zeros": {64}, "gaps of traps": {32}, "gaps of NOPs": {16},
	} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			target := jitTarget(quirk)
			target.Depth = gen.Quick
			r := reportOn(t.Context(), t, target, run.DefaultPlan(modes, nil))
			for _, f := range r.Findings {
				t.Errorf("%s: %.300s, %.200s: %s", f.Rule, f.Request, f.Bytes, f.Message)
			}
			if r.Cases < 1000 {
				t.Errorf("%d cases", r.Cases)
			}
		})
	}
}
