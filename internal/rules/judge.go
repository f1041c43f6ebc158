package rules

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Violation is one place where a rule is broken.
type Violation struct {
	Rule    *Rule
	Cause   string // the same wherever the rule is broken in the same way
	Offset  int    // of the instruction at fault, or NoInstruction
	End     int    // of the bytes that show it
	Message string
	Note    bool // it fails no run

	// In a layout the fault lies in this item, counted from 1 in the order of the code, or in the assembler's Own padding before it.
	Item int
	Own  bool

	// The places of a binary that share a cause make one finding, whose words cannot name the bytes
	// of any one. So a rule whose message names them also gives a cause and a message for a place.
	placeCause, placeMessage string
}

// NoInstruction is the Offset of a fault that lies in no one instruction.
const NoInstruction = -1

// whole is the violation of a reply as a whole.
func whole(cause, format string, args ...any) *Violation {
	return &Violation{Cause: cause, Offset: NoInstruction, Message: fmt.Sprintf(format, args...)}
}

// asPlace sets how the violation is told as a place in a binary.
func (v *Violation) asPlace(cause, message string) *Violation {
	v.placeCause, v.placeMessage = cause, message
	return v
}

// Options turn rules on. The zero value has those that always hold.
type Options struct {
	CPU        CPU
	JCC        bool     // the rule jcc-erratum
	OwnPadding bool     // the assembler may add NOPs even beside a padding that was asked for
	ExactIsNop bool     // IsNop is true for the class nop, and for no other
	Expect     *Style   // whose bytes a reply must have
	Advise     bool     // give notes on replies
	FailOn     []string // the notes that are faults
}

// Policy is what the options say of the padding that an assembler adds.
func (o *Options) Policy() layout.Policy { return layout.Policy{JCC: o.JCC, OwnPadding: o.OwnPadding} }

// A Style is a known way to pad. Answer may reuse the memory of its reply.
type Style struct {
	Name   string
	Answer func(layout.Request) layout.Reply
}

// A Judge holds images to the rules. The zero value is ready.
//
// Its verdict on a reply follows from the options, the request and that reply. It asks the
// subject nothing, and from one reply to the next it reuses only its buffers.
type Judge struct {
	Options

	// Visit, if set, is told of each instruction of padding and each hint, once
	// for a run of equal ones. It may replace inst.Result with what the CPU says.
	Visit func(code []byte, inst *model.Inst, times int)

	Notes []*Violation // on the last reply, at most one for each rule

	imager  layout.Imager
	verdict pass // over the whole image
	tryout  pass // over the one span that the matcher proposes
}

// Reply judges one reply. It returns the first rule that it breaks, or nil if it is right or was not given.
// It also returns nil for a layout that it could not decide, whose Image then says so.
func (j *Judge) Reply(request layout.Request, reply layout.Reply) *Violation {
	p := &j.verdict
	p.request, p.reply = request, reply
	p.begin(&j.Options, j.imager.Begin(&p.request, &p.reply, j.Policy()))
	p.visit, p.wantsNotes, p.failOn = j.Visit, j.Advise, j.FailOn

	for _, rule := range replyRules {
		if p.fault == nil {
			p.add(rule, rule.reply(p))
		}
	}
	if p.fault == nil && reply.Status == layout.Bytes {
		j.tryout.begin(&j.Options, p.Image)
		j.imager.Match(j.tryout.referee)
		if p.Undecided {
			j.Notes = nil
			return nil
		}
		for i := 0; i < len(p.Spans) && p.fault == nil; i++ {
			p.judgeSpan(&p.Spans[i])
		}
		p.judgeImage()
	}
	if p.fault == nil && reply.Exit != layout.NoFailure {
		p.add(TargetCrash, failsAtExit(p))
	}
	j.Notes = p.notes
	return p.fault
}

// Image is how the last reply was read.
func (j *Judge) Image() *layout.Image { return j.verdict.Image }

// Begin starts on the image of a binary. Give Span each of its spans in order, and then call End.
// Each violation goes to report.
func (j *Judge) Begin(image *layout.Image, report func(*Violation)) {
	image.JCC = j.JCC
	p := &j.verdict
	p.request, p.reply = layout.Request{}, layout.Reply{}
	p.begin(&j.Options, image)
	p.visit, p.wantsNotes, p.failOn, p.report = j.Visit, true, j.FailOn, report
}

// Span holds the next span of a binary to the rules.
func (j *Judge) Span(span *layout.Span) { j.verdict.judgeSpan(span) }

// End holds the image of a binary, as a whole, to the rules.
func (j *Judge) End() { j.verdict.judgeImage() }
