package model_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

var acceptedGoal = flag.Int("accepted", 1_000_000, "how many instructions that Zydis accepts to compare lengths on")

func openZydis(t testing.TB) oracle.Oracle {
	o, err := zydis.Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	t.Cleanup(func() { o.Close() })
	return o
}

// acceptedBy draws inputs, and keeps those that the decoder accepts, with its answers.
func acceptedBy(t testing.TB, decoder oracle.Oracle, random *rand.Rand, mode oracle.Mode, draws int) (oracle.Batch, []oracle.Result) {
	inputs, out := make([]oracle.Input, draws), make([]oracle.Result, draws)
	oracletest.Instructions(random, mode, inputs)
	if err := decoder.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, out); err != nil {
		t.Fatal(err)
	}
	kept := 0
	for i := range out {
		if out[i].Status == oracle.Accepted {
			inputs[kept], out[kept] = inputs[i], out[i]
			kept++
		}
	}
	return oracle.Batch{Mode: mode, Inputs: inputs[:kept]}, out[:kept]
}

func TestLengthsAgreeWithZydis(t *testing.T) {
	decoder, random := openZydis(t), rand.New(rand.NewPCG(1, 3))
	var byEncoding [model.XOP + 1]int
	accepted, wrong := 0, 0
	for round := 0; accepted < *acceptedGoal; round++ {
		batch, want := acceptedBy(t, decoder, random, oracle.Mode16<<(round%3), 8192)
		accepted += len(want)
		for i := range want {
			code := batch.Inputs[i].Code()
			inst := model.Decode(code, batch.Mode)
			byEncoding[inst.Encoding]++
			if inst.Length != want[i].Length {
				t.Errorf("%d-bit % x: the model says %v, and Zydis %v: %s", batch.Mode, code, inst.Result, want[i], decoder.Describe(batch.Mode, code))
				if wrong++; wrong == 20 {
					t.FailNow()
				}
			}
		}
	}
	for encoding, count := range byEncoding {
		if t.Logf("%v: %d of %d", model.Encoding(encoding), count, accepted); count < accepted/1000 {
			t.Errorf("too few are %v", model.Encoding(encoding))
		}
	}
}

// The instructions are too many for the branch predictor to learn.
func BenchmarkAgainstZydis(b *testing.B) {
	decoder := openZydis(b)
	batch, out := acceptedBy(b, decoder, rand.New(rand.NewPCG(1, 3)), oracle.Mode64, 1<<19)
	var ours, theirs time.Duration
	timed := func(o oracle.Oracle, total *time.Duration) error {
		defer func(start time.Time) { *total += time.Since(start) }(time.Now())
		return o.Judge(batch, out)
	}
	for b.Loop() {
		if err := errors.Join(timed(model.New(), &ours), timed(decoder, &theirs)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(ours)/float64(b.N*len(out)), "model-ns")
	b.ReportMetric(float64(theirs)/float64(b.N*len(out)), "zydis-ns")
	b.ReportMetric(float64(ours)/float64(theirs), "model/zydis")
}
