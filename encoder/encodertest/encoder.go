package encodertest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/gotest"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// An Encoder is the functions to check. Set those that you have; at least one.
//
// mode is 16, 32 or 64, and pos is the address of the padding's first byte. A
// function returns the padding alone, and may reuse its memory in the next
// call. Calls do not overlap. A panic or a hang is a finding.
type Encoder struct {
	// Nop returns n bytes of padding.
	Nop func(mode, n int) []byte
	// Align returns the least padding that takes pos to a multiple of boundary.
	Align func(mode int, pos uint64, boundary int) []byte
	// Trap is like Align, with bytes that trap wherever they are entered.
	Trap func(mode int, pos uint64, boundary int) []byte
	// Bundle returns the least padding after which length bytes lie inside one bundle.
	Bundle func(mode int, pos uint64, size, length int) []byte
	// BundleEnd returns the least padding after which length bytes end on a bundle boundary.
	BundleEnd func(mode int, pos uint64, size, length int) []byte
	// JCC returns the least padding after which a jump of length bytes neither
	// crosses nor ends on a multiple of 32.
	JCC func(mode int, pos uint64, length int) []byte
	// IACAStart and IACAEnd return a mark in any form. They are not called in 16-bit mode.
	IACAStart, IACAEnd func(mode int) []byte
	// IsNop reports whether the first instruction of code is a NOP. It is never cut short.
	IsNop func(mode int, code []byte) bool
	// Layout returns all the code for some items, with its first byte at address base.
	// It may add padding of its own. An error is right for a layout that cannot be
	// written, such as one with a short jump out of range, and otherwise a finding.
	// [errors.ErrUnsupported] skips the layout.
	Layout func(mode int, base uint64, items []Item) ([]byte, error)

	// Items are the kinds that Layout has. It is given no others.
	Items []Kind
	// PadsJumps requires that no jump, call, return or fused compare and jump
	// crosses or ends on a multiple of 32, as diffrun check --jcc does.
	PadsJumps bool
	// OwnPadding says that Layout may add NOPs of its own beside a padding that was
	// asked for, as diffrun check --own-padding does. Without it such padding is too long.
	OwnPadding bool
	// Modes are those to check. The default is 32 and 64.
	Modes []int
	// CPU is the oldest processor that must run the code, such as "i586".
	CPU string
	// MinNopLength and MaxNopLength limit the length of Nop and its item. A MaxNopLength
	// of 0 means 65,536. No function is asked for more padding than that unless
	// MaxNopLength is higher; the most that is ever asked for is 1,048,576.
	MinNopLength, MaxNopLength int
	// MaxBoundary limits the boundary and the size of a bundle. The default is 1,048,576.
	MaxBoundary int
	// Timeout is how long a call may take. The default is 5 seconds. A call
	// that hangs cannot be stopped, and no more are made.
	Timeout time.Duration

	// Baseline is the path of a JSON report whose failing requests count as known.
	// [Accept] writes one. What passed there and fails now is still a finding.
	Baseline string

	// Log, if set, is given the whole report of [Check] or [Accept], as diffrun
	// prints it. That says what was judged and what was not checked, even when
	// nothing is wrong. Set it to a test's Log method.
	Log func(args ...any)
}

const defaultMaxNopLength = 1 << 16

// A function is one of the fields of an Encoder that answer an operation.
type function struct {
	name string
	set  bool
}

// functions is indexed by the operation.
func (e *Encoder) functions() [layout.Decode + 1]function {
	return [...]function{
		layout.Nop: {"Nop", e.Nop != nil}, layout.Align: {"Align", e.Align != nil}, layout.Trap: {"Trap", e.Trap != nil},
		layout.Bundle: {"Bundle", e.Bundle != nil}, layout.BundleEnd: {"BundleEnd", e.BundleEnd != nil}, layout.JCC: {"JCC", e.JCC != nil},
		layout.IACAStart: {"IACAStart", e.IACAStart != nil}, layout.IACAEnd: {"IACAEnd", e.IACAEnd != nil},
		layout.IsNop: {"IsNop", e.IsNop != nil}, layout.Layout: {"Layout", e.Layout != nil}, layout.Decode: {},
	}
}

func (e *Encoder) has(op layout.Op) bool { return e.functions()[op].set }

// requireJudged returns an error if some function that is set had no answer judged.
func (e *Encoder) requireJudged(r *report.Report) error {
	judged := map[string]int64{}
	for _, s := range r.Subjects {
		for _, c := range s.Coverage {
			judged[c.Op] += c.Judged()
		}
	}
	for op, f := range e.functions() {
		if f.set && judged[layout.OpNames[op]] == 0 {
			return fmt.Errorf("encodertest: %s is set, but nothing of it was judged: the modes, items and limits leave no request that it answers", f.name)
		}
	}
	return nil
}

func (e *Encoder) answer(r layout.Request) (reply layout.Reply) {
	switch mode := int(r.Mode); r.Op {
	case layout.Nop:
		reply.Code = e.Nop(mode, r.Length)
	case layout.Align:
		reply.Code = e.Align(mode, r.Pos, r.Boundary)
	case layout.Trap:
		reply.Code = e.Trap(mode, r.Pos, r.Boundary)
	case layout.Bundle:
		reply.Code = e.Bundle(mode, r.Pos, r.Boundary, r.Length)
	case layout.BundleEnd:
		reply.Code = e.BundleEnd(mode, r.Pos, r.Boundary, r.Length)
	case layout.JCC:
		reply.Code = e.JCC(mode, r.Pos, r.Length)
	case layout.IACAStart:
		reply.Code = e.IACAStart(mode)
	case layout.IACAEnd:
		reply.Code = e.IACAEnd(mode)
	case layout.IsNop:
		reply = layout.YesOrNo(e.IsNop(mode, slices.Clip([]byte(r.Code))))
	case layout.Layout:
		reply = e.layOut(r)
	}
	return reply
}

func (e *Encoder) target() (run.Target, []oracle.Mode, error) {
	modes, modesErr := gotest.Modes(e.Modes)
	cpu, cpuErr := rules.ParseCPU(e.CPU)
	if err := cmp.Or(modesErr, cpuErr, e.validateItems(), e.validate(modes)); err != nil {
		return run.Target{}, nil, fmt.Errorf("encodertest: %w", err)
	}
	return run.Target{Rules: rules.Options{CPU: cpu, JCC: e.PadsJumps, OwnPadding: e.OwnPadding}, Shrink: true, Subject: &subject.Func{
		Label: "encoder", Answer: e.answer, Timeout: cmp.Or(e.Timeout, gotest.DefaultTimeout),
		Accepts: func(r layout.Request) bool { return e.has(r.Op) && slices.Contains(modes, r.Mode) && e.inRange(r) },
	}}, modes, nil
}

func (e *Encoder) inRange(r layout.Request) bool {
	switch r.Op {
	case layout.Nop:
		return r.Length >= e.MinNopLength && r.Length <= cmp.Or(e.MaxNopLength, defaultMaxNopLength)
	case layout.Layout:
		return !slices.ContainsFunc(r.Items, e.lacks)
	}
	return r.Boundary <= cmp.Or(e.MaxBoundary, layout.MaxLength) && r.RightLength() <= max(e.MaxNopLength, defaultMaxNopLength)
}

func (e *Encoder) validate(modes []oracle.Mode) error {
	const longestEveryLength = 1024
	switch {
	case e.Timeout < 0, e.MinNopLength < 0, e.MaxNopLength < 0, e.MaxBoundary < 0:
		return errors.New("the timeout, the NOP lengths and MaxBoundary must not be negative")
	case e.MinNopLength > min(cmp.Or(e.MaxNopLength, longestEveryLength), longestEveryLength):
		return errors.New("MinNopLength is above MaxNopLength or 1,024")
	}
	for op := range layout.Op(len(layout.OpNames)) {
		isMark := op == layout.IACAStart || op == layout.IACAEnd
		if e.has(op) && (!isMark || !slices.Equal(modes, []oracle.Mode{oracle.Mode16})) {
			return nil
		}
	}
	return errors.New("the Encoder has no function to check in its modes")
}
