package report

import (
	"math/rand/v2"
	"slices"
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
			findings.Add(Finding{ID: id, Subject: "s", Mode: 64, Count: 1})
		}
		row.Count(&layout.Request{Mode: 64, Length: length}, &reply, id)
	}
	return &Report{Recorded: true, Cases: 1, Findings: findings.List(), Subjects: []Subject{{Name: "s", Mode: 64, Coverage: []Coverage{row}}}}
}

// With 40,000 requests, most are hashes, and outside the samples.
func TestOneMoreFailureAmongManyFailsTheRun(t *testing.T) {
	const n = 40_000
	random := rand.New(rand.NewPCG(1, 1))
	thirds := func(length int) string { return [...]string{"", "fault", "skip"}[length%3] }
	old := recorded(n, thirds)
	for range 4 {
		worse, how := 3*random.IntN(n/3), [...]string{"fault", "skip"}[random.IntN(2)]
		r := recorded(n, func(length int) string {
			if length == worse {
				return how
			}
			return thirds(length)
		})
		if r.ApplyBaseline(old); r.Failing() != 1 {
			t.Errorf("%s at %d: %+v", how, worse, r.Findings)
		}
	}
	for _, size := range []int{n / 2, n, 2 * n} {
		r := recorded(size, thirds)
		if r.ApplyBaseline(old); r.Failing() != 0 || r.Fixed != nil {
			t.Errorf("the same encoder on %d requests: %+v", size, r.Findings)
		}
	}
	if size := len(asJSON(t, old)); size > 64<<10 {
		t.Errorf("the record has %d bytes", size)
	}
}

// Shrinking asks requests that no record has.
func TestAWitnessThatPassedInTheBaselineFailsTheRun(t *testing.T) {
	wrongAtZero := func(length int) string { return map[int]string{0: "fault"}[length] }
	for witness, want := range map[string]int{"nop 64 0": 0, "nop 64 5": 1, "nop 64 50": 0} {
		r := recorded(2, wrongAtZero)
		r.Findings[0].Request = witness
		if r.ApplyBaseline(recorded(10, wrongAtZero)); r.Failing() != want {
			t.Errorf("%s: %+v", witness, r.Findings)
		}
	}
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

func TestKeysNeverChange(t *testing.T) {
	if got := keyOf(&layout.Request{Op: layout.IsNop, Code: "\x90"}); got != 0x1504b7cbf6a9d {
		t.Errorf("%#x", got)
	}
	for _, text := range []string{"nop 64 8191", "align 64 1048576 511", "bundle 64 64 63 64", "jcc 64 31 5"} {
		want, _ := layout.ParseRequestIn(text, "bundled")
		if got, ok := (&Coverage{Op: want.Op.String()}).request(keyOf(&want), 64); !ok || !got.Equal(want) {
			t.Errorf("%s: %+v", text, got)
		}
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
