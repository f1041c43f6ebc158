package native

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func TestVetRefusesAllButHarmlessPadding(t *testing.T) {
	j := openJudge(t)
	for code, want := range map[string]string{
		"900f05":     "byte 1 is not of the padding family",
		"eb01cc0f05": "byte 3 is not of the padding family",
		"eb01bb0f05": "byte 3 is not of the padding family",
		"904190":     "byte 1 runs and changes a register",
		"ebfe":       "jumps", "eb0590": "jumps", "90ebfd": "jumps",
		"cc": "traps", "f4": "traps", "f090": "faults", "900f1f": "fetches more",
	} {
		if _, err := j.Vet(oracle.Mode64, unhex(code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", code, err)
		}
	}
	if _, err := j.Vet(oracle.Mode16, unhex("90")); err == nil {
		t.Error("16-bit code is timed")
	}
	if err := j.Time(Padding{}, 1, 1, make([]Sample, 1)); err == nil {
		t.Error("what was not vetted is timed")
	}
}

func TestLoopsRunToTheirEnd(t *testing.T) {
	j := openJudge(t)
	for _, c := range []struct {
		mode         oracle.Mode
		code, cuts   string
		instructions int
	}{
		{64, "90 6690", "", 2},
		{64, "eb02 0f05 90", "", 2},
		{64, "4d89ff 4889e4", "4531ff 31e4", 2},
		{32, "8d7600 89f6 88e4", "31f6 31c0", 3},
	} {
		p, err := j.Vet(c.mode, unhex(c.code))
		if err != nil || p.Instructions != c.instructions || p.cuts != string(unhex(c.cuts)) {
			t.Fatalf("%s: %+v, %v", c.code, p, err)
		}
		samples := make([]Sample, MostSamples)
		if err := j.Time(p, LoopRoom/p.Size(), 2, samples); err != nil || samples[MostSamples-1].Loop == 0 || samples[0].Chain == 0 {
			t.Errorf("%s: %v, %v", c.code, samples, err)
		}
		if j.Time(p, LoopRoom, 1, samples) == nil {
			t.Error("a loop overran its room")
		}
	}
	mustWork(t, j)
}
