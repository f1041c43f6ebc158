// Package programtest holds what every disassembler that is a program must do.
package programtest

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/program"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

// Run holds a tool to the contract of oracles, and to its answers on some 64-bit code.
func Run(t *testing.T, tool *program.Tool, answers map[string]string) {
	t.Helper()
	o, err := tool.Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	oracletest.Run(t, func() (oracle.Oracle, error) { return tool.Open("") })
	for code, want := range answers {
		if r, err := oracle.JudgeOne(o, oracle.Mode64, []byte(code)); err != nil || r.String() != want {
			t.Errorf("% x: got %v, %v; want %s", code, r, err, want)
		}
	}

	// Decoding must realign after any bytes: Judge fails if an input does not begin a line.
	random := rand.New(rand.NewPCG(1, 2))
	inputs := make([]oracle.Input, program.MaxSlots+1)
	for i := range inputs {
		for range random.IntN(20) {
			b := byte(random.Uint32())
			if random.IntN(2) == 0 {
				b = "\x66\x67\x48\x9b\x0f\x62\xc4\x8f\x81\x84\xf0\xf3"[b%12]
			}
			inputs[i] = oracle.NewInput(append(inputs[i].Code(), b))
		}
	}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if err := o.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, make([]oracle.Result, len(inputs))); err != nil {
			t.Error(mode, err)
		}
	}
}

// Fuzz gives a tool's reader any listing.
func Fuzz(f *testing.F, tool *program.Tool) {
	f.Helper()
	f.Fuzz(func(t *testing.T, output, code []byte) {
		in := oracle.NewInput(code)
		_ = tool.Read(output, oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{in, in}}, func(_, length int, _ []byte) {
			if length < 0 || length > int(in.Len) {
				t.Errorf("length %d of %d bytes", length, in.Len)
			}
		})
	})
}
