package cpu

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
)

// A step is the slow path, which needs no prediction. The input ends at an
// unmapped page and runs under the trap flag, so that one instruction runs at most.
type step struct {
	code []byte
	form shape
	out  *oracle.Result
}

// maxSteps leaves room for the two jobs that can follow a step's first.
const maxSteps = maxJobs / 3

func newStep(in *oracle.Input, form shape, out *oracle.Result) step {
	return step{in.Bytes[:min(int(in.Len), form.longest())], form, out}
}

// takeSteps settles at most maxSteps inputs.
func takeSteps(c *child, s *segment, steps []step) error {
	for i := range steps {
		c.jobs[i].stageStep(s, steps[i].code, &draws[0])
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
		case protection, stackFault:
			c.jobs[end].stageStep(s, st.code, &addressable)
			end++
		case debug:
			c.jobs[end].stageStep(s, st.code, &draws[1])
			end++
			if st.form.kind == jump {
				c.jobs[end].stageStep(s, st.code, &draws[0])
				c.jobs[end].aimBackward(len(st.code) - int(st.form.head))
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

func (j *job) stageStep(s *segment, code []byte, from *state) {
	copy(j.stage[len(j.stage)-len(code):], code)
	j.regs, j.flags, j.mustEnd = from.regs, from.flags|trapFlag, 0
	j.cs, j.ip = s.selector, s.ip(codeSize-len(code))
}

// aimBackward replaces the free bytes of a staged jump with a negative displacement.
func (j *job) aimBackward(free int) {
	copy(j.stage[len(j.stage)-free:], "\xcc\xcc\xcc\xcc")
}

// advance is how far a job moved the instruction pointer.
func (j *job) advance() int32 { return int32(j.end.ip - j.ip) }

// fellThrough reports whether a step ended inside its own bytes, or at their end.
func (st *step) fellThrough(j *job) bool { return j.advance() > 0 && int(j.advance()) <= len(st.code) }

func (st *step) verdict(s *segment, first *job, followUps []job) oracle.Result {
	switch first.end.vector {
	case debug:
		return st.completed(s, first, followUps)
	case breakpoint:
		return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap, Length: uint8(first.advance())}
	case protection, stackFault:
		return st.faulted(&followUps[0].end)
	}
	return st.faulted(&first.end)
}

func (st *step) faulted(end *context) oracle.Result {
	fits := st.form.head <= oracle.MaxLength
	switch end.vector {
	case pageFault:
		if end.errorCode&faultOnFetch != 0 && end.faultAt == guardAt {
			return oracle.Result{Status: oracle.Refused, Class: oracle.Truncated}
		}
		if end.errorCode&faultOnWrite != 0 {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Other, Effect: oracle.ChangesMemory}
		}
	case invalidOpcode:
		if st.form.kind != ud2 || !fits {
			return oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}
		}
		// UD2 and an illegal LOCK raise the same exception.
		if bytes.IndexByte(st.code, 0xf0) < 0 {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
		}
	case protection:
		// HLT is privileged. Anything else gets here by being too long.
		if st.form.kind == halt && fits {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
		}
		return oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}
	}
	return oracle.Result{}
}

func (st *step) completed(s *segment, first *job, followUps []job) oracle.Result {
	second := &followUps[0]
	if second.end.vector != debug || second.end.ip != first.end.ip {
		return oracle.Result{}
	}
	r := oracle.Result{Status: oracle.Accepted}
	r.Effect = draws[0].changes(&first.end, s.mode) | draws[1].changes(&second.end, s.mode)
	switch {
	// A jump to its own end looks like a NOP, until its displacement is another.
	case st.form.kind == jump && followUps[1].end.vector == debug && !st.fellThrough(&followUps[1]):
		r.Effect |= oracle.Jumps
		r.Next = first.advance()
		if backward := &followUps[1]; backward.end.ip < 1<<16 {
			// The IP wrapped at 16 bits. Count to the nearest such target, from the end of a rel16 jump.
			end := int32(st.form.head) + 2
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
