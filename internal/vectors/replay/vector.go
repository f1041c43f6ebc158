// Package replay runs vectors on the oracles, the rules and encoders. It has
// no judge of its own: it holds the answers of the others to what is recorded.
package replay

import (
	"cmp"
	"fmt"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Request returns what a valid vector asks of an encoder. For an encoding that is isnop.
func Request(v *corpus.Vector) layout.Request {
	if v.Kind.IsEncoding() {
		return layout.Request{Op: layout.IsNop, Mode: v.Mode, Code: string(v.Bytes)}
	}
	request, _ := layout.ParseRequestIn(v.Request, v.Context)
	return request
}

// Judge holds the reply of a valid vector to the rules. Visit is as in rules.Judge.
func Judge(v *corpus.Vector, visit func(code []byte, inst *model.Inst, times int)) *rules.Violation {
	reply := layout.Reply{Code: v.Bytes}
	switch {
	case v.Answer == corpus.Refusal:
		reply = layout.Reply{Status: layout.Error}
	case v.Answer != "":
		reply = layout.YesOrNo(v.Answer == "yes")
	case v.Bytes == nil:
		return nil
	}
	cpu, _ := rules.ParseCPU(v.CPU)
	judge := rules.Judge{Options: rules.Options{CPU: cpu}, Visit: visit}
	return judge.Reply(Request(v), reply)
}

// IsNop is what the rules want a predicate to say of some bytes: yes, no or acceptable.
func IsNop(code []byte, mode oracle.Mode) string {
	request := layout.Request{Op: layout.IsNop, Mode: mode, Code: string(code)}
	switch yes := layout.YesOrNo(true); {
	case (&rules.Judge{Options: rules.Options{ExactIsNop: true}}).Reply(request, yes) == nil:
		return "yes"
	case (&rules.Judge{}).Reply(request, yes) == nil:
		return string(corpus.Acceptable)
	}
	return "no"
}

// A mismatch is how one of nopdiff's judges departs from a vector.
type mismatch struct{ judge, field, got, want string }

// checkEncoding takes the truth that the model and the CPU give together.
func checkEncoding(v *corpus.Vector, truth oracle.Result) *mismatch {
	want := oracle.Result{Class: v.Class, Length: uint8(min(v.Length, 255))}
	modelled := model.Decode(v.Bytes, v.Mode).Result
	if truth.Status == oracle.Abstained { // The opcode does not exist, and only the model gives it a length.
		truth = modelled
	}
	for i, got := range []oracle.Result{modelled, truth} {
		if v.Result != corpus.Acceptable && (got.Class != want.Class || got.Length != want.Length) {
			const form = "class %s and length %d"
			return &mismatch{[]string{"model", "cpu"}[i], v.Class.String() + " " + got.Class.String(),
				fmt.Sprintf(form, got.Class, got.Length), fmt.Sprintf(form, v.Class, v.Length)}
		}
	}
	if got := IsNop(v.Bytes, v.Mode); got != v.IsNop {
		return &mismatch{"rules", "isnop", "isnop " + got, "isnop " + v.IsNop}
	}
	return nil
}

func checkRequest(v *corpus.Vector, violation *rules.Violation) *mismatch {
	if got := Request(v).RightLength(); got != v.Length {
		return &mismatch{"rules", "length", fmt.Sprint("length ", got), fmt.Sprint("length ", v.Length)}
	}
	got, why := "", ""
	if violation != nil {
		got, why = violation.Rule.Name, " ("+violation.Message+")"
	}
	// A real assembler's layout may break several rules, and which of them is named first may change between releases.
	breaksAnother := v.Kind == corpus.Fault && v.Result == corpus.Invalid && violation != nil && Request(v).Op == layout.Layout
	if got == v.Rule || breaksAnother || v.Result == corpus.Acceptable {
		return nil
	}
	verdict := func(rule string) string {
		if rule == "" {
			return string(corpus.Valid)
		}
		return "a breach of " + rule
	}
	return &mismatch{"rules", cmp.Or(v.Rule, "valid") + " " + got, verdict(got) + why, verdict(v.Rule)}
}
