package oracletest

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func samples() []oracle.Input { return slices.Clone(drawSamples()) }

// drawSamples gives padding with and without prefixes, whole and cut off, and other bytes.
var drawSamples = sync.OnceValue(func() []oracle.Input {
	const prefixes = "\x66\x67\x2e\x64\xf0\xf2\xf3\x40\x41\x48"
	opcodes := []string{"\x90", "\x0f\x1f", "\x0f\x1e", "\x0f\x18", "\x8d", "\x87", "\xeb", ""}
	random := rand.New(rand.NewPCG(1, 1))
	inputs := make([]oracle.Input, 1100)
	for i := range inputs {
		var code []byte
		for range random.IntN(4) {
			code = append(code, prefixes[random.IntN(len(prefixes))])
		}
		code = append(code, opcodes[random.IntN(len(opcodes))]...)
		for range random.IntN(1 << random.IntN(6)) {
			code = append(code, byte(random.Uint32()))
		}
		inputs[i] = oracle.NewInput(code)
	}
	return inputs
})

// Instructions fills inputs with 15 bytes each. A quarter are plain random
// bytes; the rest begin with prefixes, an escape to another opcode map, or a
// VEX, EVEX or XOP prefix, which random bytes seldom get right.
func Instructions(random *rand.Rand, mode oracle.Mode, inputs []oracle.Input) {
	prefixes := "\x66\x66\x67\x67\xf2\xf3\xf0\x26\x2e\x36\x3e\x64\x65"
	var notLegacy byte // outside 64-bit mode, these bits tell VEX and EVEX from LES, LDS and BOUND
	if mode == oracle.Mode64 {
		prefixes += "\x40\x41\x44\x48\x48\x4f"
	} else {
		notLegacy = 0xc0
	}
	for i := range inputs {
		in := &inputs[i]
		*in = oracle.Input{Len: oracle.MaxLength}
		binary.LittleEndian.PutUint64(in.Bytes[:], random.Uint64())
		binary.LittleEndian.PutUint64(in.Bytes[7:], random.Uint64())
		kind, rest := random.IntN(12), in.Code()
		if kind < 3 {
			continue
		}
		for range [8]int{0, 0, 0, 1, 1, 2, 3, random.IntN(12)}[random.IntN(8)] {
			rest[0], rest = prefixes[random.IntN(len(prefixes))], rest[1:]
		}
		noSource := byte(random.IntN(2) * 0x78) // most instructions need vvvv to name no register
		switch kind {
		case 5, 6:
			rest[0] = 0x0f
		case 7:
			copy(rest, [3]string{"\x0f\x38", "\x0f\x3a", "\x0f\x0f"}[random.IntN(3)])
		case 8:
			rest[0], rest[1] = 0xc5, rest[1]|notLegacy|noSource
		case 9:
			rest[0], rest[1], rest[2] = 0xc4, rest[1]&0xe3|notLegacy, rest[2]|noSource
		case 10:
			rest[0], rest[1], rest[2], rest[3] = 0x62, rest[1]&0xf7|notLegacy, rest[2]|noSource|4, rest[3]|8
		case 11:
			rest[0], rest[1], rest[2] = 0x8f, rest[1]&0xe3|8, rest[2]&0xfc|noSource
		}
	}
}

// NoAllocations tests that an oracle allocates nothing for each input that it judges.
func NoAllocations(t *testing.T, open func() (oracle.Oracle, error)) {
	t.Helper()
	o, err := open()
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	batch := oracle.Batch{Mode: oracle.Mode64, Inputs: slices.Repeat([]oracle.Input{
		oracle.NewInput([]byte{0x90}), oracle.NewInput([]byte{0x0f, 0x1f, 0x00}), oracle.NewInput([]byte{0x0f}),
		oracle.NewInput([]byte{0x41, 0x90}), oracle.NewInput([]byte{0xf0, 0x90}),
	}, 200)}
	out := make([]oracle.Result, len(batch.Inputs))
	// The race detector makes sync.Pool drop a quarter of what it is given, so a few are allowed.
	if n := testing.AllocsPerRun(3, func() { err = o.Judge(batch, out) }); n >= 150 || err != nil {
		t.Errorf("%v allocations for %d inputs, error %v", n, len(out), err)
	}
}
