package rules

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// TargetError is broken by a refusal.
var TargetError = &Rule{Name: "target-error",
	Doc: "The encoder reports no error for a valid request. It may refuse a layout in which a value may not fit its field.",
	reply: func(p *pass) *Violation {
		switch status := p.reply.Status; {
		case p.request.Op == layout.Decode && (status == layout.Bytes || p.answersYesOrNo()):
			return p.target(status, "gives the wrong kind of reply: decode takes a length, invalid or skip")
		case status == layout.Bytes && p.request.Op == layout.IsNop, p.answersYesOrNo() && p.request.Op != layout.IsNop:
			return p.target(status, "gives the wrong kind of reply: isnop takes yes or no, and all else takes bytes")
		case status == layout.Error && p.mayRefuse():
			return nil
		}
		return p.target(layout.Error, "reports an error for a valid request")
	}}

// mayRefuse reports whether the request is a layout with a value that may not fit its field.
func (p *pass) mayRefuse() bool {
	c := p.request.Case()
	return !c.SurelyFits(p.options.Policy())
}

// TargetCrash is broken by a death.
var TargetCrash = &Rule{Name: "target-crash",
	Doc:   "The encoder does not exit, die or panic on a valid request, and ends with status 0.",
	reply: func(p *pass) *Violation { return p.target(layout.Crash, "dies on a valid request") }}

// failsAtExit breaks TargetCrash too, but only counts once the reply is known to be right.
func failsAtExit(p *pass) *Violation {
	if p.reply.Exit == layout.FailsAlways {
		return whole("exit", "the target dies or exits with a failure when its input ends, even with no request")
	}
	return p.target(p.reply.Status, "replies to a valid request, and then dies or exits with a failure")
}

// TargetHang is broken by a silence.
var TargetHang = &Rule{Name: "target-hang",
	Doc:   "The encoder replies within --timeout.",
	reply: func(p *pass) *Violation { return p.target(layout.Hang, "falls silent on a valid request") }}

// target says what the target does, if its reply has that status.
func (p *pass) target(status layout.Status, does string) *Violation {
	if p.reply.Status != status {
		return nil
	}
	return whole(p.request.Op.String(), "the target %s", does)
}

func (p *pass) answersYesOrNo() bool {
	return p.reply.Status == layout.Yes || p.reply.Status == layout.No
}

// IsNopAgreement is broken by a wrong answer to isnop.
var IsNopAgreement = &Rule{Name: "isnop-agreement",
	Doc: "IsNop is false for what has an effect, faults, traps or is an assigned hint, and true for 90 and each NOP that the same encoder emits.",
	reply: func(p *pass) *Violation {
		if !p.answersYesOrNo() {
			return nil
		}
		s, yes := &p.step, p.reply.Status == layout.Yes
		s.decode([]byte(p.request.Code))
		s.tell(1)
		s.fitToCPU()
		hint := s.HintName()
		eitherAnswer := s.Class.Pads() || s.Class == oracle.Hint && hint == ""
		exact := p.options.ExactIsNop && !s.NeedsAPX() || string(s.code) == "\x90" // every IsNop knows that one
		if yes == (s.Class == oracle.Nop) || !exact && (!yes || eitherAnswer) {
			return nil
		}
		if !yes {
			return &Violation{Cause: "no", Message: fmt.Sprintf("IsNop is false for % X, which is a NOP", s.code)}
		}
		cause := fmt.Sprint("yes ", s.Class, s.Flaw, hint)
		if s.Class == oracle.Other {
			cause += effectOf(&s.Inst)
		}
		return &Violation{Cause: cause, Message: fmt.Sprintf("IsNop is true for % X, which %s", s.code, s.Describe())}
	}}

// Disowned is the violation of an encoder whose IsNop is false for a NOP that it emits at offset.
func Disowned(nop []byte, offset int) *Violation {
	return &Violation{Rule: IsNopAgreement, Cause: "no", Offset: offset, Message: fmt.Sprintf("IsNop is false for % X, a NOP that the same encoder emits", nop)}
}

// ExpectedStyle is broken by right padding with other bytes.
var ExpectedStyle = &Rule{Name: "expected-style",
	Doc: "The bytes are those of the style named with --expect.",
	image: func(p *pass) []*Violation {
		if p.options.Expect == nil || p.options.Expect.Gives(&p.request, p.Code) {
			return nil
		}
		const most = 32
		want, words := p.options.Expect.Answer(p.request), "none in this mode"
		if want.Status == layout.Bytes {
			words = fmt.Sprintf("% .*X", most, want.Code)
		}
		if len(want.Code) > most {
			words += " ..."
		}
		return []*Violation{whole("", "the padding is right, but style %s gives %s", p.options.Expect.Name, words)}
	}}

// Gives reports whether the style's reply to a request is code. A style has no
// say on traps and marks, nor on what a context makes an assembler do.
func (s *Style) Gives(request *layout.Request, code []byte) bool {
	if !request.Op.Pads() || request.Context != layout.Plain {
		return true
	}
	want := s.Answer(*request)
	return want.Status == layout.Bytes && bytes.Equal(want.Code, code)
}
