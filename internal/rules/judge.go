package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Violation is the first rule that a reply breaks.
type Violation struct {
	Rule    Rule
	Cause   string // the same for every reply that goes wrong in the same way
	Offset  int    // of the instruction at fault, or NoInstruction
	Message string
}

// NoInstruction is the Offset of a fault that lies in no one instruction.
const NoInstruction = -1

// A Judge holds replies to the rules. The zero value is ready.
type Judge struct {
	CPU CPU

	// ExactIsNop requires yes for the class nop and no for every other class.
	ExactIsNop bool

	// Overruled holds the instructions on which the CPU contradicted the model.
	Overruled map[Instruction]oracle.Result

	// Visit, if set, is told of each instruction that is examined, once for a run of equal ones.
	Visit func(code []byte, inst *model.Inst, times int)

	inst model.Inst
	step step
}

// An Instruction is the bytes of one instruction in a mode.
type Instruction struct {
	oracle.Input
	Mode oracle.Mode
}

// Reply judges one reply, and returns nil if it is right or was not given.
func (j *Judge) Reply(request layout.Request, reply layout.Reply) *Violation {
	switch v := j.answer(request, reply); {
	case v != nil || reply.Exit == layout.NoFailure:
		return v
	case reply.Exit == layout.FailsAlways:
		return &Violation{TargetCrash, "exit", NoInstruction, "the target dies or exits with a failure when its input ends, even with no request"}
	}
	return &Violation{TargetCrash, request.Op.String(), NoInstruction, "the target replies to a valid request, and then dies or exits with a failure"}
}

func (j *Judge) answer(request layout.Request, reply layout.Reply) *Violation {
	fails := func(rule Rule, what string) *Violation {
		return &Violation{rule, request.Op.String(), NoInstruction, "the target " + what}
	}
	switch answersYesOrNo := reply.Status == layout.Yes || reply.Status == layout.No; {
	case reply.Status == layout.Skip, reply.Status == layout.Unasked:
		return nil
	case reply.Status == layout.Error:
		return fails(TargetError, "reports an error for a valid request")
	case reply.Status == layout.Crash:
		return fails(TargetCrash, "dies on a valid request")
	case reply.Status == layout.Hang:
		return fails(TargetHang, "falls silent on a valid request")
	case answersYesOrNo != (request.Op == layout.IsNop):
		return fails(TargetError, "gives the wrong kind of reply: isnop takes yes or no, and all else takes bytes")
	}

	switch request.Op {
	case layout.IsNop:
		return j.isNop([]byte(request.Code), request.Mode, reply.Status == layout.Yes)
	case layout.IACAStart, layout.IACAEnd:
		return j.mark(request, reply.Code)
	}
	if v := judgeLength(request, len(reply.Code)); v != nil {
		return v
	}
	if request.Op == layout.Trap {
		return j.traps(reply.Code, request.Mode)
	}
	return j.padding(request, reply.Code)
}

// decode sets j.inst, and returns the bytes that matter to it.
func (j *Judge) decode(code []byte, mode oracle.Mode) []byte {
	j.inst.Decode(code, mode)
	end := len(code)
	if j.inst.Length != 0 {
		end = int(j.inst.Length)
	}
	code = code[:min(end, len(oracle.Input{}.Bytes))]
	if len(j.Overruled) > 0 {
		if truth, ok := j.Overruled[Instruction{oracle.NewInput(code), mode}]; ok {
			j.inst.Result = truth
		}
	}
	return code
}

func (j *Judge) visit(code []byte, times int) {
	if j.Visit != nil {
		j.Visit(code, &j.inst, times)
	}
}

func (j *Judge) isNop(code []byte, mode oracle.Mode, yes bool) *Violation {
	first := j.decode(code, mode)
	j.visit(first, 1)
	class, hint := j.inst.Class, j.inst.HintName()
	eitherAnswer := class.Pads() || class == oracle.Hint && hint == ""
	exact := j.ExactIsNop || string(first) == "\x90" // every IsNop knows that one
	if yes == (class == oracle.Nop) || !exact && (!yes || eitherAnswer) {
		return nil
	}
	if !yes {
		return &Violation{IsNopAgreement, "no", 0, fmt.Sprintf("IsNop is false for % X, which is a NOP", first)}
	}
	cause := fmt.Sprint("yes ", class, j.inst.Flaw, hint)
	if class == oracle.Other {
		cause += effectOf(&j.inst)
	}
	return &Violation{IsNopAgreement, cause, 0, fmt.Sprintf("IsNop is true for % X, which %s", first, j.inst.Describe())}
}

// Disowned is the violation of an encoder whose IsNop is false for a NOP that it emits at offset.
func Disowned(nop []byte, offset int) *Violation {
	return &Violation{IsNopAgreement, "no", offset, fmt.Sprintf("IsNop is false for % X, a NOP that the same encoder emits", nop)}
}

func (j *Judge) mark(request layout.Request, code []byte) *Violation {
	forms := markForms(request.Op == layout.IACAStart)
	if !slices.Contains(forms, string(code)) {
		var spelt []string
		for _, form := range forms {
			spelt = append(spelt, fmt.Sprintf("% X", form))
		}
		return &Violation{MarkBytes, request.Op.String(), NoInstruction,
			"analysers will not find this mark: it must be one of " + strings.Join(spelt, "; ")}
	}
	for len(code) > 0 {
		first := j.decode(code, request.Mode)
		j.visit(first, 1)
		code = code[len(first):]
	}
	return nil
}
