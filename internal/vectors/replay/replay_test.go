package replay

import (
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestEveryVectorHoldsAndEveryChangeIsCaught(t *testing.T) {
	var changed []corpus.Vector
	for _, v := range corpus.BuiltIn() {
		change := func(edit func(*corpus.Vector)) {
			changed = append(changed, v)
			edit(&changed[len(changed)-1])
		}
		switch {
		case v.Kind.IsEncoding():
			change(func(v *corpus.Vector) {
				v.IsNop = map[string]string{"yes": "no", "no": "acceptable", "acceptable": "yes"}[v.IsNop]
			})
			if v.Result == corpus.Acceptable {
				continue
			}
			change(func(v *corpus.Vector) { v.Class = v.Class%oracle.Truncated + 1 })
		case v.Result == corpus.Invalid:
			change(func(v *corpus.Vector) { v.Result, v.Rule = corpus.Valid, "" })
			if v.Kind != corpus.Fault || Request(&v).Op != layout.Layout { // such a fault need only stay wrong
				change(func(v *corpus.Vector) { v.Rule = "target-hang" })
			}
		case v.Kind == corpus.Layout: // one more NOP would be right
			change(func(v *corpus.Vector) { v.Bytes, v.Answer = append(slices.Clone(v.Bytes), 0xfc), "" })
		case v.Bytes != nil:
			change(func(v *corpus.Vector) { v.Bytes = append(slices.Clone(v.Bytes), 0x90) })
		}
		change(func(v *corpus.Vector) { v.Length++ })
	}
	for want, vectors := range map[int][]corpus.Vector{0: corpus.BuiltIn(), len(changed): changed} {
		r, err := (&Replay{Engine: run.On(panel.New(nil, nil)), Vectors: vectors}).Ours(t.Context(), nil, panel.OnTrial)
		if err != nil {
			t.Fatal(err)
		}
		got := 0
		for _, f := range r.Findings {
			got += int(f.Count)
		}
		if got != want || int(r.Cases) != len(vectors) {
			t.Errorf("%d of %d vectors fail, want %d", got, r.Cases, want)
		}
	}
}

// exchanger is a CPU on which every instruction changes a register.
type exchanger struct{ oracle.Oracle }

func (exchanger) Info() oracle.Info { return oracle.Info{Name: "cpu", Role: oracle.Hardware} }

func (e exchanger) Judge(batch oracle.Batch, out []oracle.Result) error {
	err := e.Oracle.Judge(batch, out)
	for i := range out {
		out[i].Class = oracle.Other
	}
	return err
}

func TestTheCPUIsHeldToTheVectors(t *testing.T) {
	nop := corpus.Vector{Name: "nop", Kind: corpus.Encoding, Mode: 64, Bytes: []byte{0x90}, Length: 1, Class: oracle.Nop, IsNop: "yes"}
	r, err := (&Replay{Engine: run.On(panel.New([]oracle.Oracle{exchanger{model.New()}}, nil)), Vectors: []corpus.Vector{nop}}).Ours(t.Context(), nil, panel.OnTrial)
	if err != nil || len(r.Findings) == 0 || r.Findings[0].Rule != "corpus-vector" || r.Findings[0].Subject != "cpu" {
		t.Error(r, err)
	}
}

// The vectors, not the reference, say what a style is: a table that changes in the reference is caught.
func TestStylesComeFromTheVectors(t *testing.T) {
	for style, want := range map[string]int{"llvm11": 0, "v8": 2} {
		encoder := reference.New("llvm11")
		target := run.Target{Subject: encoder, Rules: rules.Options{Expect: &rules.Style{Name: style, Answer: reference.New("llvm11").Answer}}}
		r, err := (&Replay{Engine: run.On(panel.New(nil, nil)), Vectors: corpus.BuiltIn()}).Encoders(t.Context(), []run.Target{target})
		if err != nil {
			t.Fatal(err)
		}
		found := 0
		for _, f := range r.Findings {
			if f.Mode != oracle.Mode16 && f.Rule == "expected-style" && strings.Contains(f.Message, "(vector style/v8/") {
				found++
			}
		}
		if found != want || len(r.Findings) != want {
			t.Errorf("as %s: %v", style, r.Findings)
		}
	}
}
