package codemap

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Sums of [weight], by what they show.
const (
	plausible  = 2  // one usual instruction
	solid      = 6  // enough where code is expected
	convincing = 16 // enough anywhere
)

// evidence is what a trial has met. It only decides whether the bytes are examined
// at all. Whether a fault in them can be believed is for confidence.go.
type evidence struct {
	needed int // the total at which the bytes are taken for code
	total  int // the weight of all instructions
	run    int // of those since the last garbled fault

	garbled bool // it has met zeros or a misuse of prefixes, both usual in data
	inFault bool // only NOPs have come since
}

// neededFor gives the evidence that a trial needs. Where code is expected, it is enough that nothing speaks against it.
func (m *Map) neededFor(at int, s standing) int {
	if s == possible && !m.HasPrologue(at) {
		return convincing
	}
	return 0
}

func (e *evidence) add(weight int) {
	e.total += weight
	e.run += weight
}

func (e *evidence) meet(in *model.Inst) {
	if in.Class == oracle.Nop {
		e.add(1)
		return
	}
	e.inFault = false
	e.add(weight(in))
}

// meetKnownCode counts a jump or call that lands on a known instruction. A short one may by chance.
func (e *evidence) meetKnownCode(jump *model.Inst) {
	if jump.Length < 5 {
		e.add(1)
	} else {
		e.add(convincing)
	}
}

// meetGarbled reports whether the trial can go on past such a fault. Faulty padding must
// not condemn the code around it, but in a table next to nothing lies between one fault and the next.
func (e *evidence) meetGarbled() bool {
	ok := e.inFault || e.run > min(e.needed, solid) || e.total >= convincing
	e.garbled, e.inFault = true, true
	e.run = 0
	return ok
}

// checkLanding asks for much more evidence if a jump leads where no right one does:
// into an instruction, or into fill. Data that is misread is full of such jumps.
func (t *trial) checkLanding(p place) {
	if t.sure || p.m.starts.has(p.at) && !p.m.notable.has(p.at) {
		return
	}
	if item, ok := p.m.Holding(p.at); ok && (item.Kind == Trap || item.Kind == Zeros || !skipsPrefixes(&item.Inst, p.at-item.At)) {
		t.needed = 2 * convincing
	}
}

// refutes reports an instruction that shows the bytes on trial to be data.
// System code does have odd ones, which pass amid the usual in a function.
func (t *trial) refutes(in *model.Inst, at int) bool {
	m := t.m
	return m.data.has(at) || m.isOdd(in, at) && (t.garbled || t.total < solid || m.relocated.has(at) || !m.isBounded(at))
}

// mayRunOn reports whether the code on trial may end without a jump or return, where a function
// or the section does. A table ends so too, and so does a fragment at the start of a section.
func (t *trial) mayRunOn() bool {
	return !t.garbled || t.run >= convincing || t.start == 0 && !t.Linked
}

// isBounded reports whether an offset lies in a function whose bounds a toolchain stated.
func (m *Map) isBounded(at int) bool {
	_, inside := m.Function(at)
	return inside && !m.file.Dump && !m.file.OpenEnded
}
