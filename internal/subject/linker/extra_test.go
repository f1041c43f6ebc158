//go:build extra

package linker_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

// causes returns the rule and the cause of each fault that the default check finds.
func causes(t *testing.T, s subject.Subject, mode oracle.Mode) []string {
	found := map[string]bool{}
	_, violations := judge(t, s, gen.Links(mode, gen.Full)...)
	for _, v := range violations {
		if v != nil {
			found[v.Rule.Name+" "+v.Cause] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestExtraTheKnownFaultsOfRealLinkersAreFound(t *testing.T) {
	const newest = "../../../.tools/newest/bin/"
	newestGas, newestLLVM := "gas="+testenv.Tool(t, newest+"as"), "llvm-mc="+testenv.Tool(t, newest+"llvm-mc")
	for _, test := range []struct {
		name    string
		options assembler.Options
		mode    oracle.Mode
		want    []string
	}{
		{"ld", assembler.Options{Tool: newest + "ld", Maker: newestGas}, 64, []string{"same-effect rex2 branch"}},
		{"ld", assembler.Options{Tool: newest + "ld", Maker: newestGas}, 32, []string{"same-effect indexed"}},
		{"lld", assembler.Options{Tool: "ld.lld-22", Maker: newestGas}, 64,
			[]string{"same-effect large model", "same-effect evex initial exec", "same-effect imul", "same-effect rex2 branch", "fall-through traps"}},
		{"lld", assembler.Options{Tool: "ld.lld-22", Maker: newestLLVM}, 64, []string{"same-effect lea"}},
		{"lld", assembler.Options{Tool: "ld.lld-22"}, 32, []string{"same-effect general dynamic by GOT", "same-effect initial exec"}},
	} {
		got := causes(t, open(t, test.name, test.options), test.mode)
		for _, want := range test.want {
			if !slices.Contains(got, want) {
				t.Errorf("%s with %+v in %d-bit mode: %q is not among %q", test.name, test.options, test.mode, want, got)
			}
		}
	}
}

// Without relaxation nothing changes but the fields, so any fault would be one of the table or of the judge.
func TestExtraEveryFormIsAssembledAsItsRowSaysAndPassesUnrelaxed(t *testing.T) {
	const newest = "../../../.tools/newest/bin/"
	s := open(t, "ld", assembler.Options{Tool: newest + "ld", Maker: "gas/-mrelax-relocations=no=" + testenv.Tool(t, newest+"as"), Flags: "--no-relax"})
	requests := gen.Links(oracle.Mode64, gen.Full)
	replies, violations := judge(t, s, requests...)
	for i, r := range requests {
		if v := violations[i]; v != nil && v.Cause == "movrs" {
			continue // Even so, ld takes MOVRS of a weak symbol for a MOV, and makes 0F 38 8D of it.
		}
		if violations[i] != nil || replies[i].Link == nil && !slices.ContainsFunc(r.Items, isAbsolute) {
			t.Errorf("%s gets status %d: %+v", r, replies[i].Status, violations[i])
		}
	}
}

func isAbsolute(it layout.Item) bool { return strings.Contains(it.Code, "absolute") }
