package native

import (
	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

// A step is the slow path, which needs no prediction. The input ends at an
// unmapped page and runs under the trap flag, so that one instruction runs at most.
type step struct {
	code []byte
	form trial.Shape
	out  *oracle.Result
}

// maxSteps leaves room for the two jobs that can follow a step's first.
const maxSteps = maxJobs / 3

// addressable is a state whose addresses are canonical but unmapped. Here an
// access to memory is a page fault, where the draws give the same exception as
// an instruction that is too long.
var addressable = trial.State{Flags: trial.FixedFlags}

func newStep(in *oracle.Input, form trial.Shape, out *oracle.Result) step {
	return step{in.Bytes[:min(int(in.Len), form.Longest())], form, out}
}

// takeSteps settles at most maxSteps inputs.
func takeSteps(c *child, s *segment, steps []step) error {
	for i := range steps {
		c.jobs[i].stageStep(s, steps[i].code, &trial.Draws[0])
	}
	if _, err := c.run(0, len(steps)); err != nil {
		return err
	}

	// Most steps are faults on decoding, which no other state would change.
	var followUps [maxSteps]uint16
	end := len(steps)
	for i := range steps {
		st := &steps[i]
		followUps[i] = uint16(end)
		switch c.jobs[i].end.vector {
		case trial.Protection, trial.StackFault:
			c.jobs[end].stageStep(s, st.code, &addressable)
			end++
		case trial.Debug:
			c.jobs[end].stageStep(s, st.code, &trial.Draws[1])
			end++
			if st.form.Jumps() {
				c.jobs[end].stageStep(s, st.code, &trial.Draws[0])
				c.jobs[end].aimBackward(len(st.code) - int(st.form.Head))
				end++
			}
		}
	}
	if _, err := c.run(len(steps), end); err != nil {
		return err
	}
	for i := range steps {
		*steps[i].out = steps[i].verdict(s, &c.jobs[i], c.jobs[followUps[i]:])
	}
	return nil
}

func (j *job) stageStep(s *segment, code []byte, from *trial.State) {
	copy(j.stage[len(j.stage)-len(code):], code)
	j.regs, j.flags, j.mustEnd = from.Regs, from.Flags|trapFlag, 0
	j.cs, j.ip = s.selector, s.ip(codeSize-len(code))
}

// aimBackward replaces the free bytes of a staged jump with a negative displacement.
func (j *job) aimBackward(free int) {
	copy(j.stage[len(j.stage)-free:], "\xcc\xcc\xcc\xcc")
}

// advance is how far a job moved the instruction pointer.
func (j *job) advance() int32 { return int32(j.end.ip - j.ip) }

// changes compares the state after a job with the one before.
func (j *job) changes(mode oracle.Mode) (effect oracle.Effect) {
	first, width := 0, ^uint64(0)
	if mode != oracle.Mode64 {
		first, width = 8, 1<<32-1
	}
	for i := first; i < len(j.regs); i++ {
		if (j.regs[i]^j.end.regs[i])&width != 0 {
			effect |= oracle.ChangesRegisters
		}
	}
	if (j.flags^j.end.flags)&^(trapFlag|resumeFlag) != 0 {
		effect |= oracle.ChangesFlags
	}
	return effect
}

// fellThrough reports whether a step ended inside its own bytes, or at their end.
func (st *step) fellThrough(j *job) bool { return j.advance() > 0 && int(j.advance()) <= len(st.code) }

func (st *step) verdict(s *segment, first *job, followUps []job) oracle.Result {
	switch first.end.vector {
	case trial.Debug:
		return st.completed(s, first, followUps)
	case trial.Breakpoint:
		return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap, Length: uint8(first.advance())}
	case trial.Protection, trial.StackFault:
		return st.faulted(&followUps[0].end)
	}
	return st.faulted(&first.end)
}

func (st *step) faulted(end *context) oracle.Result {
	if end.vector == trial.PageFault {
		if end.errorCode&faultOnFetch != 0 && end.faultAt == guardAt {
			return oracle.Result{Status: oracle.Refused, Class: oracle.Truncated}
		}
		if end.errorCode&faultOnWrite != 0 {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Other, Effect: oracle.ChangesMemory}
		}
	}
	return st.form.Raised(end.vector, st.code)
}

func (st *step) completed(s *segment, first *job, followUps []job) oracle.Result {
	second := &followUps[0]
	if second.end.vector != trial.Debug || second.end.ip != first.end.ip {
		return oracle.Result{}
	}
	r := oracle.Result{Status: oracle.Accepted}
	r.Effect = first.changes(s.mode) | second.changes(s.mode)
	switch {
	// A jump to its own end looks like a NOP, until its displacement is another.
	case st.form.Jumps() && followUps[1].end.vector == trial.Debug && !st.fellThrough(&followUps[1]):
		r.Effect |= oracle.Jumps
		r.Next = first.advance()
		if backward := &followUps[1]; backward.end.ip < 1<<16 {
			// The IP wrapped at 16 bits. Count to the nearest such target, from the end of a rel16 jump.
			end := int32(st.form.Head) + 2
			r.Next = end + int32(int16(r.Next-end))
			if s.mode != oracle.Mode16 {
				r.Effect |= oracle.CutsIP
			}
		}
	case st.fellThrough(first):
		r.Length = uint8(first.advance())
	default:
		return oracle.Result{}
	}
	if r.Effect != 0 {
		r.Class = oracle.Other
	}
	return r
}
