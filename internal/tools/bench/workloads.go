package main

// This file makes the inputs of the ratios, and times the calls that need no process.

import (
	"context"
	"encoding/hex"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/cpu"
)

// sweepFaults counts the candidates of the default sweep that this CPU finds invalid.
func sweepFaults() (count int) {
	processor, sweep := must(cpu.Open()), gen.NewSweep([]oracle.Mode{oracle.Mode32, oracle.Mode64}, 2, nil)
	defer processor.Close()
	for done := false; !done; {
		var batch oracle.Batch
		done = sweep.Fill(context.Background(), &batch) != nil
		results := make([]oracle.Result, len(batch.Inputs))
		must(0, processor.Judge(batch, results))
		count += len(slices.DeleteFunc(results, func(r oracle.Result) bool { return r.Class != oracle.Invalid }))
	}
	return count
}

// nopFamily is 90 and 0F 18..1F with every ModRM, after up to two prefixes, filled to 15 bytes and shuffled.
func nopFamily() [][]byte {
	runs := []string{""}
	for _, first := range []byte(gen.Prefixes(64)) {
		runs = append(runs, string([]byte{first}))
		for _, second := range []byte(gen.Prefixes(64)) {
			runs = append(runs, string([]byte{first, second}))
		}
	}
	var all [][]byte
	for _, run := range runs {
		add := func(body ...byte) {
			all = append(all, append(append(make([]byte, 0, 15), run...), body...)[:15])
		}
		add(0x90)
		for n := range 8 * 256 {
			add(0x0f, 0x18+byte(n>>8), byte(n))
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func hexLines(codes [][]byte) (text []byte) {
	for _, code := range codes {
		text = append(hex.AppendEncode(text, code), '\n')
	}
	return text
}

func acceptedBy(decoder oracle.Oracle) oracle.Batch {
	batch := oracle.Batch{Mode: 64}
	for random := rand.New(rand.NewPCG(1, 2)); len(batch.Inputs) < 1<<19; {
		code := gen.AppendGeneral(nil, random, 64)
		if must(oracle.JudgeOne(decoder, 64, code)).Status == oracle.Accepted {
			batch.Inputs = append(batch.Inputs, oracle.NewInput(code))
		}
	}
	return batch
}

func each(calls int, work func()) timing {
	return func() float64 {
		start := time.Now()
		work()
		return time.Since(start).Seconds() / float64(calls)
	}
}

func judging(o oracle.Oracle, batch oracle.Batch) timing {
	out := make([]oracle.Result, len(batch.Inputs))
	return each(len(out), func() { must(0, o.Judge(batch, out)) })
}

func appendingNops(longest int) timing {
	var lengths [1 << 16]int
	random := rand.New(rand.NewPCG(1, 3))
	for i := range lengths {
		lengths[i] = 1 + random.IntN(longest)
	}
	const calls = 1 << 22
	e, code := must(encoder.New(encoder.Mode64, encoder.Intel)), make([]byte, 0, longest)
	return each(calls, func() {
		for i := range calls {
			code = e.AppendNop(code[:0], lengths[i%len(lengths)])
		}
	})
}

// nopsOfEveryStyle is the NOPs that encoders emit, in random order.
func nopsOfEveryStyle() [][]byte {
	nops := make([][]byte, 1<<12)
	random := rand.New(rand.NewPCG(1, 4))
	for i := range nops {
		style := []encoder.Style{encoder.V8, encoder.Intel, encoder.LLVM10, encoder.LLVM15}[i%4]
		nops[i] = must(encoder.New(encoder.Mode64, style)).AppendNop(nil, 1+random.IntN(15))
	}
	return nops
}

func countByIsNop(codes [][]byte) (nops int) {
	for _, code := range codes {
		if encoder.IsNop(code, encoder.Mode64) {
			nops++
		}
	}
	return nops
}

func countByX86asm(codes [][]byte) (nops int) {
	for _, code := range codes {
		if inst, err := x86asm.Decode(code, 64); err == nil && inst.Op == x86asm.NOP {
			nops++
		}
	}
	return nops
}

func asking(nops [][]byte, count func([][]byte) int) timing {
	const passes = 200
	return each(passes*len(nops), func() {
		for range passes {
			if count(nops) != len(nops) {
				log.Panic("a NOP was taken for none")
			}
		}
	})
}
