package encoder

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// draws is more than a branch predictor can learn.
const draws = 1 << 20

func benchmarkLengths(b *testing.B, run func(b *testing.B, e *Encoder, buf []byte, lengths *[draws]uint16)) {
	for _, most := range []int{15, 63, 4096, 40960} {
		b.Run(fmt.Sprintf("1..%d", most), func(b *testing.B) {
			rng, lengths := rand.New(rand.NewPCG(1, 1)), new([draws]uint16)
			for i := range lengths {
				lengths[i] = uint16(1 + rng.IntN(most))
			}
			b.ReportAllocs()
			run(b, mustNew(Mode64, V8), make([]byte, most), lengths)
		})
	}
}

func BenchmarkAppendNop(b *testing.B) {
	benchmarkLengths(b, func(b *testing.B, e *Encoder, buf []byte, lengths *[draws]uint16) {
		for i := uint(0); b.Loop(); i++ {
			e.AppendNop(buf[:0], int(lengths[i%draws]))
		}
	})
}

func BenchmarkFill(b *testing.B) {
	benchmarkLengths(b, func(b *testing.B, e *Encoder, buf []byte, lengths *[draws]uint16) {
		for i := uint(0); b.Loop(); i++ {
			e.Fill(buf[:lengths[i%draws]])
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	e, buf := mustNew(Mode64, V8), make([]byte, 0, 64)
	calls := map[string]func(pos uint64) []byte{
		"Align":          func(pos uint64) []byte { return e.AppendAlign(buf, pos, 16) },
		"TrapAlign":      func(pos uint64) []byte { return e.AppendTrapAlign(buf, pos, 64) },
		"FunctionAlign":  func(pos uint64) []byte { return e.AppendFunctionAlign(buf, pos) },
		"BundlePad":      func(pos uint64) []byte { return e.AppendBundlePad(buf, pos, 32, 7) },
		"BundleAlignEnd": func(pos uint64) []byte { return e.AppendBundleAlignEnd(buf, pos, 32, 7) },
		"BundlePadToEnd": func(pos uint64) []byte { return e.AppendBundlePadToEnd(buf, pos, 32) },
		"JCCPad":         func(pos uint64) []byte { return e.AppendJCCPad(buf, pos, 6) },
		"IACAStart":      func(uint64) []byte { return e.AppendIACAStart(buf) },
		"IACAEnd":        func(uint64) []byte { return e.AppendIACAEnd(buf) },
		"Mark":           func(uint64) []byte { return AppendMark(buf, MarkMSVC, MarkEnd) },
		"SSCMark":        func(pos uint64) []byte { return AppendSSCMark(buf, uint32(pos)) },
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for call, rng := calls[name], rand.NewPCG(1, 1); b.Loop(); {
				call(rng.Uint64())
			}
		})
	}
}

// mixedInstructions is each NOP of two styles, and some near misses.
func mixedInstructions() (mix [32][]byte) {
	for n := range 15 {
		mix[n] = mustNew(Mode64, LLVM15).AppendNop(nil, n+1)
	}
	for n := range 11 {
		mix[15+n] = mustNew(Mode64, V8).AppendNop(nil, n+1)
	}
	for i, s := range []string{"f390", "4190", "f30f1efa", "4889e5", "c3", "8d7600"} {
		mix[26+i] = unhex(s)
	}
	return mix
}

func BenchmarkIsNop(b *testing.B) {
	mix := mixedInstructions()
	for i := uint(0); b.Loop(); i++ {
		IsNop(mix[i%32], Mode64)
	}
}

func BenchmarkNopLen(b *testing.B) {
	mix := mixedInstructions()
	for i := uint(0); b.Loop(); i++ {
		NopLen(mix[i%32], Mode64)
	}
}

func BenchmarkNopRunLen(b *testing.B) {
	for _, style := range []Style{V8, Single} {
		for _, n := range []int{15, 4096} {
			b.Run(fmt.Sprintf("%s/%d", style, n), func(b *testing.B) {
				code := mustNew(Mode64, style).AppendNop(nil, n)
				b.SetBytes(int64(n))
				for b.Loop() {
					NopRunLen(code, Mode64)
				}
			})
		}
	}
}

func BenchmarkFindMarks(b *testing.B) {
	random := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for name, code := range map[string][]byte{"random": random, "marks": bytes.Repeat(AppendSSCMark(nil, 1), 1<<17)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(code)))
			for b.Loop() {
				FindMarks(code)
			}
		})
	}
}

func BenchmarkSetUp(b *testing.B) {
	for name, call := range map[string]func(){
		"New":           func() { _, _ = New(Mode64, DefaultStyle(Mode64)) },
		"Styles":        func() { Styles() },
		"ParseStyle":    func() { _, _ = ParseStyle("LLVM15") },
		"ParseMarkForm": func() { _, _ = ParseMarkForm("MSVC") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
		})
	}
}
