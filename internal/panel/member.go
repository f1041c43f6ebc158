package panel

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A fault is an oracle.Departure, or one of the three below.
type fault uint8

const (
	noFault   = fault(oracle.Agrees)
	conflicts = fault(oracle.Misplaces) + iota // the CPU and the model differ
	falseYes                                   // of IsNop
	falseNo
	faultKinds
)

func (f fault) isAboutMeaning() bool {
	return f == fault(oracle.HidesEffect) || f == fault(oracle.InventsEffect) || f == falseYes || f == falseNo
}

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

	keepsWitnesses bool // see Panel.KeepWitnesses

	judged     int64
	causes     groups
	excused    map[shapeKey]*group // of the known divergence that covers it, or nil
	onBare     map[shapeKey]*group // of a fault that the bare opcode shows too, or nil
	waiting    [3][]failure        // by mode/32
	keptInputs int                 // how many the waiting failures hold as what was asked before them
	maps       *opcodeMaps
}

func newMember(o oracle.Oracle, list *known.List) *member {
	m := &member{oracle: o, info: o.Info(), causes: groups{}, excused: map[shapeKey]*group{}, onBare: map[shapeKey]*group{}}
	m.label, m.known = m.info.Name, list.For(m.info)
	m.claims.Decoder = o
	if m.info.Role == oracle.Hardware {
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
	err := judge(batch, out)
	if err != nil {
		clear(out)
	}
	return m.breaksOn(err)
}

func (m *member) judge(batch oracle.Batch) ([]oracle.Result, error) {
	out := make([]oracle.Result, len(batch.Inputs))
	return out, m.ask(m.oracle.Judge, batch, out)
}

func (m *member) breaksOn(err error) error {
	if err == nil || m.broken {
		return nil
	}
	m.broken = true
	if m.trial != nil {
		return fmt.Errorf("%s: %w", m.info.Name, err)
	}
	return fmt.Errorf("oracle %s: %w", m.info, err)
}

// arbitrate makes the model's answers the truth by what the CPU saw, and finds the CPU's faults.
func (m *member) arbitrate(inputs []oracle.Input, insts []model.Inst, truth []oracle.Result) {
	for i, seen := range m.results {
		var conflict bool
		truth[i], conflict = oracle.Arbitrate(truth[i], seen)
		if conflict || insts[i].Effect&oracle.Varies != 0 {
			m.faults[i] = m.fault(&inputs[i], &insts[i], &truth[i], &m.results[i])
		}
	}
}

func (m *member) findFaults(inputs []oracle.Input, insts []model.Inst, truth []oracle.Result) {
	isDecoder, results := m.info.Role == oracle.Decoder && !m.predicate, m.results[:len(insts)]
	for i := range truth[:len(insts)] {
		if !isDecoder || !plainlyAgrees(&insts[i], &truth[i], &results[i]) {
			m.faults[i] = m.fault(&inputs[i], &insts[i], &truth[i], &results[i])
		}
	}
}

// plainlyAgrees spares most of a decoder's right answers a closer look.
func plainlyAgrees(inst *model.Inst, truth, got *oracle.Result) bool {
	return got.Status == truth.Status && got.Length == truth.Length && got.Effect == 0 &&
		(got.Class == oracle.Unknown || got.Class == truth.Class || got.Class == oracle.Nop && truth.Class == oracle.Hint && !inst.MayBeClaimed())
}

func (m *member) fault(input *oracle.Input, inst *model.Inst, truth, got *oracle.Result) fault {
	switch {
	case m.predicate:
		return isNopFault(truth, got.Class == oracle.Nop)
	case got.Status == oracle.Abstained:
	case m.isRespondent() && isFairReading(inst, got):
	case m.isRespondent() && truth.Status == oracle.Sized && got.Status == oracle.Refused && m.knowsUnpadded(input, inst):
		return fault(oracle.Refuses)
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
	waiting := &m.waiting[batch.Mode/32]
	var asked []oracle.Input // a copy of the batch, once a respondent has failed in it
	for i, f := range m.faults[:len(results)] {
		weight := int64(1)
		if weights != nil {
			weight = weights[i]
		}
		if results[i].Status != oracle.Abstained && p.canCompare(i) {
			judged += weight
		}
		switch {
		case f == noFault && m.trial != nil:
			m.trial.recordFaultless(batch.Mode, &batch.Inputs[i], p.truth[i].Status, results[i].Status)
		case f == noFault, testifies, m.countIfKnown(i, &batch.Inputs[i], &p.insts[i], weight):
		case m.countIfOnBare(&p.insts[i], f, weight):
		default:
			if asked == nil && m.isRespondent() {
				asked = slices.Clone(batch.Inputs)
				m.keptInputs += len(asked)
			}
			*waiting = append(*waiting, failure{symptom{input: batch.Inputs[i], answer: results[i], fault: f}, weight, asked[:min(i, len(asked))]})
		}
	}
	m.judged += judged
	if err := m.breaksOn(m.claims.Err); err != nil {
		return err
	}
	if m.trial != nil && m.trial.err != nil {
		return m.trial.err
	}
	if len(*waiting) > mostWaiting || len(*waiting) > fewWaiting && m.trial == nil || m.keptInputs > mostKeptInputs {
		return m.settle()
	}
	return nil
}

// mostKeptInputs keeps memory flat.
const mostKeptInputs = 1 << 19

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
