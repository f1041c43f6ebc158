package panel

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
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

// maxSymptoms keeps memory flat: past it, a member folds its symptoms into their causes.
const maxSymptoms = 24_000

// A member is one oracle and its tally.
type member struct {
	oracle    oracle.Oracle
	info      oracle.Info
	label     string
	known     known.Divergences
	trial     *trial       // it is a subject
	predicate bool         // it is an IsNop function
	claims    model.Claims // of a decoder
	vendor    model.Vendor // of the CPU

	results  []oracle.Result
	broken   bool
	judged   int64
	suspects []int32
	symptoms groups[symptomKey] // not yet traced to a cause
	causes   groups[cause]
}

func newMember(o oracle.Oracle, list *known.List) *member {
	m := &member{oracle: o, info: o.Info(), symptoms: groups[symptomKey]{}, causes: groups[cause]{}}
	m.label, m.known = m.info.Name, list.For(m.info)
	if m.claims.Decoder = o; m.info.Role == oracle.Hardware {
		m.vendor = model.VendorOf(m.info)
	}
	return m
}

// judge fails only once. After that the oracle abstains, so that what was found can still be reported.
func (m *member) judge(batch oracle.Batch, out []oracle.Result) error {
	return m.ask(m.oracle.Judge, batch, out)
}

func (m *member) ask(judge func(oracle.Batch, []oracle.Result) error, batch oracle.Batch, out []oracle.Result) error {
	if m.broken {
		clear(out)
		return nil
	}
	return m.breaksOn(judge(batch, out))
}

func (m *member) breaksOn(err error) error {
	if err == nil || m.broken {
		return nil
	}
	if m.broken = true; m.trial != nil {
		return fmt.Errorf("%s: %w", m.info.Name, err)
	}
	return fmt.Errorf("oracle %s: %w", m.info, err)
}

func (m *member) fault(inst *model.Inst, truth, got *oracle.Result) fault {
	switch {
	case m.predicate && got.Class == oracle.Nop && !isNopEverywhere(truth):
		return falseYes
	case m.predicate && got.Class != oracle.Nop && isNopEverywhere(truth):
		return falseNo
	case m.predicate, got.Status == oracle.Abstained:
	case m.trial != nil && m.trial.respondent != nil && isFairReading(inst, got):
	case m.info.Role == oracle.Decoder:
		return fault(m.claims.Depart(inst, truth, got))
	case m.info.Role == oracle.Hardware && m.contradicts(inst, *got):
		return conflicts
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
	suspects, judged := findSuspects(m.suspects, m.results, p.modelled, p.odd, m.predicate || p.conflicted)
	if weights == nil {
		m.judged += int64(judged)
	}
	if m.trial != nil {
		m.try(p, batch)
	}
	if m.trial != nil || p.testifies(m) {
		suspects = 0
	}
	for i := range weights {
		m.judged += weights[i] * int64(bit(m.results[i].Status != oracle.Abstained))
	}

	for _, i := range m.suspects[:suspects] {
		if f := m.fault(&p.insts[i], &p.truth[i], &m.results[i]); f != noFault {
			inst, input := &p.insts[i], &batch.Inputs[i]
			m.symptoms.add(keyOf(f, shape.KeyOf(inst)), group{weight(int(i)), witness{sizeOf(inst, input), *input}})
		}
	}
	if err := m.breaksOn(m.claims.Err); err != nil {
		return err
	}
	if len(m.symptoms) > maxSymptoms || m.trial != nil && m.trial.waiting > mostWaiting {
		return m.settle()
	}
	return nil
}

// findSuspects lists the answers that need a closer look, and counts all
// answers. Which agree is too random to branch on, so each is written down,
// and stays only if the count moves on.
func findSuspects(list []int32, answers, modelled []oracle.Result, odd []uint8, all bool) (suspects, answered int) {
	modelled, odd = modelled[:len(answers)], odd[:len(answers)]
	for i := range answers {
		got, want := &answers[i], &modelled[i]
		list[suspects] = int32(i)
		suspects += bit(all) | bit(got.Status != want.Status) | bit(got.Length != want.Length) | int(odd[i]>>(got.Class&7)&1)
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
		m.trial.absorbed.Join(other.rows())
	}
	for c, g := range other.causes {
		m.causes.add(c, *g)
	}
	other.judged, other.causes = 0, groups[cause]{}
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
