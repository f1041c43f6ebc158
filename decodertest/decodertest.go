// Package decodertest checks how an x86 decoder or emulator written in Go reads
// padding, with the cases and rules of diffrun check.
//
//	func TestPadding(t *testing.T) {
//		if err := decodertest.Check(decodertest.Decoder{Decode: myDecode}); err != nil {
//			t.Fatal(err)
//		}
//	}
package decodertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/gotest"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

const kit = gotest.Kit("decodertest")

// A Decoder is the code under test.
type Decoder struct {
	// Decode reads the first instruction of code, which has 1 to 31 bytes and may be
	// cut off. The mode is 16, 32 or 64. Calls do not overlap. A panic or a hang is a finding.
	Decode func(mode int, code []byte) (length int, answer Answer)

	// Modes are those to check. The default is 32 and 64.
	Modes []int
	// ValidOnly is for a length decoder that promises nothing on what faults. It is then
	// asked only about whole instructions that run, and held to their lengths and meanings.
	ValidOnly bool
	// Timeout is how long a call may take. The default is 5 seconds. A call
	// that hangs cannot be stopped, and no more are made.
	Timeout time.Duration
	// Baseline is the path of a JSON report whose failing encodings count as known.
	// [Accept] writes one. What passed there and fails or is skipped now is still a finding.
	Baseline string
}

// An Answer is what a decoder says of an instruction, beside its length.
type Answer int

// The answers. With the last two, the length does not count.
const (
	Sized   Answer = iota // it has this length, and nothing more is claimed
	Nop                   // it changes nothing
	Effect                // it changes something
	Invalid               // it faults on decoding, or is cut off
	Skip                  // the decoder does not know it
)

var statuses = []layout.Status{Sized: layout.Sized, Nop: layout.Inert, Effect: layout.Active, Invalid: layout.Invalid, Skip: layout.Skip}

// Check asks d about all the padding that real toolchains emit, and about each kind of
// encoding near it. It returns nil if every answer is right. Findings come as an
// [*Error]. Any other error means that the check could not be done.
//
// The model always judges. More oracles, such as that of the package oracle/cpu, join it; the caller closes those.
func Check(d Decoder, more ...oracle.Oracle) error {
	baseline, err := kit.Baseline(d.Baseline)
	if err != nil {
		return err
	}
	r, err := d.run(more)
	if err != nil {
		return err
	}
	findings, text, err := kit.Failing(r, baseline)
	if findings == nil {
		return err
	}
	e := &Error{text: text}
	for _, f := range findings {
		e.Findings = append(e.Findings, Finding{f.Rule, int(f.Mode), f.Bytes, f.Message, f.EmittedBy, f.Count})
	}
	return e
}

// Accept checks d as [Check] does, and writes the report to d.Baseline, so that
// today's findings count as known. Call it behind a flag, as for a golden file.
func Accept(d Decoder, more ...oracle.Oracle) error {
	return kit.Accept(d.Baseline, func() (*report.Report, error) { return d.run(more) })
}

func (d *Decoder) run(more []oracle.Oracle) (*report.Report, error) {
	modes, err := gotest.Modes(d.Modes)
	if d.Decode == nil || d.Timeout < 0 {
		err = errors.New("the Decoder needs a Decode function, and no negative Timeout")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kit, err)
	}
	target := run.Target{Decodes: true, ValidOnly: d.ValidOnly, Subject: &subject.Func{Label: "decoder", Answer: d.answer, Timeout: cmp.Or(d.Timeout, gotest.DefaultTimeout)}}
	panel, plan := gotest.Panel(more), run.DefaultDecodings(modes, nil)
	panel.SparesWitnesses, plan.Probe = true, false
	r := &report.Report{Command: "check", Recorded: true}
	if err := run.On(panel).Decode(context.Background(), r, []run.Target{target}, plan); err != nil {
		return nil, err
	}
	r.Normalize()
	return r, nil
}

func (d *Decoder) answer(r layout.Request) layout.Reply {
	length, answer := d.Decode(int(r.Mode), slices.Clip([]byte(r.Code))) // so that a read past the end panics
	if answer < Sized || answer > Skip {
		return layout.Reply{Status: layout.Error, Text: fmt.Sprint("there is no Answer ", answer)}
	}
	return layout.Reply{Status: statuses[answer], Length: uint8(min(uint(length), math.MaxUint8))}
}

// An Error lists what is wrong with a decoder, first what real toolchains emit. Its text is the report of diffrun check.
type Error struct {
	Findings []Finding
	text     string
}

func (e *Error) Error() string { return e.text }

// A Finding is one cause of wrong answers, however many encodings met it.
type Finding struct {
	Rule      string // as diffrun rules lists it, such as "same-boundaries"
	Mode      int
	Bytes     string // an encoding that shows it, in hex
	Message   string
	EmittedBy string // toolchains that pad with that encoding, or ""
	Count     int64
}
