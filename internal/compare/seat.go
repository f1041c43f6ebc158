package compare

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/known"
	"github.com/nopdiff/nopdiff/internal/shape"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A fault is an oracle.Departure, or one of the three below.
type fault uint8

const (
	noFault   = fault(oracle.Agrees)
	conflicts = fault(oracle.Crashes) + iota // the CPU and the model differ
	falseYes                                 // of IsNop
	falseNo
	faultKinds
)

// maxShapes keeps memory flat: past it, a seat folds its shapes into their causes.
const maxShapes = 1 << 15

// A seat is one oracle and its tally.
type seat struct {
	oracle    oracle.Oracle
	info      oracle.Info
	label     string
	known     known.Divergences
	predicate bool // it is an IsNop function

	results []oracle.Result
	judged  int64
	shapes  [faultKinds]map[shape.Shape]*group // not yet traced to a cause
	pending int                                // how many of those
	causes  map[cause]*group
}

func newSeat(o oracle.Oracle, list *known.List) *seat {
	s := &seat{oracle: o, info: o.Info(), causes: map[cause]*group{}}
	s.label, s.known = s.info.Name, list.For(s.info)
	for i := range s.shapes {
		s.shapes[i] = map[shape.Shape]*group{}
	}
	return s
}

func (s *seat) judge(batch oracle.Batch, out []oracle.Result) error {
	if err := s.oracle.Judge(batch, out); err != nil {
		return fmt.Errorf("oracle %s: %w", s.info, err)
	}
	return nil
}

func (s *seat) fault(modelled, truth, got oracle.Result) fault {
	switch {
	case s.predicate && got.Class == oracle.Nop && truth.Class != oracle.Nop:
		return falseYes
	case s.predicate && got.Class != oracle.Nop && truth.Class == oracle.Nop:
		return falseNo
	case s.predicate:
	case s.info.Role == oracle.Decoder:
		return fault(oracle.Depart(truth, got))
	case s.info.Role == oracle.Hardware:
		if _, conflict := oracle.Arbitrate(modelled, got); conflict {
			return conflicts
		}
	}
	return noFault
}

func (s *seat) tally(p *Panel, batch oracle.Batch, weights []int64) error {
	for i := range s.results {
		got, truth := &s.results[i], &p.truth[i]
		if got.Status == oracle.Abstained {
			continue
		}
		weight := int64(1)
		if weights != nil {
			weight = weights[i]
		}
		s.judged += weight
		if s.info.Role == oracle.Decoder && got.Status == truth.Status && got.Length == truth.Length &&
			got.Class != oracle.Other && truth.Class != oracle.Other {
			continue // plain agreement, settled without a call
		}
		if f := s.fault(p.modelled[i], *truth, *got); f != noFault {
			inst := &p.insts[i]
			key := shape.Of(inst)
			g := s.shapes[f][key]
			if g == nil {
				g = &group{}
				s.shapes[f][key] = g
				s.pending++
			}
			g.add(weight, sizeOf(inst, &batch.Inputs[i]), &batch.Inputs[i])
		}
	}
	if s.pending > maxShapes {
		return s.settle()
	}
	return nil
}

func (s *seat) absorb(other *seat) {
	s.judged += other.judged
	for f := range s.shapes {
		s.pending += moveGroups(s.shapes[f], other.shapes[f])
	}
	moveGroups(s.causes, other.causes)
	other.judged, other.pending = 0, 0
}

// moveGroups empties from into to, and returns how many keys were new there.
func moveGroups[K comparable](to, from map[K]*group) int {
	before := len(to)
	for key, g := range from {
		joinGroup(to, key, g)
	}
	clear(from)
	return len(to) - before
}

func joinGroup[K comparable](groups map[K]*group, key K, g *group) {
	if have := groups[key]; have != nil {
		have.add(g.count, g.size, &g.least)
	} else {
		groups[key] = g
	}
}

// A group counts inputs and keeps the least. Neither depends on their order,
// so a report is the same however its job was divided.
type group struct {
	count int64
	size  uint8
	least oracle.Input
}

func (g *group) add(count int64, size uint8, input *oracle.Input) {
	if g.count == 0 || size < g.size || size == g.size && bytes.Compare(input.Code(), g.least.Code()) < 0 {
		g.size, g.least = size, *input
	}
	g.count += count
}

// sizeOf is how much of an input matters.
func sizeOf(inst *model.Inst, input *oracle.Input) uint8 {
	if inst.Flaw == model.CutOff || inst.Flaw == model.TooLong {
		return input.Len
	}
	return max(inst.Length, inst.ImmAt, inst.ModRMAt)
}

// WatchIsNop holds the reference's IsNop to the truth on every input from now on.
func (p *Panel) WatchIsNop(isNop func(code []byte, mode oracle.Mode) bool) {
	s := newSeat(predicate(isNop), nil)
	s.predicate = true
	p.seats = append(p.seats, s)
}

// predicate lets an IsNop function take a seat.
type predicate func(code []byte, mode oracle.Mode) bool

func (predicate) Info() oracle.Info                   { return oracle.Info{Name: "reference", Version: "IsNop"} }
func (predicate) Describe(oracle.Mode, []byte) string { return "" }
func (predicate) Close() error                        { return nil }

func (isNop predicate) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range batch.Inputs {
		out[i] = oracle.Result{Status: oracle.Sized, Class: oracle.Other}
		if isNop(batch.Inputs[i].Code(), batch.Mode) {
			out[i].Class = oracle.Nop
		}
	}
	return nil
}
