package proc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const timeout = 10 * time.Second

// A model is a program on a clock of its own. Its cases are numbers, and it answers each with "ok".
type model struct {
	fault   func(earlier []int, c int) Fault
	takes   func(c int) time.Duration // beyond the usual
	streams bool                      // it gives the answers before a bad case; otherwise a failed run gives none

	clock time.Duration
	runs  int
}

func (m *model) run(_ context.Context, cases []int, patience time.Duration) (Life[string], error) {
	life := Life[string]{Answers: make([]*string, len(cases))}
	life.Quiet = 10 * time.Millisecond
	for i := 0; i < len(cases) && life.Fault == NoFault; i++ {
		life.Quiet += 20 * time.Microsecond
		if m.takes != nil {
			life.Quiet += m.takes(cases[i])
		}
		if life.Quiet > patience {
			life.Fault = Hangs
		} else if m.fault != nil {
			life.Fault = m.fault(cases[:i], cases[i])
		}
		if life.Fault == NoFault {
			life.Answers[i] = new("ok")
		} else {
			life.Words = fmt.Sprint("exit status 1\nerror: bad case ", cases[i])
		}
	}
	if life.Fault == Hangs {
		life.Silent, life.Quiet = true, patience
	}
	if life.Fault != NoFault && !m.streams {
		life.Answers = nil
	}
	m.clock += life.Quiet
	m.runs++
	return life, nil
}

// newWorker shrinks a case by halving it and by steps of 100. Cases with the same last two digits share a cause.
func newWorker() *Worker[int, string] {
	return &Worker[int, string]{
		Timeout: timeout,
		Simpler: func(c int) []int {
			return slices.DeleteFunc([]int{c % 100, c/200*100 + c%100, c - 100}, func(s int) bool { return s < 0 || s >= c })
		},
		Shares: func(witness, c int) bool { return c >= witness && c%100 == witness%100 },
		Size:   func(c int) int { return c },
	}
}

func upTo(n int) (cases []int) {
	for c := range n {
		cases = append(cases, c)
	}
	return cases
}

// ask returns the outcomes, and how many there are of each sort.
func (m *model) ask(t *testing.T, w *Worker[int, string], cases []int) ([]Outcome[int, string], map[string]int) {
	t.Helper()
	outcomes, err := w.Ask(t.Context(), cases, m.run)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, o := range outcomes {
		switch {
		case o.Dropped:
			counts["dropped"]++
		case o.Failure != nil:
			counts["failed"]++
		case o.Answer != nil:
			counts["ok"]++
		default:
			counts["given up"]++
		}
	}
	return outcomes, counts
}

func failsIf(fault Fault, bad func(c int) bool) func([]int, int) Fault {
	return func(_ []int, c int) Fault {
		if bad(c) {
			return fault
		}
		return NoFault
	}
}

func TestExactlyTheBadCasesAreBlamed(t *testing.T) {
	for seed := range uint64(60) {
		fault, bad := Refuses+Fault(seed%3), rand.New(rand.NewPCG(seed, 1)).Perm(2000)[:3]
		m := &model{fault: failsIf(fault, func(c int) bool { return slices.Contains(bad, c) }), streams: seed%2 == 0}
		outcomes, _ := m.ask(t, newWorker(), upTo(2000))
		for c, o := range outcomes {
			if failed := o.Failure != nil && o.Failure.Fault == fault; failed != slices.Contains(bad, c) || failed == (o.Answer != nil) {
				t.Fatalf("seed %d, bad %v: case %d has %+v", seed, bad, c, o)
			}
		}
	}
}

func TestOnlyWhatSharesACauseIsDroppedAndOnlyAfterTheBudget(t *testing.T) {
	for _, fault := range []Fault{Refuses, Dies, Hangs} {
		m := &model{fault: failsIf(fault, func(c int) bool { return c >= 300 && c%100 == 7 })}
		cases := upTo(5000)
		slices.Reverse(cases)
		w := newWorker()
		outcomes, counts := m.ask(t, w, cases)
		want := map[string]int{"ok": 5000 - 47, "failed": leads[fault], "dropped": 47 - leads[fault]}
		if f := outcomes[4999-4907].Failure; !maps.Equal(counts, want) || !slices.Equal(f.Witness, []int{307}) || f.Unshrunk || m.clock > 2*timeout {
			t.Errorf("%v in %v, %+v", counts, m.clock, f)
		}

		m.clock = 0
		w.Forget()
		if _, counts = m.ask(t, w, cases); !maps.Equal(counts, want) || m.clock > timeout {
			t.Errorf("after Forget: %v in %v, so the budget is not new or the hang was waited out again", counts, m.clock)
		}
	}
}

func TestCasesThatWouldBeAnsweredAreNotDropped(t *testing.T) {
	for name, c := range map[string]struct {
		isBad   func(int) bool
		dropped int
	}{
		"a trait tells the bad ones":   {func(c int) bool { return c%10 == 3 }, 300 - 16},
		"nothing tells the bad ones":   {func(c int) bool { return c%11 == 3 }, 0},
		"a second trait turns up late": {func(c int) bool { return c%10 == 3 && c < 200 || c == 1004 }, 4},
	} {
		w := &Worker[int, string]{
			Timeout: timeout,
			Shares:  func(witness, c int) bool { return c >= witness },
			Traits:  func(c int) map[any]bool { return map[any]bool{c % 10: true} },
		}
		outcomes, counts := (&model{fault: failsIf(Dies, c.isBad), streams: true}).ask(t, w, upTo(3000))
		for i, o := range outcomes {
			if o.Dropped && i%10 != 3 || o.Answer == nil && !o.Dropped && !c.isBad(i) {
				t.Fatalf("%s: case %d has %+v", name, i, o)
			}
		}
		if counts["dropped"] < c.dropped || c.dropped == 0 && counts["dropped"] > 0 {
			t.Errorf("%s: %v", name, counts)
		}
	}
}

func TestAFaultThatEndsAtSomeSizeHidesNoFarLargerCase(t *testing.T) {
	w := newWorker()
	w.Shares = func(witness, c int) bool { return c >= witness }
	outcomes, _ := (&model{fault: failsIf(Dies, func(c int) bool { return 100 <= c && c < 200 })}).ask(t, w, upTo(1000))
	if i := slices.IndexFunc(outcomes[250:], func(o Outcome[int, string]) bool { return o.Answer == nil }); i >= 0 {
		t.Errorf("case %d has no answer", 250+i)
	}
}

func TestARunThatWeCutShortIsNoDeath(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	outcomes, _ := newWorker().Ask(ctx, upTo(2), func(context.Context, []int, time.Duration) (Life[string], error) {
		cancel()
		return Life[string]{Answers: []*string{new("ok"), nil}, Fault: Dies, Words: EndedEarly}, ctx.Err()
	})
	if outcomes[0].Answer == nil || outcomes[0].Failure != nil || outcomes[1].settled() {
		t.Errorf("%+v", outcomes)
	}
}

func TestAllowedRefusalsCostNoBudget(t *testing.T) {
	isBad := func(c int) bool { return c%10 == 7 }
	w := newWorker()
	w.MayRefuse = isBad
	if _, counts := (&model{fault: failsIf(Refuses, isBad)}).ask(t, w, upTo(2000)); !maps.Equal(counts, map[string]int{"ok": 1800, "failed": 200}) {
		t.Error(counts)
	}
}

func TestAProgramThatAlwaysFailsIsGivenUp(t *testing.T) {
	for _, fault := range []Fault{Dies, Hangs} {
		m := &model{fault: failsIf(fault, func(int) bool { return true })}
		_, counts := m.ask(t, &Worker[int, string]{Timeout: timeout}, upTo(5000))
		if counts["failed"] == 0 || counts["given up"] < 5000-mostWitnesses || m.clock > (mostWaits+1)*timeout {
			t.Errorf("%v in %v", counts, m.clock)
		}
	}
}

func TestAWitnessKeepsTheEarlierCasesThatItNeeds(t *testing.T) {
	for _, fault := range []Fault{Dies, Hangs} {
		m := &model{streams: fault == Dies, fault: func(earlier []int, c int) Fault {
			if c == 1300 && slices.Contains(earlier, 5) && slices.Contains(earlier, 700) {
				return fault
			}
			return NoFault
		}}
		outcomes, counts := m.ask(t, newWorker(), upTo(2000))
		if f := outcomes[1300].Failure; counts["ok"] != 1999 || f == nil || !slices.Equal(f.Witness, []int{5, 700, 1300}) {
			t.Errorf("%v, %+v", counts, f)
		}
	}
}

func TestADelayDuringTheSearchDoesNotHideADeath(t *testing.T) {
	m := &model{streams: true, fault: func(earlier []int, c int) Fault {
		if c == 40 && slices.Contains(earlier, 5) {
			return Dies
		}
		return NoFault
	}}
	m.takes = func(c int) time.Duration { return map[bool]time.Duration{true: 100 * time.Millisecond}[c == 41] }
	if outcomes, counts := m.ask(t, newWorker(), upTo(100)); outcomes[40].Failure == nil {
		t.Error(counts)
	}
}

func TestSlownessIsNoHang(t *testing.T) {
	for name, takes := range map[string]func(int) time.Duration{
		"every case":  func(int) time.Duration { return 20 * time.Millisecond },
		"a few cases": func(c int) time.Duration { return map[bool]time.Duration{true: timeout * 9 / 10}[c%1000 == 7] },
	} {
		if _, counts := (&model{takes: takes}).ask(t, newWorker(), upTo(3000)); counts["ok"] != 3000 {
			t.Errorf("%s: %v", name, counts)
		}
	}
}

func TestAProgramThatIsSlowOnHugeCasesGetsSmallerOnes(t *testing.T) {
	m := &model{takes: func(c int) time.Duration { return time.Duration(c) * time.Duration(c) / 4 }} // 40 s for 400,000
	outcomes, counts := m.ask(t, newWorker(), []int{100, 400_000, 200, 300_000, 1_000_000, 50_000})
	if !maps.Equal(counts, map[string]int{"ok": 3, "dropped": 3}) || outcomes[1].Failure.Fault != TooSlow || m.clock > 6*timeout {
		t.Errorf("%v in %v", counts, m.clock)
	}

	m = &model{fault: failsIf(Hangs, func(c int) bool { return c >= 500_000 })}
	m.takes = func(c int) time.Duration { return time.Duration(c) * 500 } // large cases are a little slow
	outcomes, _ = m.ask(t, newWorker(), []int{100, 1_000_000})
	if outcomes[1].Dropped || outcomes[1].Failure.Fault != Hangs {
		t.Errorf("a hang on huge cases gives %+v", outcomes[1].Failure)
	}
}

func TestASilenceIsExcusedOnlyIfSmallerCasesExplainIt(t *testing.T) {
	// Both programs take 3 s for half of the case.
	for want, takes := range map[Fault]func(int) time.Duration{
		TooSlow: func(c int) time.Duration { return time.Duration(c) * time.Duration(c) * 3 / 40 },
		Hangs:   func(c int) time.Duration { return time.Duration(c) * 15 * time.Microsecond },
	} {
		w := newWorker()
		w.Simpler = func(c int) []int { return slices.DeleteFunc([]int{c / 2}, func(s int) bool { return s == 0 }) }
		m := &model{takes: takes, fault: failsIf(Hangs, func(c int) bool { return c > 300_000 })}
		if outcomes, _ := m.ask(t, w, []int{100, 400_000}); outcomes[1].Failure.Fault != want {
			t.Errorf("got %+v, want fault %d", outcomes[1].Failure, want)
		}
	}
}

func TestAFullDiskIsAnErrorOnlyIfWeCannotWriteEither(t *testing.T) {
	dir := t.TempDir()
	for folder, isFull := range map[string]bool{dir: false, filepath.Join(dir, "missing"): true} {
		t.Setenv("TMPDIR", folder)
		t.Setenv("TMP", folder)
		_, err := newWorker().Ask(t.Context(), upTo(1), func(context.Context, []int, time.Duration) (Life[string], error) {
			return Life[string]{Fault: Refuses, Words: "exit status 1\ncan't close case.o: No space left on device"}, nil
		})
		if (err != nil) != isFull {
			t.Errorf("in %s: %v", folder, err)
		}
	}
}

func TestTheEndOfTheTimeDoesNotHideAHang(t *testing.T) {
	m := &model{fault: failsIf(Hangs, func(c int) bool { return c == 7 })}
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	outcomes, err := newWorker().Ask(ctx, upTo(9), func(ctx context.Context, cases []int, patience time.Duration) (Life[string], error) {
		if len(cases) > 0 && patience == timeout {
			return Life[string]{End: End{Quiet: 2 * time.Second}}, ctx.Err()
		}
		return m.run(ctx, cases, patience)
	})
	if !errors.Is(err, context.DeadlineExceeded) || outcomes[7].Failure == nil || outcomes[8].settled() {
		t.Errorf("%v, %+v", err, outcomes)
	}
}

func TestTheEndOfTheTimeDoesNotHideWhatWasBeingBisected(t *testing.T) {
	for _, life := range []Life[string]{{Fault: Dies}, {Fault: Hangs, End: End{Silent: true, Quiet: time.Second}}} {
		ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
		outcomes, _ := newWorker().Ask(ctx, upTo(9), func(ctx context.Context, cases []int, _ time.Duration) (Life[string], error) {
			if len(cases) == 9 {
				return life, nil
			}
			return Life[string]{}, ctx.Err()
		})
		cancel()
		if o := outcomes[0]; o.Suspected != life.Silent || (o.Failure == nil) != life.Silent {
			t.Errorf("%+v gives %+v", life, o)
		}
	}
}
