// Package oracletest holds the contract that every oracle keeps. It tests the
// adapter, not the decoder behind it: being wrong about an odd encoding is a
// finding for diffrun, and no breach of the contract.
package oracletest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/nopdiff/nopdiff/oracle"
)

// Run tests the oracles that open gives, with a subtest for each clause of the contract.
func Run(t *testing.T, open func() (oracle.Oracle, error)) {
	t.Helper()
	for _, c := range clauses {
		t.Run(c.name, func(t *testing.T) {
			if err := c.hold(open); err != nil {
				t.Error(err)
			}
		})
	}
}

type clause struct {
	name   string
	copies int // of the oracle, which are checked at the same time
	check  func(o oracle.Oracle, mode oracle.Mode) error
}

var clauses = []clause{
	{"info", 1, checkInfo},
	{"plain-nops", 1, checkPlainNops},
	{"classes", 1, checkClasses},
	{"cut-off", 1, checkCutOff},
	{"sixteen-bytes", 1, checkSixteenBytes},
	{"empty-batch", 1, checkEmptyBatch},
	{"well-formed", 1, checkWellFormed},
	{"dirty-out", 1, sameAnswers("over old results", askOverOldResults)},
	{"batch-order", 1, sameAnswers("in reverse order", askInReverse)},
	{"batch-size", 1, sameAnswers("in smaller batches", askInParts)},
	{"past-len", 1, sameAnswers("with other bytes past its end", askWithTails)},
	{"describe", 1, checkDescribe},
	{"parallel", 2, sameAnswers("in reverse order", askInReverse)},
}

// hold checks the clause in each mode that the oracle knows.
func (c clause) hold(open func() (oracle.Oracle, error)) error {
	var group errgroup.Group
	for range c.copies {
		group.Go(func() error {
			o, err := open()
			if err != nil {
				return err
			}
			return errors.Join(c.holdInModes(o), o.Close())
		})
	}
	return group.Wait()
}

func (c clause) holdInModes(o oracle.Oracle) error {
	unjudged := errors.New("it abstains on 90 in every mode")
	for _, mode := range []oracle.Mode{oracle.Mode64, oracle.Mode16, oracle.Mode32} {
		r, err := oracle.JudgeOne(o, mode, []byte{0x90})
		if err == nil && r.Status != oracle.Abstained {
			unjudged, err = nil, c.check(o, mode)
		}
		if err != nil {
			return fmt.Errorf("%v, %d-bit mode: %w", o.Info(), mode, err)
		}
	}
	return unjudged
}

func expect(o oracle.Oracle, mode oracle.Mode, code, want string, ok func(oracle.Result) bool) error {
	r, err := oracle.JudgeOne(o, mode, []byte(code))
	if err == nil && !ok(r) {
		err = fmt.Errorf("%q: got %v, want %s", fmt.Sprintf("% x", code), r, want)
	}
	return err
}

func expectAccepted(o oracle.Oracle, mode oracle.Mode, code string, length uint8, class oracle.Class) error {
	want := oracle.Result{Status: oracle.Accepted, Length: length, Class: class}
	return expect(o, mode, code, want.String(), func(r oracle.Result) bool {
		return r.Status == oracle.Accepted && r.Length == length && (r.Class == class || r.Class == oracle.Unknown)
	})
}

func checkInfo(o oracle.Oracle, _ oracle.Mode) error {
	if info := o.Info(); info.Name == "" || info.Version == "" {
		return fmt.Errorf("%#v lacks a name or a version", info)
	}
	return nil
}

// The last two encodings tell the three modes apart.
func checkPlainNops(o oracle.Oracle, mode oracle.Mode) error {
	return errors.Join(
		expectAccepted(o, mode, "\x90", 1, oracle.Nop),
		expectAccepted(o, mode, "\x90\x90", 1, oracle.Nop),
		expectAccepted(o, mode, "\x0f\x1f\x00", 3, oracle.Nop),
		expectAccepted(o, mode, "\x0f\x1f\x84\x00\x00\x00\x00\x00", [3]uint8{5, 8, 8}[mode/32], oracle.Nop),
		expectAccepted(o, mode, "\x67\x0f\x1f\x44\x00\x00", [3]uint8{6, 5, 6}[mode/32], oracle.Nop),
	)
}

func checkClasses(o oracle.Oracle, mode oracle.Mode) error {
	err := expectAccepted(o, mode, "\x66\x90", 2, oracle.Nop)
	if mode == oracle.Mode64 { // in 16-bit mode Capstone 4 itself calls PAUSE a NOP
		err = errors.Join(err, expectAccepted(o, mode, "\xf3\x90", 2, oracle.Hint), expectAccepted(o, mode, "\x41\x90", 2, oracle.Other))
	}
	if o.Info().Role == oracle.Decoder { // which claims nothing of other exchanges, even one that ends in 90
		err = errors.Join(err, expectAccepted(o, mode, "\x87\x40\x90", 3, oracle.Unknown), expectAccepted(o, mode, "\x91", 1, oracle.Unknown))
	}
	return err
}

// refuses lets hardware abstain, since it cannot run what has no opcode.
func refuses(o oracle.Oracle, r oracle.Result) bool {
	return r.Status == oracle.Refused || r.Status == oracle.Abstained && o.Info().Role == oracle.Hardware
}

func checkCutOff(o oracle.Oracle, mode oracle.Mode) (err error) {
	for _, code := range []string{"", "\x66", "\xf0", "\x0f", "\x0f\x1f", "\x0f\x1f\x40", "\x66\x0f\x1f\x80\x00"} {
		err = errors.Join(err, expect(o, mode, code, "a refusal", func(r oracle.Result) bool { return refuses(o, r) }))
	}
	return err
}

// Some decoders ignore the limit. The adapter must then show it, and not a part of the instruction.
func checkSixteenBytes(o oracle.Oracle, mode oracle.Mode) error {
	code := string(bytes.Repeat([]byte{0x66}, oracle.MaxLength)) + "\x90"
	return expect(o, mode, code, "a refusal, or all 16 bytes from a decoder", func(r oracle.Result) bool {
		return refuses(o, r) || o.Info().Role == oracle.Decoder && r.Status == oracle.Accepted && r.Length == 16
	})
}

func checkEmptyBatch(o oracle.Oracle, mode oracle.Mode) error {
	return o.Judge(oracle.Batch{Mode: mode}, nil)
}

func checkWellFormed(o oracle.Oracle, mode oracle.Mode) error {
	inputs := samples()
	out, err := judge(o, mode, inputs)
	if err != nil {
		return err
	}
	if !slices.Equal(inputs, samples()) {
		return errors.New("it changed its inputs")
	}
	for i, r := range out {
		sized := r.Status == oracle.Accepted || r.Status == oracle.Sized
		role := o.Info().Role
		if r.Length > inputs[i].Len || !sized && r.Length != 0 || sized && r.Length == 0 && role != oracle.Hardware ||
			role == oracle.Decoder && (r.Effect != 0 || r.Next != 0 || !sized && r.Class != oracle.Unknown) {
			return fmt.Errorf("% x: %#v is not a possible answer", inputs[i].Code(), r)
		}
	}
	return nil
}

func askOverOldResults(o oracle.Oracle, batch oracle.Batch, out []oracle.Result) error {
	for i := range out {
		out[i] = oracle.Result{Status: oracle.Crashed, Length: 99, Class: oracle.Trap, Effect: oracle.Jumps, Next: -1}
	}
	return o.Judge(batch, out)
}

func askInReverse(o oracle.Oracle, batch oracle.Batch, out []oracle.Result) error {
	slices.Reverse(batch.Inputs)
	defer slices.Reverse(out)
	return o.Judge(batch, out)
}

func askInParts(o oracle.Oracle, batch oracle.Batch, out []oracle.Result) (err error) {
	for at := 0; at < len(out) && err == nil; at = 2*at + 1 {
		end := min(2*at+1, len(out))
		err = o.Judge(oracle.Batch{Mode: batch.Mode, Inputs: batch.Inputs[at:end]}, out[at:end])
	}
	return err
}

func askWithTails(o oracle.Oracle, batch oracle.Batch, out []oracle.Result) error {
	for i, in := range batch.Inputs {
		copy(batch.Inputs[i].Bytes[in.Len:], bytes.Repeat([]byte{0x90}, len(in.Bytes)))
	}
	return o.Judge(batch, out)
}

func checkDescribe(o oracle.Oracle, mode oracle.Mode) error {
	if text := o.Describe(mode, []byte{0x90}); o.Info().Role == oracle.Decoder && text != "nop" {
		return fmt.Errorf("90 is described as %q, want \"nop\"", text)
	}
	return sameAnswers("after Describe", func(o oracle.Oracle, batch oracle.Batch, out []oracle.Result) error {
		o.Describe(mode, nil)
		o.Describe(oracle.Mode32, bytes.Repeat([]byte{0xf3}, 100))
		return o.Judge(batch, out)
	})(o, mode)
}

func judge(o oracle.Oracle, mode oracle.Mode, inputs []oracle.Input) ([]oracle.Result, error) {
	out := make([]oracle.Result, len(inputs))
	return out, o.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, out)
}

// sameAnswers is a check that asks about the samples plainly, and then in another way.
func sameAnswers(how string, ask func(oracle.Oracle, oracle.Batch, []oracle.Result) error) func(oracle.Oracle, oracle.Mode) error {
	return func(o oracle.Oracle, mode oracle.Mode) error {
		inputs := samples()
		want, err := judge(o, mode, inputs)
		got := make([]oracle.Result, len(inputs))
		if err := errors.Join(err, ask(o, oracle.Batch{Mode: mode, Inputs: samples()}, got)); err != nil {
			return err
		}
		for i := range want {
			if got[i] != want[i] {
				return fmt.Errorf("% x: %#v, but %#v %s", inputs[i].Code(), want[i], got[i], how)
			}
		}
		return nil
	}
}
