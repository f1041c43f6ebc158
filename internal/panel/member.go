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

	results []oracle.Result // on the last batch
	faults  []fault         // of those
	broken  bool

	judged   int64
	symptoms groups[symptomKey] // not yet traced to a cause
	causes   groups[cause]
	maps     *opcodeMaps
}

func newMember(o oracle.Oracle, list *known.List) *member {
	m := &member{oracle: o, info: o.Info(), symptoms: groups[symptomKey]{}, causes: groups[cause]{}}
	m.label, m.known = m.info.Name, list.For(m.info)
	if m.claims.Decoder = o; m.info.Role == oracle.Hardware {
		m.vendor = model.VendorOf(m.info)
	}
	return m
}

// ask fails only once. After that the oracle abstains, so that what was found can still be reported.
func (m *member) ask(judge func(oracle.Batch, []oracle.Result) error, batch oracle.Batch, out []oracle.Result) error {
	if m.broken {
		clear(out)
		return nil
	}
	return m.breaksOn(judge(batch, out))
}

func (m *member) judge(batch oracle.Batch) ([]oracle.Result, error) {
	out := make([]oracle.Result, len(batch.Inputs))
	return out, m.ask(m.oracle.Judge, batch, out)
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

// arbitrate makes the model's answers the truth by what the CPU saw, and finds the CPU's faults.
func (m *member) arbitrate(insts []model.Inst, truth []oracle.Result) {
	for i, seen := range m.results {
		var conflict bool
		if truth[i], conflict = oracle.Arbitrate(truth[i], seen); conflict || insts[i].Effect&oracle.Varies != 0 {
			m.faults[i] = m.fault(&insts[i], &truth[i], &m.results[i])
		}
	}
}

func (m *member) findFaults(insts []model.Inst, truth []oracle.Result) {
	isDecoder, results := m.info.Role == oracle.Decoder && !m.predicate, m.results[:len(insts)]
	for i := range truth[:len(insts)] {
		if !isDecoder || !plainlyAgrees(&insts[i], &truth[i], &results[i]) {
			m.faults[i] = m.fault(&insts[i], &truth[i], &results[i])
		}
	}
}

// plainlyAgrees spares most of a decoder's right answers a closer look.
func plainlyAgrees(inst *model.Inst, truth, got *oracle.Result) bool {
	return got.Status == truth.Status && got.Length == truth.Length && got.Effect == 0 &&
		(got.Class == oracle.Unknown || got.Class == truth.Class || got.Class == oracle.Nop && truth.Class == oracle.Hint && !inst.MayBeClaimed())
}

func (m *member) fault(inst *model.Inst, truth, got *oracle.Result) fault {
	switch {
	case m.predicate:
		return isNopFault(truth, got.Class == oracle.Nop)
	case got.Status == oracle.Abstained:
	case m.trial != nil && m.trial.respondent != nil && isFairReading(inst, got):
	case m.info.Role == oracle.Decoder:
		return fault(m.claims.Depart(inst, truth, got))
	case m.info.Role == oracle.Hardware:
		if _, conflict := oracle.Arbitrate(inst.On(m.vendor), *got); conflict {
			return conflicts
		}
	}
	return noFault
}

// tally counts the answers to the panel's last batch.
func (m *member) tally(p *Panel, batch oracle.Batch, weights []int64) error {
	testifies, results, judged := p.testifies(m), m.results, int64(0)
	for i, f := range m.faults[:len(results)] {
		weight := int64(1)
		if weights != nil {
			weight = weights[i]
		}
		if results[i].Status != oracle.Abstained {
			judged += weight
		}
		if f != noFault && !testifies {
			inst, input := &p.insts[i], &batch.Inputs[i]
			key := symptomKey(shape.KeyOf(inst))<<4 | symptomKey(f)
			if m.symptoms.add(key, weight, sizeOf(inst, input), input); m.trial != nil {
				m.trial.failed[key], m.trial.waiting = append(m.trial.failed[key], *input), m.trial.waiting+1
			}
		} else if m.trial != nil {
			m.trial.recordFaultless(batch.Mode, &batch.Inputs[i], p.truth[i].Status, results[i].Status)
		}
	}
	m.judged += judged
	if err := m.breaksOn(m.claims.Err); err != nil {
		return err
	}
	if len(m.symptoms) > maxSymptoms || m.trial != nil && m.trial.waiting > mostWaiting {
		return m.settle()
	}
	return nil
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

// isNopFault wants false for APX's NOPs, which fault on other CPUs.
func isNopFault(truth *oracle.Result, says bool) fault {
	switch isNop := truth.Class == oracle.Nop && truth.Effect&oracle.Varies == 0; {
	case says == isNop:
		return noFault
	case says:
		return falseYes
	}
	return falseNo
}
