package rules

import (
	"fmt"
	"slices"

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
	guessed bool // its span may be data

	// In a layout that is read this way, the fault lies in this item, from 1, or in the assembler's Own padding before it.
	Reading layout.Reading
	Item    int
	Own     bool
}

// NoInstruction is the Offset of a fault that lies in no one instruction.
const NoInstruction = -1

// whole is the violation of a reply as a whole.
func whole(cause, format string, args ...any) *Violation {
	return &Violation{Cause: cause, Offset: NoInstruction, Message: fmt.Sprintf(format, args...)}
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
type Judge struct {
	Options

	// Visit, if set, is told of each instruction of padding and each hint, once
	// for a run of equal ones. It may replace inst.Result with what the CPU says.
	Visit func(code []byte, inst *model.Inst, times int)

	// These are about the last reply. Doubt may also name a fault better; the others hold if it was right.
	Notes      []*Violation
	Doubt      *Violation // what a layout breaks, unless the assembler pads where no boundary calls for it
	PadsFreely bool       // a layout shows that it does

	pass   pass
	image  layout.Image // its memory serves each reply with bytes
	noCode layout.Image // of any other
}

// Reply judges one reply. It returns the first rule that it breaks, or nil if it is right or was not given.
func (j *Judge) Reply(request layout.Request, reply layout.Reply) *Violation {
	if j.Doubt, j.PadsFreely = nil, false; request.Op != layout.Layout || reply.Status != layout.Bytes {
		return j.reply(request, reply, layout.Reading{})
	}
	fault := j.bestReading(request, reply, false)
	if strict := fault; strict != nil {
		if fault = j.bestReading(request, reply, true); fault == nil || fault.Rule != strict.Rule {
			j.Doubt = strict
		}
	}
	j.PadsFreely = slices.ContainsFunc(j.image.Spans, func(span layout.Span) bool { return span.Part.Free })
	return fault
}

// Image is how the last reply was read, if that was right.
func (j *Judge) Image() *layout.Image { return &j.image }

// bestReading returns nil if some reading of a layout is right. Failing that, the best is right for longest.
func (j *Judge) bestReading(request layout.Request, reply layout.Reply, lenient bool) *Violation {
	const mostInVain, mostReadings = 32, 1024
	best := j.reply(request, reply, layout.Reading{Lenient: lenient})
	open := j.rereadings(best)
	for n, last := 0, mostInVain; n < min(len(open), last, mostReadings); n++ {
		switch fault := j.reply(request, reply, open[n]); {
		case j.image.Lost != nil:
		case fault == nil || fault.Item == 0: // such as a failure at exit
			return fault
		case fault.Item > best.Item:
			best, open, last = fault, append(open[:n+1], j.rereadings(fault)...), n+mostInVain
		default:
			open = append(open, j.rereadings(fault)...)
		}
	}
	return best
}

func (j *Judge) rereadings(fault *Violation) []layout.Reading {
	if fault == nil || fault.Item == 0 || fault.Own {
		return nil
	}
	return j.image.Rereadings(fault.Item - 1)
}

func (j *Judge) reply(request layout.Request, reply layout.Reply, reading layout.Reading) *Violation {
	image := &j.noCode
	if j.Notes, image.Mode = j.Notes[:0], request.Mode; reply.Status == layout.Bytes {
		image = &j.image
		request.Image(reply.Code, reading, image)
	}
	p := j.begin(image, nil)
	p.request, p.reply = request, reply
	for _, rule := range replyRules {
		if p.add(rule, rule.reply(p)) {
			return p.fault
		}
	}
	if reply.Status == layout.Bytes {
		for i := 0; i < len(p.Spans) && p.fault == nil; i++ {
			j.Span(&p.Spans[i])
		}
		j.End()
	}
	if p.fault == nil && reply.Exit != layout.NoFailure {
		p.add(TargetCrash, failsAtExit(p))
	}
	return p.fault
}

// Begin starts on the image of a binary. Give Span each of its spans in order, and then call End.
// Each violation goes to report.
func (j *Judge) Begin(image *layout.Image, report func(*Violation)) { j.begin(image, report) }
