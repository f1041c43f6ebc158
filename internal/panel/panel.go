// Package panel puts inputs before a panel of oracles, settles the truth,
// and groups the ways in which each oracle departs from it by their cause.
package panel

import (
	"fmt"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Panel is the oracles of one worker, and the tally of what they got wrong.
// The model arbitrates whether or not it is among them.
type Panel struct {
	// Flags ends each command that repeats a finding, as in " --oracles capstone=PATH".
	Flags string
	// SparesWitnesses says that beside a subject, the other decoders are asked only about its findings,
	// and the CPU not about what the subject skips, or refuses as the model does.
	SparesWitnesses bool

	mu         sync.Mutex // for those that share it
	list       *known.List
	members    []*member
	hardware   *member
	hasSubject bool
	insts      []model.Inst
	modelled   []oracle.Result
	odd        []uint8 // of oddClasses
	truth      []oracle.Result
	conflicted bool       // the CPU contradicted the model in the last batch
	distinct   report.Set // of the censuses
	disagreed  int64
	maps       opcodeMaps // nil unless DrawMaps was called
}

// New takes the oracles, which the caller still owns.
func New(oracles []oracle.Oracle, list *known.List) *Panel {
	p := &Panel{list: list}
	builds := map[string]int{}
	for _, o := range oracles {
		m := newMember(o, list)
		if builds[m.info.Name]++; builds[m.info.Name] > 1 {
			m.label = fmt.Sprintf("%s#%d", m.info.Name, builds[m.info.Name])
		}
		if m.info.Role == oracle.Hardware && p.hardware == nil {
			p.hardware = m
		}
		p.members = append(p.members, m)
	}
	return p
}

// Tally asks every oracle, tallies each departure, and returns the truth,
// which holds until the next call. Input i counts weights[i] times, or once if weights is nil.
func (p *Panel) Tally(batch oracle.Batch, weights []int64) (truth []oracle.Result, err error) {
	if _, err := p.ask(batch, true); err != nil {
		return nil, err
	}
	for _, m := range p.members {
		if err := m.tally(p, batch, weights); err != nil {
			return nil, err
		}
	}
	p.countDisagreements()
	if p.maps != nil {
		p.maps.count(p, batch.Mode)
	}
	return p.truth, nil
}

// Ask is Tally without the tally.
func (p *Panel) Ask(batch oracle.Batch) (truth []oracle.Result, err error) {
	return p.ask(batch, false)
}

func (p *Panel) ask(batch oracle.Batch, tallied bool) (truth []oracle.Result, err error) {
	n := len(batch.Inputs)
	p.insts, p.modelled = resize(p.insts, n), resize(p.modelled, n)
	for i := range p.insts {
		p.insts[i].Decode(batch.Inputs[i].Code(), batch.Mode)
	}
	p.odd = resize(p.odd, n)
	for i, insts, modelled, odd := 0, p.insts[:n], p.modelled[:n], p.odd[:n]; i < n; i++ {
		inst := &insts[i]
		modelled[i], odd[i] = inst.Result, oddClasses[bit(inst.MayBeClaimed())][inst.Class&7]
	}
	spares := tallied && p.SparesWitnesses && p.hasSubject
	for _, m := range p.members {
		if m.info.Role == oracle.Model {
			m.results = p.modelled // the same decoding, done once
			continue
		}
		m.results = resize(m.results, n)
		switch {
		case spares && (p.testifies(m) || m == p.hardware):
			clear(m.results)
		case tallied && m.trial != nil && m.trial.respondent != nil:
			err = m.ask(m.trial.respondent.Respond, batch, m.results)
		default:
			err = m.judge(batch, m.results)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.hardware == nil {
		p.truth = p.modelled
		return p.truth, nil
	}
	if spares {
		if err := p.askHardwareInDoubt(batch); err != nil {
			return nil, err
		}
	}
	p.truth = resize(p.truth, n)
	p.conflicted = false
	for i, seen := range p.hardware.results {
		truth, conflict := oracle.Arbitrate(p.modelled[i], seen)
		if truth.Effect&oracle.Varies != 0 {
			conflict = p.hardware.contradicts(&p.insts[i], seen)
		}
		p.truth[i], p.conflicted = truth, p.conflicted || conflict
	}
	return p.truth, nil
}

// countDisagreements counts the inputs on which the oracles differ in validity or length.
func (p *Panel) countDisagreements() {
	var columns [][]oracle.Result
	for _, m := range p.members {
		if !m.predicate {
			columns = append(columns, m.results)
		}
	}
	if len(columns) < 2 {
		return
	}
	const acceptedAndRefused = 1<<oracle.Accepted | 1<<oracle.Refused
	for i := range p.truth {
		var statuses, lengths uint32
		for _, results := range columns {
			if r := &results[i]; r.Effect&oracle.Varies == 0 { // where CPUs differ, the model takes no side
				statuses |= 1 << (r.Status & 31)
				lengths |= 1 << (r.Length & 31)
			}
		}
		lengths &^= 1 // 0 is no length
		p.disagreed += int64(bit(statuses&acceptedAndRefused == acceptedAndRefused) | bit(lengths&(lengths-1) != 0))
	}
}

// Disagreements is the number of inputs so far on which the oracles differed in validity or length.
func (p *Panel) Disagreements() int64 { return p.disagreed }

// Signature sums up input i of the last batch: what kind of instruction it is,
// and how each oracle answered. A fuzzer keeps the inputs whose signature is new.
func (p *Panel) Signature(i int) uint64 {
	inst := &p.insts[i]
	sum := uint64(inst.Mode)<<32 | uint64(inst.Family())<<24 | uint64(inst.Encoding)<<16 | uint64(inst.Flaw)<<8 | uint64(inst.Class)
	for _, m := range p.members {
		got := m.results[i]
		answer := uint64(got.Status)<<16 | uint64(got.Class)<<8 | uint64(m.fault(inst, &p.truth[i], &got))
		sum = (sum ^ answer) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return sum
}

// Absorb adds the tally of another panel of the same oracles, and empties that one.
func (p *Panel) Absorb(other *Panel) error {
	if err := other.Settle(); err != nil {
		return err
	}
	p.disagreed += other.disagreed
	other.disagreed, p.distinct = 0, p.distinct.Union(other.distinct)
	for i, m := range p.members {
		m.absorb(other.members[i])
	}
	p.maps.absorb(other.maps)
	return nil
}

// Settle traces each symptom so far to its cause.
func (p *Panel) Settle() error {
	for _, m := range p.members {
		if err := m.settle(); err != nil {
			return err
		}
	}
	return nil
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
