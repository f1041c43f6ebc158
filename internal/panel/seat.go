package panel

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/oracle"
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

// maxSymptoms keeps memory flat: past it, a seat folds its symptoms into their causes.
const maxSymptoms = 24_000

// A seat is one oracle and its tally.
type seat struct {
	oracle    oracle.Oracle
	info      oracle.Info
	label     string
	known     known.Divergences
	predicate bool // it is an IsNop function

	results  []oracle.Result
	broken   bool
	judged   int64
	suspects []int32
	symptoms symptomTable // not yet traced to a cause
	causes   groups
}

func newSeat(o oracle.Oracle, list *known.List) *seat {
	s := &seat{oracle: o, info: o.Info(), causes: groups{}}
	s.label, s.known = s.info.Name, list.For(s.info)
	return s
}

// judge fails only once. After that the oracle abstains, so that what was found can still be reported.
func (s *seat) judge(batch oracle.Batch, out []oracle.Result) error {
	if s.broken {
		clear(out)
	} else if err := s.oracle.Judge(batch, out); err != nil {
		s.broken = true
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
	case s.predicate, got.Status == oracle.Abstained:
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
	weight := func(i int) int64 {
		if weights == nil {
			return 1
		}
		return weights[i]
	}
	s.suspects = resize(s.suspects, len(s.results))
	suspects, judged := findSuspects(s.suspects, s.results, p.modelled, s.predicate || p.conflicted)
	if weights == nil {
		s.judged += int64(judged)
	}
	for i := range weights {
		s.judged += weights[i] * int64(bit(s.results[i].Status != oracle.Abstained))
	}

	// The slots of this many departures stay in the nearest cache.
	var buffer [64]departure
	for some := range slices.Chunk(s.suspects[:suspects], len(buffer)) {
		departures := buffer[:0]
		for _, i := range some {
			if f := s.fault(p.modelled[i], p.truth[i], s.results[i]); f != noFault {
				departures = append(departures, departure{keyOf(f, shape.KeyOf(&p.insts[i])), i})
			}
		}
		s.symptoms.warm(departures)
		for _, d := range departures {
			inst, input := &p.insts[d.input], &batch.Inputs[d.input]
			s.symptoms.add(d.key, weight(int(d.input)), sizeOf(inst, input), input)
		}
	}
	if len(s.symptoms.least) > maxSymptoms {
		return s.settle()
	}
	return nil
}

// findSuspects lists the answers that need a closer look, and counts all
// answers. Which agree is too random to branch on, so each is written down,
// and stays only if the count moves on.
func findSuspects(list []int32, answers, modelled []oracle.Result, all bool) (suspects, answered int) {
	modelled = modelled[:len(answers)]
	for i := range answers {
		got, want := &answers[i], &modelled[i]
		list[suspects] = int32(i)
		suspects += bit(all) | bit(got.Status != want.Status) | bit(got.Length != want.Length) |
			bit(got.Class == oracle.Other) | bit(want.Class == oracle.Other)
		answered += bit(got.Status != oracle.Abstained)
	}
	return suspects, answered
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *seat) absorb(other *seat) {
	s.judged += other.judged
	for c, g := range other.causes {
		s.causes.add(c, *g)
	}
	other.judged, other.causes = 0, groups{}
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
