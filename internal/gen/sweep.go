package gen

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// The depths of a sweep.
const (
	UsualPrefixes = 2
	MostPrefixes  = 6 // over 10^12 candidates in 64-bit mode
)

// batchSize makes the cost of reaching an oracle small, and still fits a core's cache.
const batchSize = 16384

// A Sweep is every padding-family encoding with up to some number of prefixes.
// It is a feed that all workers share.
type Sweep struct {
	parts []sweepPart
	shard *report.Shard
	next  atomic.Int64
}

// A sweepPart is a series of units of work. Shards take units in turn.
type sweepPart struct {
	mode   oracle.Mode
	units  int64
	append func(inputs []oracle.Input, unit int64) []oracle.Input
}

// NewSweep prepares one shard of a sweep.
func NewSweep(modes []oracle.Mode, prefixes int, shard *report.Shard) *Sweep {
	s := &Sweep{shard: shard}
	bodies := familyBodies()
	for _, mode := range modes {
		alphabet := Prefixes(mode)
		s.parts = append(s.parts,
			sweepPart{mode, countRuns(alphabet, min(prefixes, 1)), func(inputs []oracle.Input, unit int64) []oracle.Input {
				return appendTruncations(inputs, nthRun(alphabet, unit), bodies, mode)
			}},
			sweepPart{mode, int64(len(alphabet)), func(inputs []oracle.Input, unit int64) []oracle.Input {
				return appendLongRuns(inputs, alphabet[unit:unit+1], mode)
			}},
			sweepPart{mode, countRuns(alphabet, prefixes), func(inputs []oracle.Input, unit int64) []oracle.Input {
				return appendWhole(inputs, nthRun(alphabet, unit), bodies)
			}})
		if mode == oracle.Mode64 {
			s.parts = append(s.parts, sweepPart{mode, int64(len(beforeREX2)), func(inputs []oracle.Input, unit int64) []oracle.Input {
				return appendREX2(inputs, []byte(beforeREX2[unit]))
			}})
		}
	}
	return s
}

// Size estimates the number of candidates, for a progress bar.
func (s *Sweep) Size() int64 {
	var size int64
	for _, part := range s.parts {
		size += part.units * int64(len(part.append(nil, 0)))
	}
	if s.shard != nil {
		size /= int64(s.shard.Count)
	}
	return size
}

// Fill gives the next units that the shard owns.
func (s *Sweep) Fill(_ context.Context, batch *oracle.Batch) error {
	for {
		unit := s.next.Load()
		part, within := s.find(unit)
		switch {
		case part == nil:
			return io.EOF
		case len(batch.Inputs) > 0 && (part.mode != batch.Mode || len(batch.Inputs) > batchSize/2):
			return nil
		case s.next.CompareAndSwap(unit, unit+1) && s.shard.Owns(unit):
			batch.Mode, batch.Inputs = part.mode, part.append(batch.Inputs, within)
		}
	}
}

func (s *Sweep) find(unit int64) (*sweepPart, int64) {
	for i := range s.parts {
		if unit < s.parts[i].units {
			return &s.parts[i], unit
		}
		unit -= s.parts[i].units
	}
	return nil, 0
}

// countRuns is the number of strings of up to longest bytes.
func countRuns(alphabet string, longest int) int64 {
	count := int64(1)
	for range longest {
		count = count*int64(len(alphabet)) + 1
	}
	return count
}

// nthRun numbers all strings over the alphabet from 0, the shorter first.
func nthRun(alphabet string, n int64) []byte {
	var run []byte
	for base := int64(len(alphabet)); n > 0; n = (n - 1) / base {
		run = append(run, alphabet[(n-1)%base])
	}
	return run
}

// A body is an opcode with its ModRM and SIB, then zeros.
type body [8]byte

func familyBodies() []body {
	var bodies []body
	add := func(opcode string, rest ...byte) {
		var b body
		copy(b[:], append([]byte(opcode), rest...))
		bodies = append(bodies, b)
	}
	for _, opcode := range familyOpcodes[:withModRM] {
		add(opcode)
	}
	add("\xeb", 0x05)
	add("\xe9", 0x05)
	for _, opcode := range familyOpcodes[withModRM:] {
		isLEA := opcode == "\x8d"
		for m := range 256 {
			modrm, reg := byte(m), byte(m>>3&7)
			if len(opcode) == 1 && !isLEA && modrm < 0xc0 {
				continue // a MOV or XCHG with memory is no padding
			}
			add(opcode, modrm)
			if modrm >= 0xc0 || modrm&7 != 4 {
				continue
			}
			// Base 5 changes the length. The rest decide whether a LEA is a filler:
			// the register as base alone, as index alone, scaled, and as both.
			sibs := []byte{0x25}
			if isLEA {
				sibs = append(sibs, 0x20|reg, 0xe0|reg, reg<<3|5, 0x40|reg<<3|5, reg<<3|reg)
			}
			slices.Sort(sibs)
			for _, sib := range slices.Compact(sibs) {
				if sib != 0 {
					add(opcode, modrm, sib)
				}
			}
		}
	}
	return bodies
}

// appendWhole fills each candidate to 15 bytes, so that a decoder may find it longer than it is.
func appendWhole(inputs []oracle.Input, run []byte, bodies []body) []oracle.Input {
	first := oracle.NewInput(run)
	first.Len = oracle.MaxLength
	for _, b := range bodies {
		inputs = append(inputs, first)
		*(*body)(inputs[len(inputs)-1].Bytes[len(run):]) = b
	}
	return inputs
}

// appendTruncations gives each instruction cut after each of its bytes, the last too.
func appendTruncations(inputs []oracle.Input, run []byte, bodies []body, mode oracle.Mode) []oracle.Input {
	var previous []byte
	for _, whole := range appendWhole(nil, run, bodies) {
		inst := model.Decode(whole.Code(), mode)
		code := whole.Bytes[:max(inst.Length, inst.ImmAt)]
		for end := max(len(run), 1); end <= len(code); end++ {
			if end > len(previous) || !slices.Equal(previous[:end], code[:end]) {
				inputs = append(inputs, oracle.NewInput(code[:end]))
			}
		}
		previous = code
	}
	return inputs
}

// appendLongRuns gives each kind of instruction with enough of one prefix to be 13 to 17 bytes long.
func appendLongRuns(inputs []oracle.Input, prefix string, mode oracle.Mode) []oracle.Input {
	for _, kind := range append([]string{"\xf4", "\x0f\x0b", "\x89\xf6", "\x8d\x76", "\x0f\x18\x00", "\xeb"}, nopForms...) {
		code := string(Complete([]byte(prefix+kind), mode))
		for total := 13; total <= 17; total++ {
			inputs = append(inputs, oracle.NewInput([]byte(strings.Repeat(prefix, total-len(code))+code)))
		}
	}
	return inputs
}

var beforeREX2 = []string{"", "\x66", "\xf3", "\xf0", "\x48"}

// appendREX2 gives each value of APX's REX2 prefix on the NOPs, fillers and hints that its register bits could change.
func appendREX2(inputs []oracle.Input, run []byte) []oracle.Input {
	bodies := [2][]body{
		{{0x90}, {0x89, 0xf6}, {0x87, 0xc0}, {0x8d, 0x76}, {0x8d, 0x74, 0x26}, {0xeb}},
		{{0x1f}, {0x1f, 0x44}, {0x1f, 0x04, 0x25}, {0x1e, 0xfa}},
	}
	for bits := range 256 {
		inputs = appendWhole(inputs, slices.Concat(run, []byte{0xd5, byte(bits)}), bodies[bits>>7])
	}
	return inputs
}
