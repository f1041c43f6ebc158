package cost

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// tie is how much slower a padding may be and still win by having fewer instructions.
const tie = 1.03

// searched are the lengths at which a jump is held against the best split.
var searched = func() (lengths []int) {
	for n := 1; n <= 256; n++ {
		if n <= Longest || n%16 == 0 {
			lengths = append(lengths, n)
		}
	}
	return lengths
}()

// A field is every padding that competes in one mode.
type field struct {
	mode     oracle.Mode
	byCode   map[string]*padding
	byLength map[int][]*padding // without the jumps below
	jumps    map[int]*padding
	all      []*padding
	singles  []*padding // of one instruction
}

func newField(mode oracle.Mode) *field {
	return &field{mode: mode, byCode: map[string]*padding{}, byLength: map[int][]*padding{}, jumps: map[int]*padding{}}
}

// enter vets code, and enters each of its instructions alone as well.
func (f *field) enter(timer native.Timer, code []byte) (*padding, error) {
	if p := f.byCode[string(code)]; p != nil {
		return p, nil
	}
	vetted, err := timer.Vet(f.mode, code)
	if err != nil {
		return nil, err
	}
	p := &padding{Padding: vetted, code: code}
	for rest := code; len(rest) > 0; {
		inst := model.Decode(rest, f.mode)
		if inst.Length == 0 || inst.Effect&oracle.Jumps != 0 {
			p.pieces = nil
			break
		}
		if int(inst.Length) < len(code) {
			if _, err := f.enter(timer, rest[:inst.Length]); err != nil {
				return nil, err
			}
		}
		p.pieces, rest = append(p.pieces, int(inst.Length)), rest[inst.Length:]
	}
	f.byCode[string(code)], f.all = p, append(f.all, p)
	if p.pieces != nil {
		f.byLength[len(code)] = append(f.byLength[len(code)], p)
	}
	if len(p.pieces) == 1 {
		f.singles = append(f.singles, p)
	}
	return p, nil
}

// enterRivals adds a jump for each length, and the split that the timings of
// single instructions predict to be best. Costs do not quite add, so those are timed too.
func (f *field) enterRivals(timer native.Timer) (err error) {
	for r := range regimes {
		splits := f.predict(r, slices.Max(searched))
		for _, n := range searched {
			if _, err := f.enter(timer, splits[n]); err != nil {
				return err
			}
		}
	}
	for _, n := range searched[1:] {
		jump := []byte{0xeb, byte(n - 2)}
		if n-2 > math.MaxInt8 {
			jump = binary.LittleEndian.AppendUint32([]byte{0xe9}, uint32(n-5))
		}
		if f.jumps[n], err = f.enter(timer, append(jump, bytes.Repeat([]byte{0xcc}, n-len(jump))...)); err != nil {
			return err
		}
	}
	return nil
}

// predict gives for each length the instructions whose costs have the least sum, the longest first.
func (f *field) predict(r regime, longest int) (splits [][]byte) {
	perInstruction := f.byLength[1][0].cycles(r) * (tie - 1)
	sums, parts := make([]float64, longest+1), make([][]*padding, longest+1)
	splits = make([][]byte, longest+1)
	for n := 1; n <= longest; n++ {
		sums[n] = math.Inf(1)
		for _, p := range f.singles {
			if rest := n - len(p.code); rest >= 0 && sums[rest]+p.cycles(r)+perInstruction < sums[n] {
				sums[n], parts[n] = sums[rest]+p.cycles(r)+perInstruction, append(slices.Clone(parts[rest]), p)
			}
		}
		slices.SortStableFunc(parts[n], func(a, b *padding) int { return len(b.code) - len(a.code) })
		for _, p := range parts[n] {
			splits[n] = append(splits[n], p.code...)
		}
	}
	return splits
}

// best is the fastest of some paddings, or one that ties with it in fewer instructions.
func best(rivals []*padding, r regime) *padding {
	fastest := slices.MinFunc(rivals, func(a, b *padding) int { return cmp.Compare(a.cycles(r), b.cycles(r)) })
	winner := fastest
	for _, p := range rivals {
		if p.cycles(r) <= tie*fastest.cycles(r) && p.Instructions < winner.Instructions {
			winner = p
		}
	}
	return winner
}

// least is the cost of the best split or of a jump.
func (f *field) least(n int, r regime) float64 {
	cycles := best(f.byLength[n], r).cycles(r)
	if jump := f.jumps[n]; jump != nil {
		return min(cycles, jump.cycles(r))
	}
	return cycles
}

// jumpFrom is the length from which no split clearly beats a jump, or 0.
func (f *field) jumpFrom(r regime) (from int) {
	for _, n := range slices.Backward(searched[1:]) {
		split, jump := best(f.byLength[n], r).cycles(r), f.jumps[n].cycles(r)
		if jump > tie*split {
			break
		}
		if jump < split {
			from = n
		}
	}
	return from
}

func (f *field) cheapest() report.Cheapest {
	c := report.Cheapest{Mode: f.mode, JumpFrom: f.jumpFrom(warm), ColdJumpFrom: f.jumpFrom(cold)}
	for n := 1; n <= Longest; n++ {
		c.Best = append(c.Best, best(f.byLength[n], warm).timed())
		c.ColdBest = append(c.ColdBest, best(f.byLength[n], cold).timed())
		if n > 1 {
			c.Jumps = append(c.Jumps, f.jumps[n].timed())
		}
		if alone := slices.DeleteFunc(slices.Clone(f.singles), func(p *padding) bool { return len(p.code) != n }); len(alone) > 0 {
			c.OneInstruction = append(c.OneInstruction, best(alone, cold).timed())
		}
	}
	return c
}

func (p *padding) timed() report.Timed {
	return report.Timed{
		Length: len(p.code), Bytes: fmt.Sprintf("%x", p.code), Split: splitText(p.pieces),
		Cycles: round(p.cycles(warm)), ColdCycles: round(p.cycles(cold)),
	}
}

// splitText writes 10, 10, 3 as "2x10+3".
func splitText(pieces []int) string {
	if pieces == nil {
		return "jump"
	}
	var terms []string
	for len(pieces) > 0 {
		count := 1
		for count < len(pieces) && pieces[count] == pieces[0] {
			count++
		}
		term := strconv.Itoa(pieces[0])
		if count > 1 {
			term = fmt.Sprintf("%dx%s", count, term)
		}
		terms, pieces = append(terms, term), pieces[count:]
	}
	return strings.Join(terms, "+")
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }
