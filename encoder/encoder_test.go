package encoder

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

var modes = []Mode{Mode16, Mode32, Mode64}

var unhex = testenv.Hex

func mustNew(mode Mode, style Style) *Encoder {
	e, err := New(mode, style)
	if err != nil {
		panic(err)
	}
	return e
}

// The tables once more, written out in full.
const (
	intel7 = "90 6690 0f1f00 0f1f4000 0f1f440000 660f1f440000 0f1f8000000000"
	intel8 = intel7 + " 0f1f840000000000"
	intel9 = intel8 + " 660f1f840000000000"
	llvm10 = intel9 + " 662e0f1f840000000000"
	llvm11 = llvm10 + " 66662e0f1f840000000000"
)

// instructionsOf returns a style's table, or nothing where New must refuse it.
func instructionsOf(mode Mode, style Style) []string {
	if style == Single {
		return []string{"90"}
	}
	if style == LEA || mode == Mode16 {
		return strings.Fields(map[string]string{
			"lea16": "90 6690 8d7400 8db40000",
			"lea32": "90 6690 8d7600 8d742600 2e8d742600 8db600000000 8db42600000000 2e8db42600000000",
		}[fmt.Sprintf("%s%d", style, mode)])
	}
	return strings.Fields(map[Style]string{
		V8:      intel9 + " 66660f1f840000000000 6666660f1f840000000000",
		Subzero: intel8, Intel: intel9, LLVM7: intel7, LLVM10: llvm10, LLVM11: llvm11,
		LLVM15: llvm11 + " 6666662e0f1f840000000000 666666662e0f1f840000000000" +
			" 66666666662e0f1f840000000000 6666666666662e0f1f840000000000",
	}[style])
}

func allEncoders() (all []*Encoder) {
	for _, mode := range modes {
		for _, style := range Styles() {
			if e, err := New(mode, style); err == nil {
				all = append(all, e)
			}
		}
	}
	return all
}

func TestNew(t *testing.T) {
	for _, mode := range modes {
		for _, style := range Styles() {
			want := len(instructionsOf(mode, style))
			e, err := New(mode, style)
			if (err == nil) != (want > 0) || err == nil && (e.Mode() != mode || e.Style() != style || e.MaxNopLen() != want) {
				t.Errorf("New(%d, %s) = %v, %v", mode, style, e, err)
			}
			if got, err := ParseStyle(strings.ToUpper(style.String())); got != style || err != nil {
				t.Errorf("ParseStyle(%s) = %s, %v", style, got, err)
			}
		}
		if _, err := New(mode, DefaultStyle(mode)); err != nil {
			t.Error(err)
		}
	}
	_, badMode := New(0, V8)
	_, badStyle := New(Mode64, "")
	_, badName := ParseStyle("v9")
	if badMode == nil || badStyle == nil || badName == nil {
		t.Errorf("want three errors, got %v, %v, %v", badMode, badStyle, badName)
	}
}

func TestTableInvariants(t *testing.T) {
	for _, table := range [][]string{intelNops, amdNops, llvmNops, lea16Fillers, lea32Fillers} {
		for i, instruction := range table {
			if len(instruction) != i+1 {
				t.Errorf("entry %d is %x", i+1, instruction)
			}
		}
	}
	for _, e := range allEncoders() {
		for n := 1; n <= e.MaxNopLen() && e.Style() != LEA; n++ {
			if nop := e.AppendNop(nil, n); NopLen(nop, e.Mode()) != n {
				t.Errorf("%s: %x is not one NOP in %d-bit mode", e.Style(), nop, e.Mode())
			}
		}
	}
}

func TestNopIsGreedy(t *testing.T) {
	for _, e := range allEncoders() {
		table := instructionsOf(e.Mode(), e.Style())
		longest := unhex(table[len(table)-1])
		for _, from := range []int{0, 100, runMax - 50, 2*runMax - 50, 1 << 16} {
			for n := from; n < from+100; n++ {
				want := bytes.Repeat(longest, n/len(table))
				if rest := n % len(table); rest > 0 {
					want = append(want, unhex(table[rest-1])...)
				}
				filled := make([]byte, n)
				e.Fill(filled)
				if got := e.AppendNop(nil, n); !bytes.Equal(got, want) || !bytes.Equal(filled, want) {
					t.Fatalf("%s, %d-bit, %d bytes: got %.40x, filled %.40x", e.Style(), e.Mode(), n, got, filled)
				}
			}
		}
	}
}

// Each padding must be the least that gives its property, which is found here by trial.
func TestPaddingIsLeast(t *testing.T) {
	e := mustNew(Mode64, LLVM15)
	for _, base := range []uint64{0, 1<<31 - 64, 1<<32 - 64, 1<<63 - 64, math.MaxUint64 - 127} {
		for offset := range uint64(128) {
			pos := base + offset
			check := func(op string, got []byte, size uint64, placed func(at uint64) bool) {
				t.Helper()
				want := 0
				for !placed(pos + uint64(want)) {
					want++
				}
				if len(got) != want {
					t.Fatalf("%s at %#x, size %d: %d bytes, want %d", op, pos, size, len(got), want)
				}
				for at := pos; len(got) > 0; {
					n := NopLen(got, Mode64)
					if n == 0 || at%size+uint64(n) > size {
						t.Fatalf("%s at %#x, size %d: %x at %#x is no NOP, or crosses", op, pos, size, got, at)
					}
					got, at = got[n:], at+uint64(n)
				}
			}
			for size := uint64(1); size <= 64; size *= 2 {
				aligned := func(at uint64) bool { return at%size == 0 }
				check("align", e.AppendAlign(nil, pos, int(size)), size, aligned)
				check("pad to end", e.AppendBundlePadToEnd(nil, pos, int(size)), size, aligned)
				for n := range size + 1 {
					check("bundle", e.AppendBundlePad(nil, pos, int(size), int(n)), size, func(at uint64) bool { return at%size+n <= size })
					check("align end", e.AppendBundleAlignEnd(nil, pos, int(size), int(n)), size, func(at uint64) bool { return aligned(at + n) })
				}
			}
			for n := range uint64(32) {
				check("jcc", e.AppendJCCPad(nil, pos, int(n)), 32, func(at uint64) bool { return at/32 == (at+n)/32 })
			}
			for size, got := range map[int][]byte{32: e.AppendFunctionAlign(nil, pos), 4096: e.AppendTrapAlign(nil, pos, 4096)} {
				if len(got) >= size || (pos+uint64(len(got)))%uint64(size) != 0 || bytes.Count(got, []byte{0xf4}) != len(got) {
					t.Fatalf("traps at %#x to %d: %x", pos, size, got)
				}
			}
		}
	}
}

type appender func(code []byte) []byte

// appenders gives a call of each Append function, with random arguments.
func appenders(e *Encoder, rng *rand.Rand) map[string]appender {
	pos, size := rng.Uint64(), 1<<rng.IntN(11)
	n, jump := rng.IntN(size+1), rng.IntN(32)
	form, kind := MarkForm(rng.IntN(3)), MarkKind(rng.IntN(2))
	calls := map[string]appender{
		"Nop":            func(c []byte) []byte { return e.AppendNop(c, n) },
		"Align":          func(c []byte) []byte { return e.AppendAlign(c, pos, size) },
		"TrapAlign":      func(c []byte) []byte { return e.AppendTrapAlign(c, pos, size) },
		"FunctionAlign":  func(c []byte) []byte { return e.AppendFunctionAlign(c, pos) },
		"BundlePad":      func(c []byte) []byte { return e.AppendBundlePad(c, pos, size, n) },
		"BundleAlignEnd": func(c []byte) []byte { return e.AppendBundleAlignEnd(c, pos, size, n) },
		"BundlePadToEnd": func(c []byte) []byte { return e.AppendBundlePadToEnd(c, pos, size) },
		"JCCPad":         func(c []byte) []byte { return e.AppendJCCPad(c, pos, jump) },
		"Mark":           func(c []byte) []byte { return AppendMark(c, form, kind) },
		"SSCMark":        func(c []byte) []byte { return AppendSSCMark(c, uint32(pos)) },
	}
	if e.Mode() != Mode16 {
		calls["IACAStart"], calls["IACAEnd"] = e.AppendIACAStart, e.AppendIACAEnd
	}
	return calls
}

func TestWritesOnlyWhatItAdds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	canary := bytes.Repeat([]byte{0xa5}, 1200)
	for _, e := range allEncoders() {
		for range 200 {
			for name, call := range appenders(e, rng) {
				added := call(nil)
				lo, hi := 32, 32+rng.IntN(20)
				room := max(0, len(added)+[]int{-1, 0, 1, 64}[rng.IntN(4)])
				array, want := slices.Clone(canary), slices.Clone(canary)
				if room >= len(added) {
					copy(want[hi:], added)
				}
				got := call(array[lo : hi : hi+room])
				if !bytes.Equal(array, want) || !bytes.Equal(got, slices.Concat(canary[lo:hi], added)) {
					t.Fatalf("%s, %s: with room for %d of %d bytes, got %x in %x", name, e.Style(), room, len(added), got, array)
				}
			}
			array, n := slices.Clone(canary), rng.IntN(1<<rng.IntN(11))
			e.Fill(array[32 : 32+n])
			if !bytes.Equal(array[:32], canary[:32]) || !bytes.Equal(array[32+n:], canary[32+n:]) {
				t.Fatalf("Fill, %s: wrote outside %d bytes", e.Style(), n)
			}
		}
	}
}

func TestNoAllocationWithRoom(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	e := mustNew(Mode64, V8)
	for range 50 {
		for name, call := range appenders(e, rng) {
			exact := make([]byte, 0, len(call(nil)))
			if n := testing.AllocsPerRun(3, func() { call(exact) }); n != 0 {
				t.Fatalf("%s: %v allocations", name, n)
			}
		}
	}
	buf := make([]byte, 200)
	if n := testing.AllocsPerRun(3, func() { e.Fill(buf); NopRunLen(buf, Mode64); FindMarks(buf) }); n != 0 {
		t.Fatalf("Fill, NopRunLen and FindMarks: %v allocations", n)
	}
}

func TestBadArgumentsPanicBeforeWriting(t *testing.T) {
	e, e16 := mustNew(Mode64, V8), mustNew(Mode16, Single)
	for i, call := range []appender{
		func(c []byte) []byte { return e.AppendNop(c, -1) },
		func(c []byte) []byte { return e.AppendNop(c, math.MinInt) },
		func(c []byte) []byte { return e.AppendAlign(c, 0, 0) },
		func(c []byte) []byte { return e.AppendAlign(c, 0, 24) },
		func(c []byte) []byte { return e.AppendAlign(c, 0, math.MinInt) },
		func(c []byte) []byte { return e.AppendTrapAlign(c, 1, -16) },
		func(c []byte) []byte { return e.AppendBundlePad(c, 1, 32, 33) },
		func(c []byte) []byte { return e.AppendBundlePad(c, 1, 32, -1) },
		func(c []byte) []byte { return e.AppendBundleAlignEnd(c, 1, 32, 33) },
		func(c []byte) []byte { return e.AppendBundlePadToEnd(c, 1, 3) },
		func(c []byte) []byte { return e.AppendJCCPad(c, 1, 32) },
		func(c []byte) []byte { return e.AppendJCCPad(c, 1, -1) },
		func(c []byte) []byte { return AppendMark(c, MarkPlain, MarkSSC) },
		func(c []byte) []byte { return AppendMark(c, -1, MarkStart) },
		e16.AppendIACAStart, e16.AppendIACAEnd,
	} {
		func() {
			array := make([]byte, 64)
			defer func() {
				if message := fmt.Sprint(recover()); !strings.HasPrefix(message, "encoder: ") || slices.Max(array) != 0 {
					t.Errorf("call %d: panic %s, wrote %x", i, message, array)
				}
			}()
			call(array[:4])
		}()
	}
}
