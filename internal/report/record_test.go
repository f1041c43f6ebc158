package report

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// recorded is the report of asking for NOPs of each length below n. Fate gives "", "skip" or the ID of a finding.
func recorded(n int, fate func(length int) string) *Report {
	row := Coverage{Op: "nop"}
	var findings Findings
	for length := range n {
		reply, id := layout.Reply{Code: []byte{0x90}}, fate(length)
		if id == "skip" {
			reply, id = layout.Reply{Status: layout.Skip}, ""
		} else if id != "" {
			findings.Add(Finding{ID: id, Rule: "rule", Cause: id, Subject: "s", Mode: 64, Count: 1, Request: fmt.Sprint("nop 64 ", length), Rank: fmt.Sprintf("%08d", length)})
		}
		row.Count(&layout.Request{Mode: 64, Length: length}, &reply, id)
	}
	return &Report{Recorded: true, Cases: 1, Findings: findings.List(), Subjects: []Subject{{Name: "s", Mode: 64, Coverage: []Coverage{row}}}}
}

func thirds(length int) string { return [...]string{"", "fault", "skip"}[length%3] }

// saved passes a report through its file.
func saved(t *testing.T, r *Report) *Report {
	t.Helper()
	r.Conclude()
	r.Normalize()
	read, err := Read(strings.NewReader(asJSON(t, r)))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestOneMoreFailureAmongManyFailsTheRunAndIsShown(t *testing.T) {
	const n = 40_000
	random := rand.New(rand.NewPCG(1, 1))
	old := saved(t, recorded(n, thirds))
	for _, how := range []string{"fault", "skip", "fault", "skip"} {
		worse := 3 * random.IntN(n/3)
		r := recorded(n, func(length int) string {
			if length == worse {
				return how
			}
			return thirds(length)
		})
		r.ApplyBaseline(old)
		shown := fmt.Sprint("nop 64 ", worse)
		if f := r.Findings[0]; r.Failing() != 1 || f.Request != shown && !strings.Contains(f.Message, shown+"'") {
			t.Errorf("%s at %d: %+v", how, worse, r.Findings)
		}
	}
	if size := len(asJSON(t, old)); size > 4<<10 {
		t.Errorf("the report has %d bytes", size)
	}
}

func TestAnotherListIsHeldToCausesAlone(t *testing.T) {
	old := saved(t, recorded(300, thirds))
	for _, size := range []int{150, 300, 301, 600} {
		r := recorded(size, thirds)
		if r.ApplyBaseline(old); r.Failing() != 0 || len(r.Fixed) > 0 {
			t.Errorf("the same encoder on %d requests: %+v", size, r.Findings)
		}
	}
	r := recorded(301, func(length int) string { return map[int]string{1: "another"}[length] })
	if r.ApplyBaseline(old); r.Failing() != 1 || len(r.Fixed) > 0 {
		t.Errorf("another cause: %+v, fixed %+v", r.Findings, r.Fixed)
	}
}

func TestSizesBesideTheListDoNotMakeItAnother(t *testing.T) {
	// upTo asks the list, and then sizes from 1,000 on until one fails.
	upTo := func(last, failing int, fate func(int) string) *Report {
		r := recorded(30, fate)
		for length := 1000; length <= min(last, failing); length++ {
			id := map[int]string{failing: "fault"}[length]
			r.Subjects[0].Coverage[0].CountBeside(&layout.Request{Mode: 64, Length: length}, &layout.Reply{}, id)
		}
		return r
	}
	worse := func(length int) string { return cmp.Or(thirds(length), "fault") }
	old := saved(t, upTo(1003, 1005, thirds))
	for name, c := range map[string]struct {
		r    *Report
		want int
	}{
		"it gets further":      {upTo(1009, 1005, thirds), 0},
		"a size newly fails":   {upTo(1009, 1002, thirds), 1},
		"the list newly fails": {upTo(1001, 1005, worse), 1},
	} {
		if c.r.ApplyBaseline(old); c.r.Failing() != c.want {
			t.Errorf("%s: %+v", name, c.r.Findings)
		}
	}
}

func TestAReleasedBaselineExcusesNewItemsOfTheSameAssembler(t *testing.T) {
	row := Coverage{Op: "layout", Passed: 1, Items: []Coverage{{Op: "jmp", Passed: 1}, {Op: "label", Passed: 1}}}
	old := &Report{Subjects: []Subject{{Name: "gas", Version: "2.40", Mode: 64, Coverage: []Coverage{row}}}}
	for _, c := range []struct {
		version, request string
		failing          int
	}{
		{"2.40", "layout 64 0 label:0 label:1 sleb:1:0", 0},
		{"2.40", "layout 64 0 label:0 jmp:0", 1},
		{"2.41", "layout 64 0 label:0 label:1 sleb:1:0", 1},
	} {
		r := &Report{
			Subjects: []Subject{{Name: "gas", Version: c.version, Mode: 64, Coverage: []Coverage{row}}},
			Findings: []Finding{{ID: "new", Cause: "new", Subject: "gas", Mode: 64, Request: c.request}},
		}
		if r.ApplyBaseline(old); r.Failing() != c.failing || (len(r.Advice) > 0) != (c.failing == 0) {
			t.Errorf("%s, %s: %d fail, %q", c.version, c.request, r.Failing(), r.Advice)
		}
	}
}

func TestARandomLayoutMayKeepFurtherKinds(t *testing.T) {
	with := func(command, cause string) *Report {
		return &Report{Command: command, Findings: []Finding{{ID: cause, Rule: "branch-target", Cause: cause, Listing: []Line{{}}}}}
	}
	for cause, want := range map[string]int{"align jcc jmp": 0, "jmp": 1, "align call": 1} {
		r := with("fuzz", cause)
		if r.ApplyBaseline(with("check", "align jmp")); r.Failing() != want {
			t.Errorf("%s: %d fail", cause, r.Failing())
		}
	}
}

func TestOnlyACauseThatNeedsShrinkingIsMatchedByItsRule(t *testing.T) {
	for rule, want := range map[string]int{"branch-target": 0, "target-crash": -1} {
		known := Finding{ID: "known", Rule: rule, Cause: "one", Request: "layout 64 0 jmp:0 label:0"}
		other := Finding{ID: "other", Rule: rule, Cause: "another", Request: "layout 64 0 call:0 label:0"}
		if IndexOfCause([]Finding{known}, &other) >= 0 {
			t.Errorf("%s: two causes are one", rule)
		}
		other.Unshrunk = true
		if got := IndexOfCause([]Finding{known}, &other); got != want {
			t.Errorf("%s, not shrunk: got %d", rule, got)
		}
	}
}

func TestARequestDroppedForNoCauseIsNeverOK(t *testing.T) {
	r := recorded(10, func(length int) string { return map[int]string{1: "fault"}[length] })
	old := saved(t, r)
	r.Subjects[0].Coverage[0].Count(&layout.Request{Mode: 64, Length: 10}, &layout.Reply{Status: layout.Unasked}, "")
	if r.ApplyBaseline(old); r.ExitCode() != 0 {
		t.Errorf("dropped for a known cause: exit %d", r.ExitCode())
	}
	r.Subjects[0].Coverage[0].Count(&layout.Request{Mode: 64, Length: 11}, &layout.Reply{Status: layout.Unasked}, NoCause)
	if r.ApplyBaseline(old); r.ExitCode() != 2 {
		t.Errorf("dropped for none: exit %d", r.ExitCode())
	}
}

func TestCasesSurviveAFileInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var cases Cases
	for range 2000 {
		cases = append(cases, fmt.Sprint(strings.Repeat("ab", random.IntN(50)), random.IntN(100)))
	}
	first, _ := cases.MarshalText()
	random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	var read Cases
	if second, _ := cases.MarshalText(); read.UnmarshalText(second) != nil || string(first) != string(second) {
		t.Fatal("the order has left a trace")
	}
	if has := read.lookup(); len(cases.those(has)) != len(cases) || has("ab") || has(strings.Repeat("ab", 60)) {
		t.Error("the set has changed")
	}
	if read.UnmarshalText(first[:len(first)/2]) == nil {
		t.Error("half a record is read")
	}
}

func FuzzCases(f *testing.F) {
	seed, _ := Cases{"nop 64 1", "nop 64 12"}.MarshalText()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second Cases
		if first.UnmarshalText(text) != nil {
			return
		}
		text, _ = first.MarshalText()
		if err := second.UnmarshalText(text); err != nil || !slices.Equal(first.sorted(), second) {
			t.Errorf("%s: %v", text, err)
		}
	})
}

func TestASetIsTheSameHoweverItWasDivided(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var whole Set
	var parts [3]Set
	for range 20_000 {
		key := [...]Key{Key(random.IntN(5000)), Hash("", random.Uint64())}[random.IntN(2)]
		whole.Add(key)
		parts[random.IntN(3)].Add(key)
	}
	if joined := parts[2].Union(parts[0]).Union(parts[1]); !slices.Equal(joined.tidy(), whole.tidy()) {
		t.Error("the sets differ")
	}
}

func TestReleasedKeysNeverChange(t *testing.T) {
	if got := releasedKey("isnop 64 90"); got != 0x1504b7cbf6a9d {
		t.Errorf("%#x", got)
	}
}

func FuzzSet(f *testing.F) {
	f.Add([]byte("AYAI/gsE"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second Set
		if first.UnmarshalText(text) != nil {
			return
		}
		text, _ = first.MarshalText()
		if err := second.UnmarshalText(text); err != nil || !slices.Equal(first.tidy(), second.tidy()) {
			t.Errorf("%s: %v", text, err)
		}
	})
}
