package codemap

import (
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Sums of [weight], by what they show.
const (
	plausible  = 2  // one usual instruction
	solid      = 6  // enough where code is expected
	convincing = 24 // enough anywhere
)

// convincingRun is how many instructions in a row, none of them odd, show that
// bytes are code. One random instruction in four is odd or invalid.
const convincingRun = 24

// evidence is what a trial has met. Faulty padding must not condemn the code
// around it, yet data is full of what looks like it. So a fault is taken for
// padding, and the instructions on either side must make the case.
type evidence struct {
	instructions int
	total        int // the weight of all instructions
	lead         int // of those before the first fault
	trail        int // of those since the last

	blockStart int // the total when the straight-line code at hand began

	firstFault object.Span
	commonLead bool // common was set by then

	common   bool // an instruction that programs are full of
	anchored bool // a call or far jump to known code, which data does not have by chance
	faulty   bool // padding that would be a finding
	garbled  bool // that was zeros or a misuse of prefixes, both usual in data
	abrupt   bool // one of those came early in its block, as it does where a jump leads to data
	inFault  bool // only padding has come since the last fault
	astray   bool // a jump into an instruction or into fill
}

func (e *evidence) meet(in *model.Inst) {
	e.instructions++
	e.common = e.common || traitsOf(in)&common != 0
	e.inFault = e.inFault && in.Class == oracle.Nop
	e.add(weight(in))
}

// meetKnownCode counts a jump or call that lands on a known instruction. A short one may by chance.
func (e *evidence) meetKnownCode(jump *model.Inst) {
	if jump.Length < 5 {
		e.add(1)
		return
	}
	e.anchored = true
	e.add(solid)
}

func (e *evidence) add(weight int) {
	e.total, e.trail = e.total+weight, e.trail+weight
	if !e.faulty {
		e.lead = e.total
	}
}

// meetFault reports false for garbled faults with next to nothing between them, as the entries of a table have.
func (e *evidence) meetFault(fault object.Span, garbled bool) bool {
	if !e.faulty || e.inFault && e.total == e.lead {
		e.firstFault, e.commonLead = fault, e.common
	}
	e.abrupt = e.abrupt || garbled && e.total-e.blockStart < solid
	ok := !garbled || !e.faulty || e.inFault || e.trail >= plausible || e.lead >= convincing
	e.faulty, e.garbled, e.inFault, e.trail = true, e.garbled || garbled, true, 0
	return ok
}

// checkLanding notes a jump to a known place at which no right jump lands.
func (t *trial) checkLanding(p place) {
	if t.sure || p.m.starts.has(p.at) && !p.m.notable.has(p.at) {
		return
	}
	if item, ok := p.m.Holding(p.at); ok && !p.m.entries.has(p.at) {
		t.astray = t.astray || item.Kind.Pads() && item.Kind != Nop && item.Kind != Filler || !skipsPrefixes(&item.Inst, p.at-item.At)
	}
}

// refutes reports an instruction that shows the bytes on trial to be data.
// System code does have odd ones, which pass amid the usual in a function.
func (t *trial) refutes(in *model.Inst, at int) bool {
	m := t.m
	return m.data.has(at) || m.isOdd(in, at) && (t.faulty || t.total < solid || m.relocated.has(at) || !m.isBounded(at))
}

// joins reports whether the code on trial may run on into known code. A table before a function does that too.
func (t *trial) joins(at int) bool {
	if t.m.entries.has(at) || !t.m.targets.has(at) && !t.m.isBounded(at) {
		return !t.faulty || t.lead >= convincing || t.start == 0 && !t.Linked
	}
	t.trail += plausible
	return true
}

// isBounded reports whether an offset lies in a function whose bounds a toolchain stated.
func (m *Map) isBounded(at int) bool {
	_, inside := m.Function(at)
	return inside && !m.file.Dump
}

// convinces gives the verdict on a trial none of whose paths ended in nonsense.
func (t *trial) convinces(s standing) bool {
	m := t.m
	if m.HasPrologue(t.start) {
		return true
	}
	before, _ := m.Holding(t.start - 1)
	switch {
	case t.astray && t.total < convincing && (t.total < solid || !m.isBounded(t.start)):
		return false
	case s == possible, s == likely && t.start == 0 && t.Linked && t.garbled:
		return !t.astray && (!t.garbled || !t.abrupt && t.lead >= convincing && m.aligned(t.firstFault.End, 8)) &&
			(t.anchored || t.common && t.instructions >= convincingRun)
	case before.Kind == Zeros && t.total < 2*plausible: // they may as well begin a constant
		return false
	case !t.faulty:
		return t.common || t.anchored || t.instructions > 1 || t.trail >= plausible
	case !t.garbled:
		return t.common || m.isBounded(t.start)
	case t.lead >= convincing, t.start == 0 && m.Code[0] != 0 && t.common:
		return true
	case t.trail < plausible && t.lead < solid:
		return false
	case m.isBounded(t.start):
		return t.lead > 0 || t.lead == 0 && t.total >= solid
	case s == likely && m.named.has(t.start) && t.commonLead:
		return true
	case !m.continuesAfter(t.firstFault):
		return false
	case s == likely && m.targets.has(t.firstFault.End) && t.lead > 0: // from a call to the head of a loop
		return true
	case s == likely, m.nearIndirectJump(t.start-switchReach, t.start):
		return t.lead >= plausible
	}
	return t.lead >= solid
}

// switchReach is how far before a block in a dump an indirect jump is looked for, which could lead there.
const switchReach = 512
