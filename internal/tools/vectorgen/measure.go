package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/oracle"
)

// measure makes the vector of an encoding, without the model. The CPU gives
// length, fault and effect; the opcode tells the harmless classes apart; and
// decoders give a length where the CPU cannot see one or may not run the bytes.
func (b *builder) measure(mode oracle.Mode, code []byte, distrusted ...string) corpus.Vector {
	v := corpus.Vector{Kind: corpus.Encoding, Mode: mode, Bytes: code, IsNop: "no"}
	p := split(mode, code)
	seen := b.judge(b.cpu, mode, code)
	if seen.Status != oracle.Abstained {
		v.Truth = append(v.Truth, b.cpuSource())
	}
	if p.opcode == 0xd5 && mode == oracle.Mode64 { // APX, which neither the CPU nor these decoders have
		v.Result, v.Truth = corpus.Acceptable, []corpus.Source{xedHints}
		return v
	}
	if p.varies() && !p.has(0xf0) {
		v.Result, v.Truth = corpus.Acceptable, append(v.Truth, xedISA)
		switch p.opcode {
		case 0x0f0d:
			v.IsNop = string(corpus.Acceptable)
		case 0x90:
			v.Truth = append(v.Truth, corpus.Source{Kind: corpus.FromCPU, Name: "GenuineIntel family 6 model 106, for F3 41 90"})
		}
		return v
	}
	v.Class, v.Length = seen.Class, int(seen.Length)
	for _, decoder := range b.decoders { // the first that accepts it sets the length
		if slices.Contains(distrusted, decoder.Info().Name) {
			continue
		}
		got := b.judge(decoder, mode, code)
		if v.Length == 0 && seen.Status != oracle.Refused {
			v.Length = int(got.Length)
			if v.Length > 0 {
				v.Truth = slices.DeleteFunc(v.Truth, func(s corpus.Source) bool { return s.Kind == corpus.FromTool })
			}
		}
		if int(got.Length) == v.Length {
			v.Truth = append(v.Truth, corpus.Source{Kind: corpus.FromTool, Name: decoder.Info().String()})
		}
	}
	switch {
	case seen.Status == oracle.Abstained && v.Length == 0:
		v.Result = corpus.Acceptable // no instruction today, but outside the family a later CPU may differ
	case seen.Status == oracle.Abstained:
		v.Class = oracle.Other
	case seen.Class == oracle.Unknown:
		v.Class, v.IsNop = p.harmless()
		if v.Class == oracle.Hint {
			v.Truth = append(v.Truth, xedHints)
		}
	}
	return v
}

// parts is as much of an instruction as the tables below look at.
type parts struct {
	mode     oracle.Mode
	prefixes []byte
	opcode   int // with its 0F
	modrm    int // or -1
}

func split(mode oracle.Mode, code []byte) parts {
	n := 0
	for n < len(code) && (slices.Contains(legacyPrefixes, code[n]) || mode == oracle.Mode64 && code[n]>>4 == 4) {
		n++
	}
	p, rest := parts{mode, code[:n], -1, -1}, code[n:]
	if len(rest) > 1 && rest[0] == 0x0f {
		p.opcode, rest = 0x0f00|int(rest[1]), rest[2:]
	} else if len(rest) > 0 {
		p.opcode, rest = int(rest[0]), rest[1:]
	}
	if len(rest) > 0 {
		p.modrm = int(rest[0])
	}
	return p
}

var legacyPrefixes = unhex("26 2e 36 3e 64 65 66 67 f0 f2 f3")

func (p parts) has(prefix byte) bool { return slices.Contains(p.prefixes, prefix) }

const rexB, rexW = 1, 8

func (p parts) hasREX(bit byte) bool {
	return len(p.prefixes) > 0 && p.prefixes[len(p.prefixes)-1]&(0xf0|bit) == 0x40|bit
}

// hasF3 reports whether F3 is the last of any F2 and F3.
func (p parts) hasF3() bool {
	return bytes.LastIndexByte(p.prefixes, 0xf3) > bytes.LastIndexByte(p.prefixes, 0xf2)
}

// varies reports whether Intel and AMD differ, as the groups called vendors-differ describe.
func (p parts) varies() bool {
	switch p.opcode {
	case 0x0f0d:
		return p.modrm >= 0xc0
	case 0xe9:
		return p.mode == oracle.Mode64 && p.has(0x66) && !p.hasREX(rexW)
	}
	return p.opcode == 0x90 && p.hasF3() && p.hasREX(rexB)
}

// harmless classes an instruction that changed nothing, by XED's data files.
func (p parts) harmless() (class oracle.Class, isNop string) {
	f3 := p.hasF3()
	bare := !p.has(0x66) && !p.has(0xf2) && !p.has(0xf3)
	memory, reg := p.modrm < 0xc0, p.modrm>>3&7
	switch {
	case p.opcode == 0x90 && !f3, p.opcode == 0x0f1f:
		return oracle.Nop, "yes"
	case p.opcode != 0x90 && p.opcode < 0x100:
		return oracle.Filler, string(corpus.Acceptable)
	}
	assigned := map[int]bool{
		0x90:   true,                   // PAUSE
		0x0f0d: memory,                 // PREFETCH, PREFETCHW
		0x0f18: memory && reg != 5,     // PREFETCHh, PREFETCHRST2, PREFETCHIT
		0x0f1a: memory || !bare,        // MPX
		0x0f1b: memory || !bare && !f3, // MPX
		0x0f1c: memory && reg == 0 && bare,
		0x0f1e: f3 && (!memory && reg == 1 || p.modrm == 0xfa || p.modrm == 0xfb || p.modrm == 0xf8 && p.hasREX(rexW)), // CET, IBHF
	}
	if assigned[p.opcode] {
		return oracle.Hint, "no"
	}
	return oracle.Hint, string(corpus.Acceptable)
}

// divergences gives each known divergence's witness a vector.
func (b *builder) divergences() {
	for _, d := range known.BuiltIn().Divergences {
		v := b.measure(d.Mode, d.WitnessBytes(), d.Oracle)
		v.Name, v.Kind, v.Regression = fmt.Sprintf("divergence/%s/%d/%s", d.ID, d.Mode, v.Bytes), corpus.Divergence, true
		v.Why = d.Oracle + " " + d.Summary
		v.Culprit = &corpus.Culprit{Name: d.Oracle, Departure: d.Departures[0].String(), KnownAs: d.ID}
		b.vectors = append(b.vectors, v)
	}
}
