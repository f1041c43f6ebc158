package run_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

type fault struct {
	name  string
	rule  *rules.Rule
	twist twist
}

// faults returns encoders with one fault each. Some have state, so each call makes them anew.
func faults(stop <-chan struct{}) []fault {
	var firstMode oracle.Mode
	var last request
	longest := 0
	return []fault{
		{"one byte short at 13", rules.ExactLength, fill(func(_ request, n int) []byte { return map[int][]byte{13: nops(12)}[n] })},
		{"a NOP for length 0", rules.ExactLength, on(layout.Nop, length(0), gives("90"))},
		{"length in 8 bits", rules.ExactLength, misreads(layout.Nop, func(r *request) { r.Length &= 0xff })},
		{"length in 16 bits", rules.ExactLength, misreads(layout.Nop, func(r *request) { r.Length &= 0xffff })},
		{"only 997 is wrong", rules.ExactLength, on(layout.Nop, length(997), gives("90"))},

		{"a whole boundary when aligned", rules.LeastLength, on(layout.Align, func(r request) bool { return r.RightLength() == 0 },
			func(r request) reply { return reply{Code: nops(r.Boundary)} })},
		{"boundary capped at 2048", rules.ExactLength, misreads(layout.Align, func(r *request) { r.Boundary = min(r.Boundary, 2048) })},
		{"position in a signed int", rules.ExactLength, on(layout.Align, func(r request) bool { return int32(r.Pos) < 0 }, gives(""))},
		{"position saturates at 2^32", rules.ExactLength, misreads(layout.Align, func(r *request) { r.Pos = min(r.Pos, 1<<32) })},
		{"position in a float32", rules.ExactLength, misreads(layout.Align, func(r *request) {
			if r.Pos>>40 != 0 {
				r.Pos = uint64(float32(r.Pos))
			}
		})},

		{"REX.B on 90", rules.NoEffect, entry(64, "41 90")},
		{"REX outside 64-bit mode", rules.NoEffect, entry(0, "48 90")},
		{"66 before REX.B", rules.NoEffect, entry(64, "66 41 90")},
		{"PAUSE", rules.NoEffect, entry(0, "f3 90")},
		{"ENDBR64", rules.NoEffect, entry(64, "f3 0f 1e fa")},
		{"a reserved hint", rules.NoEffect, entry(0, "0f 19 00")},
		{"32-bit LEA in 64-bit mode", rules.NoEffect, entry(0, "8d 76 00")},
		{"32-bit MOV in 64-bit mode", rules.NoEffect, entry(0, "89 f6")},
		{"XCHG EAX with ModRM", rules.NoEffect, entry(0, "87 c0")},
		{"LEA with a 32-bit address", rules.NoEffect, entry(64, "67 48 8d 76 00")},
		{"LEA with a displacement", rules.NoEffect, entry(32, "8d b6 00 00 01 00")},
		{"LEA with an index", rules.NoEffect, entry(32, "8d 74 36 00")},
		{"REX.R makes two registers", rules.NoEffect, entry(64, "4c 89 f6")},
		{"16-bit LEA in 32-bit mode", rules.NoEffect, entry(32, "67 8d 74 00")},
		{"OR changes flags", rules.NoEffect, entry(32, "09 c0")},
		{"zero fill", rules.NoEffect, fill(func(_ request, n int) []byte { return make([]byte, n) })},
		{"INT3 fill", rules.NoEffect, entry(0, "cc")},
		{"67 shortens the NOP in 32-bit mode", rules.NoEffect, entry(0, "67 0f 1f 84 00 00 00 00 00")},
		{"LOCK", rules.ValidEncoding, entry(0, "f0 0f 1f 00")},
		{"16 bytes", rules.ValidEncoding, entry(0, strings.Repeat("66", 8)+"0f1f840000000000")},
		{"ModRM wants a SIB", rules.WholeInstructions, entry(0, "0f 1f 44 00")},
		{"SIB base 5 wants a disp32", rules.WholeInstructions, entry(0, "0f 1f 04 25")},
		{"a trailing prefix", rules.WholeInstructions, entry(0, "90 90 66")},

		{"jump one too far", rules.JumpTarget, jumpOver("", 1)},
		{"jump one too short", rules.NoEffect, jumpOver("", -1)},
		{"66 on a short jump", rules.JumpTarget, jumpOver("66", 0)},
		{"rel8 overflows at 130", rules.JumpTarget, on(layout.Nop, length(130), func(request) reply { return reply{Code: append(unhex("eb 80"), nops(128)...)} })},
		{"jump to itself", rules.JumpTarget, entry(0, "eb fe")},
		{"66 E9", rules.JumpTarget, entry(0, "66 e9 00 00 00 00")},
		{"a conditional jump", rules.NoEffect, entry(0, "74 02 cc cc")},

		{"bundle pads when the code ends on the boundary", rules.LeastLength, misreads(layout.Bundle, func(r *request) { r.Length = min(r.Length+1, r.Boundary) })},
		{"bundle lets one byte cross", rules.ExactLength, misreads(layout.Bundle, func(r *request) { r.Length = max(r.Length-1, 0) })},
		{"bundle-end in one run", rules.BundleCrossing, misreads(layout.BundleEnd, func(r *request) { *r = request{Mode: r.Mode, Length: r.RightLength()} })},
		{"JCC may end on the boundary", rules.ExactLength, misreads(layout.JCC, func(r *request) { r.Op, r.Boundary = layout.Bundle, 32 })},
		{"trap padding of NOPs", rules.TrapPadding, misreads(layout.Trap, func(r *request) { r.Op = layout.Align })},
		{"trap padding of UD2", rules.TrapPadding, on(layout.Trap, func(r request) bool { return r.RightLength() == 4 }, gives("0f0b0f0b"))},

		{"marks swapped", rules.MarkBytes, misreads(layout.IACAEnd, func(r *request) { r.Op = layout.IACAStart })},
		{"UD2 inside", rules.MarkBytes, on(layout.IACAStart, always, gives("bb6f000000646790 0f0b"))},
		{"mark prefixes swapped", rules.MarkBytes, on(layout.IACAEnd, always, gives("bbde000000676490"))},

		{"V8's IsNop has no bound", rules.IsNopAgreement, isNopAlso(starts(strings.Repeat("66", 15) + "90"))},
		{"IsNop forgets the displacement in the bound", rules.IsNopAgreement, isNopAlso(starts(strings.Repeat("66", 8) + "0f1f84"))},
		{"IsNop ignores REX.B", rules.IsNopAgreement, isNopAlso(starts("4990"))},
		{"IsNop takes PAUSE", rules.IsNopAgreement, isNopAlso(starts("f390"))},
		{"IsNop takes the first of F2 and F3", rules.IsNopAgreement, isNopAlso(starts("f2f390"))},
		{"IsNop ignores LOCK", rules.IsNopAgreement, isNopAlso(starts("f00f1f"))},
		{"IsNop takes ENDBR", rules.IsNopAgreement, isNopAlso(starts("f30f1e"))},
		{"IsNop takes prefetch", rules.IsNopAgreement, isNopAlso(starts("0f0d"))},
		{"IsNop ignores the mode", rules.IsNopAgreement, misreads(layout.IsNop, func(r *request) { r.Mode = 64 })},
		{"IsNop disowns the 11-byte NOP", rules.IsNopAgreement, on(layout.IsNop, func(r request) bool { return len(r.Code) == 11 }, says(layout.No))},

		{"the first mode's table stays", rules.NoEffect, fill(func(r request, n int) []byte {
			if firstMode == 0 {
				firstMode = r.Mode
			}
			return map[bool][]byte{true: unhex("8d7600")}[n == 3 && firstMode == 32]
		})},
		{"a repeated request gets nothing", rules.ExactLength, func(r request, right func(request) reply) reply {
			defer func() { last = r }()
			if r.Equal(last) && r.Op == layout.Nop {
				return reply{}
			}
			return right(r)
		}},
		{"the buffer is not cleared", rules.ExactLength, on(layout.Nop, func(r request) bool {
			longest = max(longest, r.Length)
			return r.Length == 7 && longest > 1000
		}, gives("0f1f8000000000 00"))},

		{"an error", rules.TargetError, on(layout.Nop, length(12), says(layout.Error))},
		{"yes for bytes", rules.TargetError, on(layout.Nop, length(12), says(layout.Yes))},
		{"a panic", rules.TargetCrash, fill(func(_ request, n int) []byte { return make([][]byte, 1024)[min(n, 1024)] })},
		{"a hang", rules.TargetHang, on(layout.Nop, length(77), func(request) reply { <-stop; return reply{} })},
	}
}

// concerning narrows a check to what a twist may change. Most of the default requests are of
// four operations that few twists touch, and the name of each that does begins with the operation.
func concerning(name string) func(request) bool {
	first, _, _ := strings.Cut(name, " ")
	return func(r request) bool {
		switch r.Op {
		case layout.Trap, layout.Bundle, layout.BundleEnd, layout.JCC:
			return strings.EqualFold(first, r.Op.String())
		}
		return true
	}
}

func TestEachFaultIsCaught(t *testing.T) {
	for i, f := range faults(nil) {
		fresh := func() run.Target { return plantedEncoder(t, i) }
		for _, withCPU := range []bool{false, true} {
			target := fresh()
			target.Wants = concerning(f.name)
			r := checked(t, target, withCPU)
			if !withCPU {
				wantFewAndReproduced(t, fresh, r.Findings)
			}
			perMode := map[oracle.Mode]int{}
			for _, finding := range r.Findings {
				if perMode[finding.Mode]++; finding.Rule != f.rule.Name {
					t.Errorf("%s: caught by %s, not %s: %s", f.name, finding.Rule, f.rule.Name, finding.Message)
				}
			}
			// An IsNop with one wrong branch can still say yes to several kinds of thing.
			if most := max(perMode[32], perMode[64]); most == 0 || most > 1 && f.rule != rules.IsNopAgreement {
				t.Errorf("%s (CPU: %v): %d findings in one mode for one fault: %+v", f.name, withCPU, most, r.Findings)
			}
		}
	}
}

// repeat fills with one instruction, and the rest with 90.
func repeat(mode oracle.Mode, text string) twist {
	code := unhex(text)
	return fill(func(r request, n int) []byte {
		if mode != 0 && mode != r.Mode {
			return nil
		}
		return append(bytes.Repeat(code, n/len(code)), nops(n%len(code))...)
	})
}

func TestUnusualRightEncodersRaiseNoAlarm(t *testing.T) {
	counter := uint32(0)
	for name, change := range map[string]twist{
		"nonzero displacements":    repeat(0, "0f 1f 84 00 00 02 00 00"),
		"REX.W, refused by x86asm": repeat(64, "48 0f 1f 00"),
		"a stale REX.B":            repeat(64, "41 66 90"),
		"refused by Capstone 4":    repeat(0, "0f 1f c8"),
		"F2 overrules F3":          repeat(0, "f3 f2 90"),
		"15 bytes":                 repeat(0, strings.Repeat("66", 14)+"90"),
		"RIP-relative":             repeat(64, "0f 1f 05 ff ff ff 7f"),
		"16-bit addressing":        repeat(32, "67 0f 1f 06 34 12"),
		"64-bit LEA":               repeat(64, "48 8d 76 00"),
		"16-bit and 8-bit moves":   repeat(0, "66 87 c0 88 e4"),
		"a jump over INT3":         jumpOver("", 0),
		"a jump with a prefix":     jumpOver("2e", 0),
		"a chain of jumps":         repeat(0, "eb 03 f0 90 00 e9 01 00 00 00 0f"),
		"a jump into a NOP":        repeat(0, "eb 03 0f 1f 40 90"),
		"other bytes each time": on(layout.Nop, length(7), func(request) reply {
			counter++
			return reply{Code: binary.LittleEndian.AppendUint32(unhex("0f1f80"), counter)}
		}),
		"trap padding of INT3":   on(layout.Trap, always, func(r request) reply { return reply{Code: bytes.Repeat([]byte{0xcc}, r.RightLength())} }),
		"the MSVC mark":          on(layout.IACAStart, always, gives("65c604256f0000006f")),
		"the plain mark":         on(layout.IACAEnd, always, gives("bbde000000646790")),
		"IsNop takes fillers":    isNopAlso(starts("6687c0")),
		"IsNop takes reserved":   isNopAlso(starts("0f19")),
		"IsNop knows its own":    on(layout.IsNop, func(r request) bool { return starts("2e")(r.Code) }, says(layout.No)),
		"skips what it does not": on(layout.Nop, func(r request) bool { return r.Length > 15 }, says(layout.Skip)),
	} {
		target := twisted(change)
		target.Wants = concerning(name)
		for _, withCPU := range []bool{false, true} {
			if r := checked(t, target, withCPU); len(r.Findings) > 0 || r.Cases < 5000 {
				t.Errorf("%s (CPU: %v): %d cases, %+v", name, withCPU, r.Cases, r.Findings)
			}
		}
	}
}
