package fuzzcase

import (
	"encoding/binary"
	"sync"

	gofuzz "github.com/google/gofuzz"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Program is real instructions with padding and marks between them.
type Program struct {
	Case
	Base  uint64 // the address of its first byte
	Steps []Step
}

// A Step is a request, and the instructions that follow the reply.
type Step struct {
	Request layout.Request
	Group   [][]byte
}

// A draw is the numbers of one Step.
type draw struct {
	Op, Size uint8
	Group    []struct {
		Form    uint8
		Operand uint64
	}
}

const (
	mostSteps    = 16
	longestGroup = 16 // fits every bundle
	ud2MarkSize  = 10
)

var stepOps = []layout.Op{
	layout.Nop, layout.Align, layout.Trap, layout.Bundle, layout.BundleEnd, layout.JCC, layout.IACAStart, layout.IACAEnd,
}

// NewProgram is the layout of FuzzProgram.
func NewProgram(mode, style uint8, data []byte) Program {
	p := Program{Case: Case{Mode: pick(modes, mode)}}
	p.Style = pick(styles[p.Mode], style)
	g := generators.Get().(*generator)
	defer generators.Put(g)
	g.data = data
	g.fuzzer.Fuzz(&p.Base)
	// The upper half of the address space leaves room for the program.
	p.Base &= 1<<min(p.Mode-1, 48) - 1
	for pos := p.Base; len(p.Steps) == 0 || len(g.data) > 0 && len(p.Steps) < mostSteps; {
		var d draw
		g.fuzzer.Fuzz(&d)
		step, length := d.step(p.Mode, pos)
		p.Steps = append(p.Steps, step)
		p.Requests = append(p.Requests, step.Request)
		p.Encodings = append(p.Encodings, step.Group...)
		pos += uint64(length)
	}
	return p
}

// step returns the step at pos, and its length when the encoder is right.
func (d draw) step(mode oracle.Mode, pos uint64) (step Step, length int) {
	for _, choice := range d.Group {
		if code := instruction(mode, choice.Form, choice.Operand); length+len(code) <= longestGroup {
			step.Group = append(step.Group, code)
			length += len(code)
		}
	}
	r := layout.Request{Op: pick(stepOps, d.Op), Mode: mode, Pos: pos, Length: length, Boundary: 1 << (d.Size % 8)}
	switch r.Op {
	case layout.Nop:
		r.Length = int(d.Size)
	case layout.Bundle, layout.BundleEnd:
		r.Boundary = min(max(r.Boundary, longestGroup), 64)
	}
	step.Request = gen.Fit(r)
	if op := step.Request.Op; op == layout.IACAStart || op == layout.IACAEnd {
		return step, length + ud2MarkSize
	}
	return step, length + step.Request.RightLength()
}

// A generator feeds gofuzz from the fuzzer's bytes, then zeros. It is kept for
// reuse, since gofuzz.NewFromGoFuzz seeds two random sources for each input.
type generator struct {
	data   []byte
	fuzzer *gofuzz.Fuzzer
}

var generators = sync.Pool{New: func() any {
	g := new(generator)
	g.fuzzer = gofuzz.NewWithSeed(0).RandSource(g).NilChance(0).NumElements(1, 4)
	return g
}}

// Int63 spreads two bytes over the word, so that a short input makes a long program.
func (g *generator) Int63() int64 {
	var pair [2]byte
	g.data = g.data[copy(pair[:], g.data):]
	return int64(uint64(binary.LittleEndian.Uint16(pair[:])) * 0x9e3779b97f4a7c15 >> 1)
}

func (g *generator) Seed(int64) {}
