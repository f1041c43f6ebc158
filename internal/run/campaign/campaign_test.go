package campaign

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

func engine(oracles ...oracle.Oracle) *run.Engine {
	return &run.Engine{Jobs: 1, Progress: func(int) {}, NewPanel: func(int) (*panel.Panel, error) {
		return panel.New(oracles, nil), nil
	}}
}

// shortWhen fuzzes an encoder that leaves out the last byte of some paddings.
func shortWhen(when func(layout.Request) bool) Fuzzer {
	right := reference.New(encoder.Single)
	broken := &subject.Func{Label: "short", Accepts: func(r layout.Request) bool { return r.Op != layout.Layout }, Answer: func(r layout.Request) layout.Reply {
		reply := right.Answer(r)
		if when(r) && len(reply.Code) > 0 {
			reply.Code = reply.Code[1:]
		}
		return reply
	}}
	return &Encoders{Engine: engine(model.New()), Modes: []oracle.Mode{64}, Targets: []run.Target{{Subject: broken, Shrink: true}}}
}

func long(r layout.Request) bool { return r.Op == layout.Nop && r.Length > 5000 }
func never(layout.Request) bool  { return false }

func just(fuzzer Fuzzer) NewFuzzer {
	return func(context.Context) (Fuzzer, *report.Report, error) {
		return fuzzer, new(report.Report), nil
	}
}

func checked(t *testing.T, fuzzer Fuzzer, dir string, cases int64) *report.Report {
	t.Helper()
	r, err := Run(t.Context(), just(fuzzer), Options{Seed: 1, Cases: cases, Jobs: 1, StateDir: dir, Name: "test", Elapsed: func(time.Duration) {}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAFindingIsShrunkKeptFixedAndFoundAgain(t *testing.T) {
	dir := t.TempDir()
	if r := checked(t, shortWhen(long), dir, 5000); r.Failing() != 1 || r.Findings[0].Request != "nop 64 5001" || r.Cases != 5000 {
		t.Fatalf("%+v", r)
	}
	// One case more would never find it, so these runs rest on what was saved.
	if r := checked(t, shortWhen(long), dir, 1); r.Failing() != 1 || r.Cases != 5001 {
		t.Errorf("not kept: %+v", r.Findings)
	}
	if r := checked(t, shortWhen(never), dir, 1); r.ExitCode() != 0 || len(r.Fixed) != 1 {
		t.Errorf("not fixed: %+v", r.Findings)
	}
	if r := checked(t, shortWhen(long), dir, 1); r.Failing() != 1 {
		t.Errorf("not found again: %+v", r.Findings)
	}
}

func TestAFaultOfStateIsNotTakenForFixed(t *testing.T) {
	afterMany := func() Fuzzer {
		asked := 0
		return shortWhen(func(r layout.Request) bool {
			asked++
			return asked > 1000 && asked < 2000 && r.Op == layout.Nop
		})
	}
	dir := t.TempDir()
	for _, cases := range []int64{3000, 1} {
		if r := checked(t, afterMany(), dir, cases); r.Failing() != 1 || len(r.Fixed) > 0 {
			t.Errorf("%d cases: %+v", cases, r.Findings)
		}
	}
}

func TestInputsWithNewAnswersAreKeptForTheNextRun(t *testing.T) {
	dir := t.TempDir()
	fuzzer := &Oracles{Engine: engine(model.New(), xarch.New()), Modes: []oracle.Mode{32, 64}}
	checked(t, fuzzer, dir, 20000)
	checked(t, fuzzer, dir, 1)
	st, err := openState(t.Context(), Options{StateDir: dir, Name: "test"})
	if err != nil {
		t.Fatal(err)
	}
	defer st.close()
	if len(st.Pool) < 50 || len(st.Pool) > 2000 || st.NextUnit != 2 {
		t.Errorf("%d inputs, next unit %d", len(st.Pool), st.NextUnit)
	}
}

func TestTheFindingsOfAnAbsentOracleAreNotTakenForFixed(t *testing.T) {
	dir, modes := t.TempDir(), []oracle.Mode{64}
	found := checked(t, &Oracles{Engine: engine(model.New(), xarch.New()), Modes: modes}, dir, 2000).Failing()
	if r := checked(t, &Oracles{Engine: engine(model.New()), Modes: modes}, dir, 1); found == 0 || r.Failing() != found || len(r.Fixed) > 0 {
		t.Errorf("of %d findings, %d stay and %d are fixed", found, r.Failing(), len(r.Fixed))
	}
}

const frozen = "testdata/schema-1"

func TestFrozenStateOpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(frozen)); err != nil {
		t.Fatal(err)
	}
	st, err := openState(t.Context(), Options{StateDir: dir, Name: "test"})
	if err != nil || len(st.Pool) == 0 || len(st.FoundIn) != 1 || len(st.Fixed) == 0 || st.NextUnit != 3 {
		t.Fatalf("%v: %+v", err, st)
	}
	st.close()
	if r := checked(t, shortWhen(long), dir, 1); r.Failing() != 1 || r.Cases != 5021 {
		t.Errorf("%d cases, %+v", r.Cases, r.Findings)
	}
}

func TestBadStateIsRefusedAndLeftAlone(t *testing.T) {
	saved, _ := filepath.Glob(frozen + "/*.json")
	for text, want := range map[string]string{`{"schema": 2, "pool": 7}`: "upgrade", `{"schema": 1, "rep`: "damaged", `{}`: "not the state"} {
		file := filepath.Join(t.TempDir(), filepath.Base(saved[0]))
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := Run(t.Context(), just(shortWhen(never)), Options{Cases: 1, Jobs: 1, StateDir: filepath.Dir(file), Name: "test"})
		if after, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLaterUnitsAreBriskAndAllAskOnlyWhatTheTargetTakes(t *testing.T) {
	var asked, bytes, long [40]int
	n, learned := 0, false
	onlyNop := run.Target{Subject: &subject.Func{Label: "nop", Answer: func(r layout.Request) layout.Reply {
		if unit := n / 4096; learned && r.Op == layout.Nop {
			asked[unit]++
			bytes[unit] += r.Length
			long[unit] += min(r.Length>>16, 1)
			n++
		}
		if r.Op == layout.Nop && !learned {
			return layout.Reply{}
		}
		return layout.Reply{Status: layout.Skip}
	}}}
	fuzzer, skipped, err := For(t.Context(), engine(), []run.Target{onlyNop}, []oracle.Mode{64}, nil)
	if err != nil || len(skipped.Subjects) != 1 || len(skipped.Subjects[0].Coverage) != 9 {
		t.Fatalf("%v, with these skipped: %+v", err, skipped)
	}
	learned = true
	checked(t, fuzzer, "", 40*4096)
	if n != 40*4096 || bytes[20] > 100*4096 || long[0]+long[32] == 0 {
		t.Errorf("NOPs in each unit: %v, their bytes: %v, long ones: %v", asked, bytes, long)
	}
}

func TestEachRunStartsWithUnitsThatAskEverything(t *testing.T) {
	dir := t.TempDir()
	checked(t, shortWhen(never), dir, 9*4096)
	if r := checked(t, shortWhen(func(r layout.Request) bool { return r.Length > 70_000 }), dir, 2*4096); r.Failing() == 0 {
		t.Error("a short run on a cached state misses a new fault in long paddings")
	}
}

func TestAFindingThatIsFixedAtLastIsNoLongerCalledUnjudged(t *testing.T) {
	dir, skipsNops := t.TempDir(), shortWhen(never)
	skipsNops.(*Encoders).Targets[0].Subject.(*subject.Func).Accepts = func(r layout.Request) bool { return r.Op == layout.Align }
	checked(t, shortWhen(long), dir, 5000)
	if r := checked(t, skipsNops, dir, 1); r.Failing() != 1 || !strings.HasSuffix(r.Findings[0].Message, notJudged) {
		t.Errorf("not kept: %+v", r.Findings)
	}
	if r := checked(t, shortWhen(never), dir, 1); len(r.Fixed) != 1 || strings.HasSuffix(r.Fixed[0].Message, notJudged) {
		t.Errorf("fixed: %+v", r.Fixed)
	}
}
