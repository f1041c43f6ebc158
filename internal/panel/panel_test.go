package panel_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// flawed is a decoder that is right, except where spoil changes its answer.
type flawed struct {
	oracle.Oracle
	spoil func(*model.Inst, *oracle.Result)
}

func (flawed) Info() oracle.Info { return oracle.Info{Name: "flawed", Version: "1.2"} }

func (f flawed) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range out {
		inst := model.Decode(batch.Inputs[i].Code(), batch.Mode)
		if out[i] = (oracle.Result{Status: oracle.Refused}); inst.Length > 0 {
			out[i] = oracle.Result{Status: oracle.Accepted, Length: inst.Length}
		}
		f.spoil(&inst, &out[i])
	}
	return nil
}

func engine(jobs int, list *known.List, o oracle.Oracle, equip ...func(*panel.Panel)) *run.Engine {
	return &run.Engine{Jobs: jobs, NewPanel: func(int) (*panel.Panel, error) {
		panel := panel.New([]oracle.Oracle{model.New(), o}, list)
		for _, e := range equip {
			e(panel)
		}
		return panel, nil
	}}
}

func sweep(t *testing.T, e *run.Engine, shard *report.Shard) *report.Report {
	t.Helper()
	feed := gen.NewSweep([]oracle.Mode{64}, 1, shard)
	r, err := e.Compare(t.Context(), panel.OnTrial, func() run.Feed { return feed })
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r
}

func refusesLongNopWith(p model.Prefixes) flawed {
	return flawed{model.New(), func(inst *model.Inst, r *oracle.Result) {
		if inst.Family() == model.LongNop && inst.Prefixes&p != 0 {
			*r = oracle.Result{Status: oracle.Refused}
		}
	}}
}

func TestOneFaultIsOneFindingWithItsCauseAndSmallestWitness(t *testing.T) {
	spoil := func(when func(*model.Inst) bool, answer oracle.Result) flawed {
		return flawed{model.New(), func(inst *model.Inst, r *oracle.Result) {
			if when(inst) {
				*r = answer
			}
		}}
	}
	for _, c := range []struct {
		decoder                flawed
		rule, message, witness string
	}{
		{refusesLongNopWith(model.AddressSize), "same-boundaries", "refuses an instruction with 67; by the model it runs", "670f1f00"},
		{spoil(func(in *model.Inst) bool { return in.Flaw == model.IllegalLock && in.Family() == model.LongNop }, oracle.Result{Status: oracle.Accepted, Length: 4}),
			"same-boundaries", "accepts LOCK on padding; by the model it faults", "f00f1f00"},
		{spoil(func(in *model.Inst) bool { return in.Class == oracle.Nop && in.ModRM >= 0xc0 }, oracle.Result{Status: oracle.Accepted, Length: 1}),
			"same-boundaries", "gives the wrong length for register forms of 0F 1F", "0f1fc0"},
		{spoil(func(in *model.Inst) bool { return in.Is(0, 0x90) && in.Length == 2 && in.REX&1 != 0 }, oracle.Result{Status: oracle.Accepted, Length: 2, Class: oracle.Nop}),
			"same-meaning", "calls an instruction with REX.R, REX.X or REX.B harmless", "4190"},
		{spoil(func(in *model.Inst) bool { return in.Class == oracle.Trap }, oracle.Result{Status: oracle.Crashed}),
			"decoder-crash", "crashes or hangs on traps", "cc"},
	} {
		r := sweep(t, engine(2, nil, c.decoder), nil)
		if len(r.Findings) != 1 {
			t.Errorf("%s: %+v", c.message, r.Findings)
		} else if f := r.Findings[0]; f.Rule != c.rule || f.Bytes != c.witness || !strings.HasPrefix(f.Message, "flawed 1.2 "+c.message) || !f.Fails() || !f.Answers[1].Wrong {
			t.Errorf("%s: %+v", c.message, f)
		}
	}
}

func TestAKnownDivergenceExcusesOnlyItsPattern(t *testing.T) {
	list, err := known.Read(strings.NewReader(`{"schema": 1, "divergences": [{"id": "no-67", "oracle": "flawed", "versions": "1",
		"departures": ["refuses"], "summary": "lacks 67", "reason": "a test", "mode": 64, "witness": "670f1f00",
		"patterns": [{"opcodes": "0f1f", "with": "67"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if r := sweep(t, engine(1, list, refusesLongNopWith(model.AddressSize)), nil); r.ExitCode() != 0 || r.Findings[0].KnownAs != "no-67" || len(r.Stale) > 0 {
		t.Errorf("%+v", r)
	}
	if r := sweep(t, engine(1, list, refusesLongNopWith(model.AddressSize|model.Segment)), nil); r.Failing() != 1 || len(r.Findings) != 2 {
		t.Errorf("a new fault hides behind a known one: %+v", r.Findings)
	}
	if r := sweep(t, engine(1, list, refusesLongNopWith(0)), nil); len(r.Stale) != 1 || len(r.Findings) != 0 || *r.BoundaryDisagreements != 0 {
		t.Errorf("want it stale: %+v", r)
	}
}

func TestABrokenIsNopIsCaught(t *testing.T) {
	watch := func(p *panel.Panel) {
		p.WatchIsNop(func(code []byte, mode oracle.Mode) bool {
			inst := model.Decode(code, mode)
			return inst.Class == oracle.Nop && !inst.NeedsAPX() || bytes.HasPrefix(code, []byte{0xf3, 0x90})
		})
	}
	r := sweep(t, engine(1, nil, refusesLongNopWith(0), watch), nil)
	if r.Failing() != 1 || r.Findings[0].Rule != "reference-isnop" || r.Findings[0].Bytes != "f390" || len(r.Oracles) != 2 {
		t.Errorf("%+v", r)
	}
}

func TestJobsAndShardsLeaveNoTrace(t *testing.T) {
	text := func(r *report.Report) []byte {
		r.Normalize()
		data, _ := json.Marshal(r)
		return data
	}
	run := func(jobs int, shard *report.Shard) *report.Report {
		return sweep(t, engine(jobs, nil, xarch.New(), (*panel.Panel).DrawMaps), shard)
	}
	whole := run(1, nil)
	joined := &report.Report{Schema: report.Schema}
	for index := range 3 {
		joined.Join(run(2, &report.Shard{Index: index, Count: 3}))
	}
	if len(whole.Findings) < 4 || len(whole.Maps) != 1 || !reflect.DeepEqual(text(whole), text(joined)) {
		t.Errorf("one job: %+v\nthree shards: %+v", whole.Findings, joined.Findings)
	}
}

// failing gives one batch of a sweep, and then fails.
type failing struct {
	*gen.Sweep
	with func() error
}

func (f failing) Fill(ctx context.Context, batch *oracle.Batch) error {
	_ = f.Sweep.Fill(ctx, batch)
	return f.with()
}

func TestAnInterruptedRunKeepsItsFindings(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	for ctx, with := range map[context.Context]func() error{
		ctx:         func() error { interrupt(); return ctx.Err() },
		t.Context(): func() error { return errors.New("line 9 is bad") },
	} {
		feed := failing{gen.NewSweep([]oracle.Mode{64}, 1, nil), with}
		r, err := engine(1, nil, xarch.New()).Compare(ctx, panel.OnTrial, func() run.Feed { return feed })
		if err != nil || !r.Partial || len(r.Findings) == 0 || (len(r.Errors) == 0) != (ctx.Err() != nil) {
			t.Errorf("%v, %+v", err, r)
		}
	}
}

// tiring is a decoder that gives up after its first batch.
type tiring struct {
	flawed
	batches *int
}

func (d tiring) Judge(batch oracle.Batch, out []oracle.Result) error {
	if *d.batches++; *d.batches > 1 {
		return errors.New("gave up")
	}
	return d.flawed.Judge(batch, out)
}

func TestAnOracleThatBreaksLosesNoFindings(t *testing.T) {
	e := &run.Engine{Jobs: 1, NewPanel: func(int) (*panel.Panel, error) {
		return panel.New([]oracle.Oracle{tiring{refusesLongNopWith(model.OperandSize), new(int)}, xarch.New()}, nil), nil
	}}
	feed := gen.NewSweep([]oracle.Mode{64}, 1, nil)
	r, err := e.Compare(t.Context(), panel.OnTrial, func() run.Feed { return feed })
	if err != nil {
		t.Fatal(err)
	}
	blamed := map[string]bool{}
	for _, f := range r.Findings {
		blamed[f.Subject] = true
	}
	if len(r.Errors) != 1 || !r.Partial || !blamed["flawed"] || !blamed["x86asm"] {
		t.Errorf("%v, %v", r.Errors, blamed)
	}
}
