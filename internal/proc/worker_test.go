package proc

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const timeout = 10 * time.Second

// A model is a program on a clock of its own. It answers a case with "ok", and dies or hangs on the bad ones.
type model struct {
	bad     map[int]Fault
	streams bool // it gives the answers before a bad case; else a failed run gives none
	clock   time.Duration
}

func (m *model) run(_ context.Context, cases []int, patience time.Duration) (Life[string], error) {
	life := Life[string]{Answers: make([]*string, len(cases))}
	life.Blame = func(fault Fault, _ *string) string { return map[Fault]string{Dies: "dies", Hangs: "hangs"}[fault] }
	takes := 10*time.Millisecond + time.Duration(len(cases))*20*time.Microsecond
	good := slices.IndexFunc(cases, func(c int) bool { _, bad := m.bad[c]; return bad })
	switch {
	case takes > patience:
		life.Silent, takes, good = true, patience, 0
	case good < 0:
		life.Quiet, good = takes, len(cases)
	case m.bad[cases[good]] == Hangs:
		life.Silent, takes = true, patience
	default:
		life.Status = 1
	}
	for i := 0; i < good && (m.streams || good == len(cases)); i++ {
		life.Answers[i] = new("ok")
	}
	m.clock += takes
	return life, nil
}

func (m *model) ask(t *testing.T, w *Worker[int, string], n int) map[string]int {
	t.Helper()
	cases := make([]int, n)
	for i := range cases {
		cases[i] = i
	}
	answers, err := w.Ask(t.Context(), cases, m.run)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for i, answer := range answers {
		if answer == nil {
			answer = new("dropped")
		}
		fault, bad := m.bad[i]
		if want := map[Fault]string{Dies: "dies", Hangs: "hangs"}[fault]; *answer != "dropped" && (bad && *answer != want || !bad && *answer != "ok") {
			t.Fatalf("case %d: %s", i, *answer)
		}
		counts[*answer]++
	}
	return counts
}

func oneKind(int) any { return 0 }

func TestAFewPercentOfFailuresLoseNoOtherCase(t *testing.T) {
	const cases, failures = 2000, 60
	for seed := range uint64(40) {
		m := &model{bad: map[int]Fault{}, streams: seed&1 != 0}
		fault := Fault(seed >> 1 & 1)
		for _, c := range rand.New(rand.NewPCG(seed, 1)).Perm(cases)[:failures] {
			m.bad[c] = fault
		}
		counts := m.ask(t, &Worker[int, string]{Timeout: timeout, Hangs: 1, Kind: oneKind}, cases)
		blamed := map[Fault]bool{Dies: counts["dies"] == failures, Hangs: counts["hangs"] == 1}[fault]
		if counts["ok"] != cases-failures || !blamed || m.clock > 3*timeout {
			t.Errorf("seed %d: %v in %v", seed, counts, m.clock)
		}
	}
}

func TestAKindThatAlwaysFailsIsGivenUp(t *testing.T) {
	for _, fault := range []Fault{Dies, Hangs} {
		m := &model{bad: map[int]Fault{}}
		for c := range 5000 {
			m.bad[c] = fault
		}
		counts := m.ask(t, &Worker[int, string]{Timeout: timeout, Hangs: 1, Kind: oneKind}, 5000)
		if blamed := counts["dies"] + counts["hangs"]; blamed == 0 || blamed > maxPenalty || m.clock > 2*timeout {
			t.Errorf("%v in %v", counts, m.clock)
		}
	}
}

func TestAHangIsWaitedOutOnce(t *testing.T) {
	for _, stateful := range []bool{false, true} {
		m := &model{bad: map[int]Fault{1300: Hangs}}
		w := &Worker[int, string]{Timeout: timeout, Hangs: 6, Stateful: stateful}
		m.ask(t, w, 2000)
		m.clock = 0
		if counts := m.ask(t, w, 2000); counts["hangs"] != 1 || counts["ok"] != 1999 || m.clock > timeout/10 {
			t.Errorf("%v in %v", counts, m.clock)
		}
	}
}

func TestHasteWaitsOutNoHang(t *testing.T) {
	for _, stateful := range []bool{false, true} {
		for once, want := range map[bool]map[string]int{false: {"hangs": 3, "ok": 1997}, true: {"hangs": 1, "ok": 700, "dropped": 1299}} {
			m := &model{bad: map[int]Fault{700: Hangs, 701: Hangs, 1300: Hangs}}
			w := &Worker[int, string]{Timeout: timeout, Stateful: stateful, Kind: oneKind, Haste: Haste[int]{func(int) bool { return true }, once}}
			if counts := m.ask(t, w, 2000); !maps.Equal(counts, want) || m.clock > 3*timeout/2 {
				t.Errorf("%v in %v", counts, m.clock)
			}
		}
	}
}
