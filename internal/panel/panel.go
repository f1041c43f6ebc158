// Package panel puts inputs before a panel of oracles, settles the truth,
// and groups the ways in which each oracle departs from it by their cause.
package panel

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

var modes = []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64}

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
	insts      []model.Inst    // of the last batch
	truth      []oracle.Result // of those
	distinct   report.Set      // of the censuses
	disagreed  int64
	drawsMaps  bool
	absorbed   report.Report // the counts of other panels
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
		if p.drawsMaps && m.info.Role == oracle.Decoder && !m.predicate {
			m.draw(batch.Mode, p.insts)
		}
	}
	p.countDisagreements()
	return p.truth, nil
}

// Ask is Tally without the tally.
func (p *Panel) Ask(batch oracle.Batch) (truth []oracle.Result, err error) {
	return p.ask(batch, false)
}

func (p *Panel) ask(batch oracle.Batch, tallied bool) (truth []oracle.Result, err error) {
	n := len(batch.Inputs)
	p.insts, p.truth = resize(p.insts, n), resize(p.truth, n)
	for i := range p.insts {
		p.insts[i].Decode(batch.Inputs[i].Code(), batch.Mode)
	}
	for i := range p.insts { // apart, since a wide load of fresh narrow stores would stall
		p.truth[i] = p.insts[i].Verdict(batch.Inputs[i].Code())
	}
	spares := tallied && p.SparesWitnesses && p.hasSubject
	for _, m := range p.members {
		m.results, m.faults = resize(m.results, n), resize(m.faults, n)
		clear(m.faults)
		switch {
		case m.info.Role == oracle.Model:
			copy(m.results, p.truth) // the same decoding, done once
		case spares && (p.testifies(m) || m == p.hardware):
			clear(m.results)
		case tallied && m.isRespondent():
			err = m.ask(m.trial.respondent.Respond, batch, m.results)
		default:
			err = m.ask(m.oracle.Judge, batch, m.results)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.hardware != nil {
		if spares {
			if err := p.askHardwareInDoubt(batch); err != nil {
				return nil, err
			}
		}
		p.hardware.arbitrate(batch.Inputs, p.insts, p.truth)
	}
	for _, m := range p.members {
		if m != p.hardware && m.info.Role != oracle.Model {
			m.findFaults(batch.Inputs, p.insts, p.truth)
		}
	}
	return p.truth, nil
}

// canCompare reports whether an answer on an input of the last batch can be held against anything: the truth, or another answer.
func (p *Panel) canCompare(i int) bool {
	if p.truth[i].Status != oracle.Abstained {
		return true
	}
	answers := 0
	for _, m := range p.members {
		if !m.predicate && m.results[i].Status != oracle.Abstained {
			answers++
		}
	}
	return answers > 1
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
		if statuses&acceptedAndRefused == acceptedAndRefused || lengths&(lengths-1) != 0 {
			p.disagreed++
		}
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
		answer := uint64(got.Status)<<16 | uint64(got.Class)<<8 | uint64(m.faults[i])
		sum = (sum ^ answer) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return sum
}

// Absorb adds the tally of another panel of the same oracles.
func (p *Panel) Absorb(other *Panel) error {
	err := other.Settle()
	p.disagreed += other.disagreed
	p.absorbed.Join(other.counts())
	for i, m := range other.members {
		for c, g := range m.causes {
			p.members[i].causes.add(c, *g)
		}
	}
	return err
}

// Settle traces each failure so far to its cause. Those of an oracle that breaks meanwhile are still counted.
func (p *Panel) Settle() error {
	var errs []error
	for _, m := range p.members {
		errs = append(errs, m.settle())
	}
	return errors.Join(errs...)
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
