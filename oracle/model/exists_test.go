package model_test

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestTheModelAbstainsOnOpcodesThatDoNotExist(t *testing.T) {
	for exists, codes := range map[bool][]string{
		true: {
			"0f3800c0", "660f381000", "f20f38f100", "ff30", "c7f800000000", "f00100", "f0480fc70f", "c5f877", "c4e2790000", "62f17c485800",
			"8fe878c0c001", "d5180100", "f090", "0f1a38", "66", "0f", "0f3800",
		},
		false: {
			"0f38ac00", "0f3aff0000", "0f381000", "ff38", "fe10", "0fba0000", "f001c0", "f03900", "66c5f877", "c5f80000", "62f17c480000",
			"8fe87800c001", "0f04", "8f10", "0f38ac", "0f13c0",
		},
	} {
		for _, code := range codes {
			got, err := oracle.JudgeOne(model.New(), oracle.Mode64, testenv.Hex(code))
			if err != nil || (got.Status != oracle.Abstained) != exists {
				t.Errorf("%s: %v, %v", code, got, err)
			}
		}
	}
}

func TestAllThatZydisAcceptsExists(t *testing.T) {
	decoder, random := openZydis(t), rand.New(rand.NewPCG(2, 3))
	for _, mode := range []oracle.Mode{16, 32, 64} {
		batch, _ := acceptedBy(t, decoder, random, mode, 100_000)
		for _, input := range batch.Inputs {
			// Zydis also has the MVEX prefix of Knights Corner, which is an EVEX with one bit clear.
			inst := model.Decode(input.Code(), mode)
			isMVEX := inst.Encoding == model.EVEX && input.Bytes[inst.OpcodeAt+2]&4 == 0
			if !inst.Exists(input.Code()) && !isMVEX && (inst.Encoding != model.VEX || inst.Map != 0) {
				t.Fatalf("%d-bit % x: %s", mode, input.Code(), decoder.Describe(mode, input.Code()))
			}
		}
	}
}
