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

// maxSymptoms keeps memory flat: past it, a member folds its symptoms into their causes.
const maxSymptoms = 24_000

// A member is one oracle and its tally.
type member struct {
	oracle    oracle.Oracle
	info      oracle.Info
	label     string
	known     known.Divergences
	predicate bool   // it is an IsNop function
	trial     *trial // it is a subject

	results  []oracle.Result
	broken   bool
	judged   int64
	suspects []int32
	symptoms symptomTable // not yet traced to a cause
	causes   groups
}

func newMember(o oracle.Oracle, list *known.List) *member {
	m := &member{oracle: o, info: o.Info(), causes: groups{}}
	m.label, m.known = m.info.Name, list.For(m.info)
	return m
}

// judge fails only once. After that the oracle abstains, so that what was found can still be reported.
func (m *member) judge(batch oracle.Batch, out []oracle.Result) error {
	if m.broken {
		clear(out)
	} else if err := m.oracle.Judge(batch, out); err != nil {
		m.broken = true
		return fmt.Errorf("oracle %s: %w", m.info, err)
	}
	return nil
}

func (m *member) fault(modelled, truth, got oracle.Result) fault {
	switch {
	case m.predicate && got.Class == oracle.Nop && truth.Class != oracle.Nop:
		return falseYes
	case m.predicate && got.Class != oracle.Nop && truth.Class == oracle.Nop:
		return falseNo
	case m.predicate, got.Status == oracle.Abstained:
	case m.info.Role == oracle.Decoder:
		return fault(oracle.Depart(truth, got))
	case m.info.Role == oracle.Hardware:
		if _, conflict := oracle.Arbitrate(modelled, got); conflict {
			return conflicts
		}
	}
	return noFault
}

func (m *member) tally(p *Panel, batch oracle.Batch, weights []int64) error {
	weight := func(i int) int64 {
		if weights == nil {
			return 1
		}
		return weights[i]
	}
	m.suspects = resize(m.suspects, len(m.results))
	suspects, judged := findSuspects(m.suspects, m.results, p.modelled, m.predicate || p.conflicted)
	if weights == nil {
		m.judged += int64(judged)
	}
	if m.trial != nil {
		m.trial.count(batch.Mode, int64(judged), int64(len(m.results)-judged))
	} else if p.testifies(m) {
		suspects = 0
	}
	for i := range weights {
		m.judged += weights[i] * int64(bit(m.results[i].Status != oracle.Abstained))
	}

	// The slots of this many departures stay in the nearest cache.
	var buffer [64]departure
	for some := range slices.Chunk(m.suspects[:suspects], len(buffer)) {
		departures := buffer[:0]
		for _, i := range some {
			if f := m.fault(p.modelled[i], p.truth[i], m.results[i]); f != noFault {
				departures = append(departures, departure{keyOf(f, shape.KeyOf(&p.insts[i])), i})
			}
		}
		m.symptoms.warm(departures)
		for _, d := range departures {
			inst, input := &p.insts[d.input], &batch.Inputs[d.input]
			m.symptoms.add(d.key, weight(int(d.input)), sizeOf(inst, input), input)
		}
	}
	if len(m.symptoms.least) > maxSymptoms {
		return m.settle()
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

func (m *member) absorb(other *member) {
	m.judged += other.judged
	if m.trial != nil {
		m.trial.absorb(other.trial)
	}
	for c, g := range other.causes {
		m.causes.add(c, *g)
	}
	other.judged, other.causes = 0, groups{}
}

// WatchIsNop holds the reference's IsNop to the truth on every input from now on.
func (p *Panel) WatchIsNop(isNop func(code []byte, mode oracle.Mode) bool) {
	m := newMember(predicate(isNop), nil)
	m.predicate = true
	p.members = append(p.members, m)
}

// predicate lets an IsNop function join a panel.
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
