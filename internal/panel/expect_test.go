package panel_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// acting answers as the model does for one vendor, under any name, except where it is told otherwise.
type acting struct {
	oracle.Oracle
	info   oracle.Info
	vendor model.Vendor
	except func(*model.Inst) (oracle.Result, bool)
}

func (a acting) Info() oracle.Info { return a.info }

// Describe names one instruction of MPX, if it takes that for more than a NOP.
func (a acting) Describe(mode oracle.Mode, code []byte) string {
	if r, _ := oracle.JudgeOne(a, mode, code); string(code) == "\xf3\x0f\x1a\x00" && r.Class == oracle.Hint {
		return "bndcl bnd0, [rax]"
	}
	return ""
}

func (a acting) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range batch.Inputs {
		inst := model.Decode(batch.Inputs[i].Code(), batch.Mode)
		out[i], _ = inst.On(a.vendor).Answers()
		if answer, ok := a.except(&inst); ok {
			out[i] = answer
		}
	}
	return nil
}

func TestSubjectsAreHeldToTheRecord(t *testing.T) {
	skylake := oracle.Info{Name: "cpu", Version: "GenuineIntel family 6 model 85", Role: oracle.Hardware}
	zen := oracle.Info{Name: "cpu", Version: "AuthenticAMD family 25 model 1", Role: oracle.Hardware}
	via := oracle.Info{Name: "cpu", Version: "CentaurHauls family 6 model 15", Role: oracle.Hardware}
	decoder := oracle.Info{Name: "mine", Version: "1"}
	type exception = func(*model.Inst) (oracle.Result, bool)
	none := func(*model.Inst) (oracle.Result, bool) { return oracle.Result{}, false }
	refuses := func(when func(*model.Inst) bool) exception {
		return func(in *model.Inst) (oracle.Result, bool) {
			return oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}, when(in)
		}
	}
	callsNop := func(when func(*model.Inst) bool) exception {
		return func(in *model.Inst) (oracle.Result, bool) {
			return oracle.Result{Status: oracle.Accepted, Length: in.Length, Class: oracle.Nop}, in.Length > 0 && when(in)
		}
	}
	mpxFaults := refuses(func(in *model.Inst) bool { return in.Is(1, 0x1a) && in.ModRM&0xc7 == 5 })
	for name, c := range map[string]struct {
		info   oracle.Info
		vendor model.Vendor
		except exception
		code   string
		want   string // in the one finding, or "" for none
	}{
		"Intel as recorded": {skylake, model.Intel, none, "0f0dc0", ""},
		"AMD as recorded":   {zen, model.AMD, none, "f34190", ""},
		"another vendor":    {via, model.AMD, none, "0f0dc0", ""},
		"Intel as AMD":      {skylake, model.AMD, none, "0f0dc0", "on Intel it has no effect (executed on GenuineIntel"},
		"AMD as Intel":      {zen, model.Intel, none, "f34190", "on AMD it exchanges with R8 (executed on AuthenticAMD family 26 model 2). Please send"},
		"Intel with MPX":    {skylake, model.Intel, mpxFaults, "0f1a0500000000", ""},
		"AMD with MPX":      {zen, model.AMD, mpxFaults, "0f1a0500000000", "on CPUs without MPX it has no effect"},
		"a decoder as AMD":  {decoder, model.AMD, none, "66e90000", ""},
		"a decoder as none": {decoder, model.AMD, refuses(func(in *model.Inst) bool { return in.Effect&oracle.Varies != 0 }), "f34190", "on Intel it is PAUSE"},
		"without APX":       {decoder, model.Intel, refuses((*model.Inst).NeedsAPX), "d5801f00", ""},
		"with half of APX":  {decoder, model.Intel, refuses(func(in *model.Inst) bool { return in.REX2 >= 0x80 }), "d5801f00", "refuses an instruction with a REX2"},
		"without B4":        {decoder, model.Intel, callsNop(func(in *model.Inst) bool { return in.REX2&0x10 != 0 }), "d51890", "exchanges EAX with R16D"},
		"without MPX":       {decoder, model.Intel, callsNop(func(in *model.Inst) bool { return in.Map == 1 }), "660f1b0424", ""},
		"with half of MPX":  {decoder, model.Intel, callsNop(func(in *model.Inst) bool { return in.Is(1, 0x1b) }), "660f1b0424", "calls an MPX instruction harmless; it knows"},
	} {
		p := panel.New([]oracle.Oracle{acting{model.New(), c.info, c.vendor, c.except}}, nil)
		code, _ := hex.DecodeString(c.code)
		if _, err := p.Tally(oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{oracle.NewInput(code)}}, nil); err != nil {
			t.Fatal(err)
		}
		var r report.Report
		if err := p.Report(&r, panel.OnTrial); err != nil {
			t.Fatal(err)
		}
		if len(r.Findings) != min(len(c.want), 1) || c.want != "" && !strings.Contains(r.Findings[0].Message, c.want) {
			t.Errorf("%s: got %+v, want %q", name, r.Findings, c.want)
		}
	}
}
