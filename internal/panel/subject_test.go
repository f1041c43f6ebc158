package panel_test

import (
	"slices"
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

func try(t *testing.T, jobs int, subject oracle.Oracle, feed run.Feed) *report.Report {
	t.Helper()
	e := engine(jobs, known.BuiltIn(), xarch.New(), func(p *panel.Panel) { p.AddSubject(subject, " --mine") })
	r, err := e.Compare(t.Context(), panel.Witnesses, func() run.Feed { return feed })
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r
}

func TestASubjectsFaultsFailAndThoseOnRealPaddingComeFirst(t *testing.T) {
	subject := flawed{model.New(), func(inst *model.Inst, r *oracle.Result) {
		if inst.Status == oracle.Accepted && inst.Is(1, 0x1e) || inst.Family() == model.Move && inst.REX&1 != 0 {
			*r = oracle.Result{Status: oracle.Refused}
		} else if inst.Flaw == model.CutOff {
			*r = oracle.Result{}
		}
	}}
	r := try(t, 2, subject, gen.NewDecodings([]oracle.Mode{64}, nil))
	if len(r.Findings) != 2 || r.Failing() != 2 || len(r.Oracles) != 2 || r.Stale != nil {
		t.Fatalf("%+v", r)
	}
	if f := r.Findings[0]; f.Bytes != "f30f1efa" || f.EmittedBy == "" || f.Reproduce != "echo f30f1efa | diffrun diff - --mode 64 --mine" {
		t.Errorf("%+v", f)
	}
	if f := r.Findings[1]; f.Bytes != "4186c0" || f.EmittedBy != "" {
		t.Errorf("%+v", f)
	}
	if c := r.Subjects[0].Coverage[0]; c.Failed != r.Findings[0].Count+r.Findings[1].Count || c.Skipped == 0 || c.Passed+c.Failed+c.Skipped != r.Cases {
		t.Errorf("%+v of %d", c, r.Cases)
	}
}

// x86asm is on the known list, which excuses no subject.
func TestTheDefaultSetHasEveryCauseOfTheSweep(t *testing.T) {
	causes := func(feed run.Feed) (ids []string) {
		r := try(t, 1, xarch.New(), feed)
		for _, f := range r.Findings[:r.Failing()] {
			ids = append(ids, f.Message)
		}
		return slices.Sorted(slices.Values(ids))
	}
	modes := []oracle.Mode{16, 32, 64}
	if got, want := causes(gen.NewDecodings(modes, nil)), causes(gen.NewSweep(modes, 1, nil)); len(want) < 10 || slices.ContainsFunc(want, func(id string) bool { return !slices.Contains(got, id) }) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A listener is a CPU that notes what it is asked, and takes all for an instruction of one byte.
type listener struct {
	oracle.Oracle
	asked []string
}

func (*listener) Info() oracle.Info { return oracle.Info{Name: "cpu", Role: oracle.Hardware} }

func (l *listener) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range batch.Inputs {
		l.asked, out[i] = append(l.asked, string(batch.Inputs[i].Code())), oracle.Result{Status: oracle.Accepted, Length: 1}
	}
	return nil
}

func TestTheCPUIsSparedOnlyWhatASubjectSkipsOrRightlyRefuses(t *testing.T) {
	const skipped, rightlyRefused, wronglyRefused, accepted = "\xcc", "\xf0\x90", "\x90", "\x66\x90"
	cpu := &listener{Oracle: model.New()}
	p := panel.New([]oracle.Oracle{cpu}, nil)
	p.SparesWitnesses = true
	p.AddSubject(flawed{model.New(), func(inst *model.Inst, r *oracle.Result) {
		if inst.Opcode == 0xcc {
			*r = oracle.Result{}
		} else if inst.Length == 1 {
			*r = oracle.Result{Status: oracle.Refused}
		}
	}}, "")
	batch := oracle.Batch{Mode: 64}
	for _, code := range []string{skipped, rightlyRefused, wronglyRefused, accepted} {
		batch.Inputs = append(batch.Inputs, oracle.NewInput([]byte(code)))
	}
	truth, err := p.Tally(batch, nil)
	if err != nil || !slices.Equal(cpu.asked, []string{wronglyRefused, accepted}) || truth[3].Length != 1 {
		t.Errorf("asked %q, truth %v, %v", cpu.asked, truth, err)
	}
}
