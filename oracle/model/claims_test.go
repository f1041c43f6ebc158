package model

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

// scripted is a decoder that takes every hint for a NOP and refuses APX, except where it is told otherwise.
type scripted struct {
	oracle.Oracle
	answers            map[string]oracle.Result // by hex
	words              map[string]string
	batches, described int
	err                error
}

func (s *scripted) Judge(batch oracle.Batch, out []oracle.Result) error {
	s.batches++
	for i := range batch.Inputs {
		in := Decode(batch.Inputs[i].Code(), batch.Mode)
		if in.DropAPX(); in.Class == oracle.Hint {
			in.Class = oracle.Nop
		}
		out[i] = oracle.Result{Status: in.Status, Length: in.Length, Class: in.Class}
		if answer, ok := s.answers[fmt.Sprintf("%x", batch.Inputs[i].Code())]; ok {
			out[i] = answer
		}
	}
	return s.err
}

func (s *scripted) Describe(_ oracle.Mode, code []byte) string {
	s.described++
	return s.words[fmt.Sprintf("%x", code)]
}

func departure(t *testing.T, decoder *scripted, mode oracle.Mode, code string, answer oracle.Result) oracle.Departure {
	t.Helper()
	in, claims := decodeSpaced(t, mode, code), Claims{Decoder: decoder}
	if answer.Status == oracle.Accepted {
		answer.Length = in.Length
	}
	return claims.Depart(&in, &in.Result, &answer)
}

var (
	saysNop    = runs(0, oracle.Nop)
	saysEffect = runs(0, oracle.Other)
	refusal    = oracle.Result{Status: oracle.Refused}
)

// Each hint is held against a decoder that names a probe of its extension, and against no other.
func TestNamingAnExtensionClaimsItAlone(t *testing.T) {
	extensions := []struct {
		names map[string]string
		hints []string
	}{
		{map[string]string{"f390": "PAUSE"}, []string{"f3 48 90", "f3 d5 00 90"}},
		{map[string]string{"0f1800": "prefetchnta", "0f1808": "prefetcht0"}, []string{"66 0f 18 00", "0f 18 08", "0f 18 10", "f3 0f 18 18"}},
		{map[string]string{"0f0d00": "prefetch", "0f0d08": "prefetchw"}, []string{"0f 0d 01", "0f 0d 09"}},
		{map[string]string{"0f0d10": "prefetchwt1"}, []string{"0f 0d 11"}},
		{map[string]string{"0f1820": "prefetchrst2"}, []string{"0f 18 21"}},
		{map[string]string{"0f183500000000": "prefetchit1", "0f183d00000000": "prefetchit0"}, []string{"0f 18 35 01000000", "0f 18 3d 01000000"}},
		{
			map[string]string{"660f1b00": "bndmov", "670f1a00": "bndldx", "f30f1a00": "bndcl", "f2eb00": "bnd jmp"},
			[]string{"66 0f 1b 04 24", "66 0f 1a db", "f2 0f 1b c7", "f3 0f 1a c0", "f3 0f 1b 18", "66 0f 1a 07"},
		},
		{map[string]string{"0f1c00": "cldemote"}, []string{"0f 1c 01"}},
		{map[string]string{"f30f1efa": "endbr64", "f30f1efb": "endbr32"}, []string{"2e f3 0f 1e fa", "f3 66 0f 1e fb"}},
		{map[string]string{"f30f1ec8": "rdsspd", "f3480f1ec8": "rdsspq"}, []string{"f3 0f 1e cf"}},
		{map[string]string{"f3480f1ef8": "ibhf"}, []string{"f3 49 0f 1e f8"}},
		{nil, []string{
			"66 0f 18 20", "f3 0f 18 35 00000000", "0f 19 00", "0f 18 28", "0f 18 30", "0f 18 38", "0f 18 c0", "0f 0d 18", "0f 0d c0", "0f 1a c0", "f3 0f 1b c0", "0f 1a 20",
			"0f 1a 05 00000000", "66 0f 1c 00", "0f 1c 08", "0f 1c c0", "0f 1e fa", "f3 0f 1e 08", "f3 0f 1e f8", "f3 48 0f 1e f9", "f3 0f 1d fa", "0f 1f 00",
		}},
	}
	for i, claimed := range extensions {
		for probe, name := range claimed.names {
			for j, asked := range extensions {
				for _, hint := range asked.hints {
					got := departure(t, &scripted{words: map[string]string{probe: name}}, 64, hint, saysNop)
					if (got == oracle.HidesEffect) != (i == j) {
						t.Errorf("a decoder that names %s and calls %s a NOP %v", name, hint, got)
					}
				}
			}
		}
	}
}

func TestClaimsDepart(t *testing.T) {
	answers := func(probe string, answer oracle.Result) scripted {
		return scripted{answers: map[string]oracle.Result{probe: answer}}
	}
	seen := oracle.Result{Status: oracle.Accepted, Length: 4, Class: oracle.Other, Effect: oracle.ChangesRegisters}
	hasMPX, hasAPX := answers("f30f1a00", runs(4, oracle.Other)), answers("d50090", runs(3, oracle.Unknown))
	hasBoth := answers("d50090", runs(3, oracle.Unknown))
	hasBoth.words = map[string]string{"f2eb00": "bnd jmp"}
	for name, c := range map[string]struct {
		decoder scripted
		mode    oracle.Mode
		code    string
		answer  oracle.Result
		want    oracle.Departure
	}{
		"no claim":                     {scripted{}, 64, "66 0f 1b 04 24", saysNop, oracle.Agrees},
		"an effect is a claim":         {hasMPX, 64, "66 0f 1b 04 24", saysNop, oracle.HidesEffect},
		"a bare length is none":        {answers("f30f1a00", runs(4, oracle.Unknown)), 64, "66 0f 1b 00", saysNop, oracle.Agrees},
		"nor is a wrong length":        {answers("f30f1a00", runs(3, oracle.Other)), 64, "66 0f 1b 00", saysNop, oracle.Agrees},
		"nor an effect that was seen":  {answers("f30f1a00", seen), 64, "66 0f 1b 00", saysNop, oracle.Agrees},
		"nor an effect of PAUSE":       {answers("f390", runs(2, oracle.Other)), 64, "66 f3 90", saysNop, oracle.Agrees},
		"the class of PAUSE is one":    {answers("f390", runs(2, oracle.Hint)), 64, "66 f3 90", saysNop, oracle.HidesEffect},
		"but of PAUSE alone":           {answers("0f1c00", runs(3, oracle.Hint)), 64, "0f 1c 01", saysNop, oracle.Agrees},
		"an assigned hint may act":     {scripted{}, 64, "0f 0d 18", saysEffect, oracle.Agrees},
		"but not when it is run":       {scripted{}, 64, "f3 0f 1e c8", seen, oracle.InventsEffect},
		"a reserved hint may not":      {scripted{}, 64, "0f 19 00", saysEffect, oracle.InventsEffect},
		"nor may PAUSE":                {scripted{}, 64, "f3 90", saysEffect, oracle.InventsEffect},
		"unless it names a register":   {scripted{}, 64, "f3 d5 01 90", saysEffect, oracle.Agrees},
		"BND4 needs no claim to fault": {scripted{}, 64, "0f 1a 20", refusal, oracle.Agrees},
		"and faults with one":          {hasMPX, 64, "0f 1a 20", refusal, oracle.Agrees},
		"as does BND8":                 {hasMPX, 64, "44 0f 1a 00", refusal, oracle.Agrees},
		"and BND4 as a source":         {hasMPX, 32, "66 0f 1a c4", refusal, oracle.Agrees},
		"or BND8":                      {hasMPX, 64, "66 41 0f 1a c0", refusal, oracle.Agrees},
		"MPX's faults stay with APX":   {hasBoth, 64, "d5 80 1a 05 00000000", refusal, oracle.Agrees},
		"a bare length fits a hint":    {hasMPX, 64, "0f 1a 00", runs(0, oracle.Unknown), oracle.Agrees},
		"so does its own class":        {hasMPX, 64, "0f 1a 00", runs(0, oracle.Hint), oracle.Agrees},
		"but not BND3":                 {hasMPX, 64, "66 0f 1a db", refusal, oracle.Refuses},
		"nor ESP":                      {hasMPX, 64, "f3 0f 1a c4", refusal, oracle.Refuses},
		"nor what stays a NOP":         {hasMPX, 64, "0f 1a e0", refusal, oracle.Refuses},
		"nor a MOV":                    {hasMPX, 64, "89 f6", refusal, oracle.Refuses},
		"APX may be refused":           {scripted{}, 64, "d5 80 1f 00", refusal, oracle.Agrees},
		"until it is claimed":          {hasAPX, 64, "d5 80 1f 00", refusal, oracle.Refuses},
		"by either probe":              {answers("d55889c0", runs(4, oracle.Unknown)), 64, "d5 00 90", refusal, oracle.Refuses},
		"which leaves AMD's answer":    {hasAPX, 64, "0f 0d c0", refusal, oracle.Agrees},
		"also after REX2":              {hasAPX, 64, "d5 80 0d c0", refusal, oracle.Agrees},
		"and F3 with REX.B runs":       {hasAPX, 64, "f3 41 90", refusal, oracle.Refuses},
		"and MPX's fault":              {hasAPX, 64, "0f 1a 05 00000000", refusal, oracle.Agrees},
		"R16 is exchanged":             {scripted{}, 64, "d5 10 90", saysNop, oracle.HidesEffect},
	} {
		if got := departure(t, &c.decoder, c.mode, c.code, c.answer); got != c.want {
			t.Errorf("%s: %s %v, want %v", name, c.code, got, c.want)
		}
	}
}

func TestClaimsAreAskedOnceInEachMode(t *testing.T) {
	decoder := &scripted{err: errors.New("broken"), words: map[string]string{"f390": "pause"}}
	claims := Claims{Decoder: decoder}
	for _, mode := range []oracle.Mode{16, 32, 64, 16, 32, 64} {
		if in := decodeSpaced(t, mode, "f3 90"); claims.Depart(&in, &in.Result, new(runs(2, oracle.Nop))) != oracle.Agrees {
			t.Error("a broken decoder claims PAUSE")
		}
	}
	if decoder.batches != 3 || !errors.Is(claims.Err, decoder.err) {
		t.Errorf("%d batches, error %v", decoder.batches, claims.Err)
	}
}

// Describe may cost a process.
func TestOneNameSettlesAnExtension(t *testing.T) {
	silent, naming := &scripted{}, &scripted{words: map[string]string{"660f1b00": "bndmov"}}
	departure(t, silent, 64, "0f 1a 00", saysNop)
	departure(t, naming, 64, "0f 1a 00", saysNop)
	if otherProbesOfMPX := 3; silent.described-naming.described != otherProbesOfMPX {
		t.Errorf("%d descriptions without a name, and %d with one", silent.described, naming.described)
	}
}

func TestHintName(t *testing.T) {
	for code, want := range map[string]string{
		"f3 90": "PAUSE", "0f 0d 38": "a prefetch", "0f 18 20": "a prefetch", "0f 18 28": "", "0f 18 38": "a prefetch",
		"0f 1a 20": "an MPX instruction", "0f 1b 00": "an MPX instruction", "66 f3 0f 1b c0": "", "0f 1c 00": "CLDEMOTE",
		"f3 0f 1e fa": "ENDBR64", "f3 0f 1e fb": "ENDBR32", "f3 0f 1e c8": "RDSSP", "f3 48 0f 1e f8": "IBHF", "90": "",
	} {
		if in := decodeSpaced(t, 64, code); in.HintName() != want {
			t.Errorf("%s is %q, want %q", code, in.HintName(), want)
		}
	}
}

func TestMayBeClaimedIsExactInModAndReg(t *testing.T) {
	for _, opcode := range []string{"90", "0f0d", "0f18", "0f19", "0f1a", "0f1b", "0f1c", "0f1d", "0f1e"} {
		for modAndReg := range 32 {
			var in Inst
			claimed := false
			for _, prefix := range []string{"", "66", "f348"} {
				for rm := range 8 {
					in = decodeSpaced(t, 64, fmt.Sprintf("%s%s%02x0000000000", prefix, opcode, modAndReg<<3|rm))
					_, f := in.hint()
					claimed = claimed || f != noFeature
				}
			}
			if in.MayBeClaimed() != claimed {
				t.Errorf("%s with ModRM %02x: want %v", opcode, in.ModRM, claimed)
			}
		}
	}
}
