package known

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Divergences is the part of a list that concerns one decoder.
type Divergences []*Divergence

// Find returns the first divergence that covers a departure on a shape, or nil.
func (ds Divergences) Find(departure oracle.Departure, s shape.Shape) *Divergence {
	for _, d := range ds {
		if slices.Contains(d.Departures, departure) && d.matches(s) {
			return d
		}
	}
	return nil
}

func (d *Divergence) matches(s shape.Shape) bool {
	return slices.ContainsFunc(d.Patterns, func(p Pattern) bool { return p.matches(s) })
}

func shapeOf(code []byte, mode oracle.Mode) shape.Shape {
	inst := model.Decode(code, mode)
	return shape.Of(&inst)
}

// A Pattern is conditions that must all hold. One that is left out holds,
// except that Flaws and Encodings then mean a sound legacy encoding.
type Pattern struct {
	Modes     []int        `json:"modes"`
	Flaws     []string     `json:"flaws"`     // none, cut-off, too-long, lock, no-address, rex2
	Encodings []string     `json:"encodings"` // legacy, VEX, EVEX, XOP
	Opcodes   ranges       `json:"opcodes"`   // as "90 0f18-0f1e"
	Operand   string       `json:"operand"`   // register, memory, or with b4 no-base
	Reg       []int        `json:"reg"`       // values of ModRM.reg
	Except    ranges       `json:"except"`    // opcodes with a ModRM, as "0f1efa-0f1efb"
	With      shape.Traits `json:"with"`      // all of these
	WithAny   shape.Traits `json:"with_any"`  // at least one of these
	Without   shape.Traits `json:"without"`   // none of these
}

var flawNames = [...]string{
	model.Sound: "none", model.CutOff: "cut-off", model.TooLong: "too-long", model.IllegalLock: "lock",
	model.NoAddress: "no-address", model.UnknownOpcode: "unknown-opcode", model.IllegalREX2: "rex2",
}

func (p *Pattern) matches(s shape.Shape) bool {
	opcode, operand := s.AppendOpcode(make([]byte, 0, 4)), "memory"
	if s.ModRM >= 0xc0 {
		operand = "register"
	}
	return (p.Flaws == nil && s.Flaw == model.Sound || slices.Contains(p.Flaws, flawNames[s.Flaw])) &&
		(p.Encodings == nil && s.Encoding == model.Legacy || slices.Contains(p.Encodings, s.Encoding.String())) &&
		s.Traits&p.With == p.With && s.Traits&p.Without == 0 &&
		(p.WithAny == 0 || s.Traits&p.WithAny != 0) &&
		(p.Operand == "" || p.Operand == operand || p.Operand == "no-base" && s.LacksBase()) &&
		(p.Modes == nil || slices.Contains(p.Modes, int(s.Mode))) &&
		(p.Reg == nil || slices.Contains(p.Reg, int(s.ModRM>>3&7))) &&
		(p.Opcodes == nil || p.Opcodes.contain(opcode)) &&
		(p.Except == nil || !p.Except.contain(append(opcode, s.ModRM)))
}

// ranges holds the first and last of each run of byte strings.
type ranges [][2][]byte

func (r *ranges) UnmarshalText(text []byte) error {
	for field := range strings.FieldsSeq(string(text)) {
		from, to, isRange := strings.Cut(field, "-")
		if !isRange {
			to = from
		}
		first, err1 := hex.DecodeString(from)
		last, err2 := hex.DecodeString(to)
		if err1 != nil || err2 != nil || len(first) != len(last) {
			return fmt.Errorf("%q is not hex, as in 0f1f, or a range, as in 0f18-0f1e", field)
		}
		*r = append(*r, [2][]byte{first, last})
	}
	return nil
}

func (r ranges) contain(code []byte) bool {
	return slices.ContainsFunc(r, func(run [2][]byte) bool {
		return len(code) == len(run[0]) && bytes.Compare(run[0], code) <= 0 && bytes.Compare(code, run[1]) <= 0
	})
}

// Versions is a release, as "4.0", or a range with either end open, as "14..19" or "2.38..".
// An end covers every release that starts with it.
type Versions string

var dottedNumber = regexp.MustCompile(`\d+(\.\d+)*`)

func (v Versions) contains(version string) bool {
	from, to, isRange := strings.Cut(string(v), "..")
	if !isRange {
		to = from
	}
	have := numbers(version)
	compare := func(end string) int {
		want := numbers(end)
		shared := min(len(want), len(have))
		return slices.Compare(have[:shared], want[:shared])
	}
	return compare(from) >= 0 && compare(to) <= 0
}

func numbers(version string) []int {
	var parts []int
	for part := range strings.SplitSeq(dottedNumber.FindString(version), ".") {
		if n, err := strconv.Atoi(part); err == nil {
			parts = append(parts, n)
		}
	}
	return parts
}
