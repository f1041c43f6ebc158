//go:build extra

package model_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/llvm"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/objdump"
)

// apxInputs gives every opcode after REX2 and in the two EVEX maps, with seeded
// operands, and every REX2 byte on 90 and 0F 1F.
func apxInputs() (inputs []oracle.Input) {
	random := rand.New(rand.NewPCG(1, 5))
	anyByte := func() byte { return byte(random.Uint32()) }
	add := func(prefix string, code ...byte) {
		for code = append([]byte(prefix), code...); len(code) < oracle.MaxLength; {
			code = append(code, anyByte())
		}
		inputs = append(inputs, oracle.NewInput(code))
	}
	for n := range 256 {
		b := byte(n)
		for _, prefix := range []string{"", "\x66", "\x67", "\x2e"} {
			add(prefix, 0xd5, b&0x7f, 0x90)
			add(prefix, 0xd5, b|0x80, 0x1f)
			for range 16 {
				add(prefix, 0xd5, anyByte(), b)
			}
		}
		for range 128 {
			noSource := byte(random.IntN(2) * 0x78)
			add("", 0x62, anyByte()&0xf8|4, anyByte()|noSource|4, anyByte()&0x14|8, b)
		}
		add("", 0x62, b&0xb8|0x47, 0x7e|b&1, 0x08, [2]byte{0xf6, 0xf8}[b>>1&1], 0xc0)
	}
	return inputs
}

// No CPU that the tests run on has APX, so the two decoders that know it stand in.
func TestExtraAPXAgreesWithObjdumpAndLLVM(t *testing.T) {
	batch := oracle.Batch{Mode: oracle.Mode64, Inputs: apxInputs()}
	var answers [2][]oracle.Result
	for n, open := range []func() (oracle.Oracle, error){
		func() (oracle.Oracle, error) { return objdump.Open(testenv.Newest(t, "bin/objdump")) },
		func() (oracle.Oracle, error) { return llvm.Open(testenv.Newest(t, "lib/libLLVM-22.so")) },
	} {
		decoder, err := open()
		if err != nil {
			t.Fatal(err)
		}
		defer decoder.Close()
		answers[n] = make([]oracle.Result, len(batch.Inputs))
		if err := decoder.Judge(batch, answers[n]); err != nil {
			t.Fatal(err)
		}
	}

	compared := map[string]int{}
	for i := range batch.Inputs {
		code, both := batch.Inputs[i].Code(), []oracle.Result{answers[0][i], answers[1][i]}
		inst := model.Decode(code, batch.Mode)
		truth, _ := inst.Answers()
		switch {
		case slices.ContainsFunc(both, func(r oracle.Result) bool { return r.Status != oracle.Accepted }) && truth.Class != oracle.Nop:
			continue // each takes some encodings that APX forbids, and LLVM lacks most hints
		case inst.Is(0, 0x48):
			continue // a REX after REX2, which both take for an instruction
		case inst.SIB&0x07 == 5 && inst.ModRM < 0x40 && inst.REX2&0x10 != 0:
			both[1].Length += 4 // with B4, LLVM misses that base 5 stands for a displacement
		case inst.Is(1, 0x78):
			continue // LLVM drops the immediates of EXTRQ, as it does without APX
		case inst.Is(0, 0x90) && inst.REX2&0x11 == 0x10:
			// Both assemble XCHG RAX, R16 so, and then print it as a NOP.
			both[0].Class, both[1].Class = oracle.Other, oracle.Other
		}
		compared[inst.Encoding.String()+" "+truth.Class.String()]++
		if truth.Length == 0 || oracle.Depart(truth, both[0]) != oracle.Agrees || oracle.Depart(truth, both[1]) != oracle.Agrees {
			t.Errorf("% x: the model says %v, objdump %v and LLVM %v", code, truth, both[0], both[1])
		}
	}
	t.Log(compared)
	for _, kind := range []string{"legacy nop", "legacy other", "EVEX other"} {
		if compared[kind] < 1000 {
			t.Errorf("only %d are %s", compared[kind], kind)
		}
	}
}

// Decoders give a filler no class, so this reads the registers that LLVM prints.
func TestExtraAPXFillersNameOneRegister(t *testing.T) {
	decoder, err := llvm.Open(testenv.Newest(t, "lib/libLLVM-22.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	for bits := range byte(0x80) {
		for _, body := range []string{"\x89\xf6", "\x8b\xff", "\x87\xdb", "\x8d\x76\x00", "\x8d\x74\x26\x00"} {
			code := append([]byte{0xd5, bits | 0x08}, body...)
			text := decoder.Describe(oracle.Mode64, code)
			words := strings.Fields(strings.NewReplacer(",", "", "[", "", "]", "", "+ riz", "").Replace(text))
			if class := model.Decode(code, oracle.Mode64).Class; (class == oracle.Filler) != (len(words) == 3 && words[1] == words[2]) {
				t.Errorf("% x: the model says %v, and LLVM %q", code, class, text)
			}
		}
	}
}
