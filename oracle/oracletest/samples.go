package oracletest

import (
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
