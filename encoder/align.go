package encoder

import (
	"bytes"
	"fmt"
)

const (
	// FunctionAlignment is the boundary of [Encoder.AppendFunctionAlign].
	FunctionAlignment = 32
	// JCCBoundary is the boundary that [Encoder.AppendJCCPad] keeps jumps off.
	JCCBoundary = 32
)

var hltRun = bytes.Repeat([]byte{0xf4}, 512)

// AppendAlign appends the fewest bytes of NOPs that take pos to a multiple of
// boundary. It panics if boundary is not a power of two.
func (e *Encoder) AppendAlign(code []byte, pos uint64, boundary int) []byte {
	return e.AppendNop(code, gap(pos, boundary))
}

// AppendTrapAlign is like [Encoder.AppendAlign] for padding that must never
// run. It appends HLT, which faults in user mode at whichever byte is entered.
func (e *Encoder) AppendTrapAlign(code []byte, pos uint64, boundary int) []byte {
	start := len(code)
	code = extend(code, gap(pos, boundary))
	repeat(code[start:], hltRun)
	return code
}

// AppendFunctionAlign appends HLT up to a multiple of [FunctionAlignment], so
// that the next function starts a bundle, as in Subzero.
func (e *Encoder) AppendFunctionAlign(code []byte, pos uint64) []byte {
	return e.AppendTrapAlign(code, pos, FunctionAlignment)
}

// AppendBundlePad appends the fewest bytes of NOPs after which a group of
// length bytes lies inside one bundle of size bytes. The group may end on the
// boundary. No NOP crosses one.
// It panics unless size is a power of two and 0 <= length <= size.
func (e *Encoder) AppendBundlePad(code []byte, pos uint64, size, length int) []byte {
	return e.AppendNop(code, bundleGap(pos, size, length))
}

// AppendBundleAlignEnd appends the fewest bytes of NOPs after which a group of
// length bytes ends on a bundle boundary, as a sandboxed call must. Padding
// that spans a boundary is split there, so no NOP crosses it.
// It panics unless size is a power of two and 0 <= length <= size.
func (e *Encoder) AppendBundleAlignEnd(code []byte, pos uint64, size, length int) []byte {
	before := bundleGap(pos, size, length)
	after := gap(pos+uint64(before)+uint64(length), size)
	// Extend once: if the whole does not fit, the old array stays untouched.
	start := len(code)
	code = extend(code, before+after)
	return e.AppendNop(e.AppendNop(code[:start], before), after)
}

// AppendBundlePadToEnd appends NOPs up to the end of the bundle, or nothing if
// pos is on a boundary. Call it after a group, with the group's end as pos.
// It panics if size is not a power of two.
func (e *Encoder) AppendBundlePadToEnd(code []byte, pos uint64, size int) []byte {
	return e.AppendAlign(code, pos, size)
}

// AppendJCCPad works around Intel's jump conditional code erratum. If a jump,
// call, return or fused compare-and-jump of length bytes at pos would cross or
// end on a multiple of [JCCBoundary], it appends NOPs up to that boundary.
// It panics unless 0 <= length < JCCBoundary; two instructions are at most 30.
func (e *Encoder) AppendJCCPad(code []byte, pos uint64, length int) []byte {
	if uint(length) >= JCCBoundary {
		panic(fmt.Sprintf("encoder: jump length %d is not in 0..%d", length, JCCBoundary-1))
	}
	// Not ending on the boundary means that one more byte would still fit.
	return e.AppendBundlePad(code, pos, JCCBoundary, length+1)
}

// gap returns the distance from pos up to a multiple of boundary.
func gap(pos uint64, boundary int) int {
	if boundary <= 0 || boundary&(boundary-1) != 0 {
		panic(badBoundary(boundary))
	}
	return int(-pos & uint64(boundary-1))
}

// badBoundary formats its message late, which lets gap be inlined.
type badBoundary int

func (b badBoundary) Error() string {
	return fmt.Sprintf("encoder: boundary %d is not a power of two", int(b))
}

// bundleGap returns the padding that keeps length bytes inside one bundle.
func bundleGap(pos uint64, size, length int) int {
	room := gap(pos, size)
	if uint(length) > uint(size) {
		panic(fmt.Sprintf("encoder: group length %d is not in 0..%d, the bundle size", length, size))
	}
	if length <= room {
		return 0
	}
	return room
}
