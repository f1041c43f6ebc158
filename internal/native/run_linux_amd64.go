package native

import (
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

// A run is the fast path: many candidates back to back, each in a slot
//
//	candidate, CMC, NOPs, epilogue
//
// The epilogue logs whether registers or flags differ from the draw and puts
// them back, so no two effects can cancel. A slot holds as many of the input's
// bytes as were predicted, and the run tests that prediction from both sides:
//
//   - If it is too short, the instruction swallows the CMC, and the flags show it.
//   - If it is too long, free bytes would run. So first there runs a skeleton of
//     each candidate, whose free bytes all trap. No slot runs until all skeletons have.
type run struct {
	slots []slot

	// Offsets in the shared code. Skeletons lie before slots.
	firstSkeleton, nextSkeleton int
	firstSlot, nextSlot         int
}

type slot struct {
	input          int // index in the batch
	at, skeletonAt int32
	length         uint8
	withdrawn      bool // it raised an exception, and is now NOPs
}

const (
	slotsEnd = codeSize - pageSize // the last page is for single steps
	slotRoom = 96                  // more than adding a candidate and ending the run can write

	nops       = 0x9090909090909090
	cmcAndNops = 0x90909090909090f5

	logRegisters = 1
)

func (r *run) reset(s *segment) {
	r.firstSkeleton = max(0, s.offset(0))
	r.firstSlot = r.firstSkeleton + (slotsEnd-r.firstSkeleton)/5
	r.slots, r.nextSkeleton, r.nextSlot = r.slots[:0], r.firstSkeleton, r.firstSlot
}

func (r *run) full() bool {
	return r.nextSkeleton > r.firstSlot-slotRoom || r.nextSlot > slotsEnd-slotRoom
}

// add appends a candidate whose predicted length covers its head and is at most 15.
func (r *run) add(code *[codeSize]byte, s *segment, index int, in *oracle.Input, form trial.Shape, length int) {
	r.slots = append(r.slots, slot{input: index, at: int32(r.nextSlot), skeletonAt: int32(r.nextSkeleton), length: uint8(length)})
	head, slack := int(form.Head), max(0, form.Longest()-length)

	if length > head {
		skeleton := code[r.nextSkeleton:][:slotRoom]
		*(*[16]byte)(skeleton) = [16]byte(in.Bytes[:])
		form.Disarm(skeleton)
		binary.LittleEndian.PutUint64(skeleton[length:], nops)
		r.nextSkeleton += length + slack
	}

	slot := code[r.nextSlot:][:slotRoom]
	*(*[16]byte)(slot) = [16]byte(in.Bytes[:])
	binary.LittleEndian.PutUint64(slot[length:], cmcAndNops)
	at := length + max(1, slack)
	// In halves, which the compiler moves without a call.
	*(*[16]byte)(slot[at:]), *(*[16]byte)(slot[at+16:]) = [16]byte(s.epilogue[:]), [16]byte(s.epilogue[16:])
	moved := uint32(s.epilogueAt - (codeAt + r.nextSlot + at))
	binary.LittleEndian.PutUint32(slot[at+s.callField:], binary.LittleEndian.Uint32(s.epilogue[s.callField:])+moved)
	r.nextSlot += at + s.epilogueSize
}

// execute runs the skeletons, and then the slots in each draw. It fills the child's log.
func (r *run) execute(c *child, s *segment) error {
	clear(c.log[:len(r.slots)])
	jobs := c.jobs[:1+len(trial.Draws)]
	prepare := func(j *job, from *trial.State, start, end int) {
		binary.LittleEndian.PutUint64(c.code[end:], trial.Traps)
		*j = job{regs: from.Regs, flags: from.Flags, cs: s.selector, ip: s.ip(start), log: logAt, mustEnd: uint32(s.ip(end + 1))}
	}
	prepare(&jobs[0], &trial.Draws[0], r.firstSkeleton, r.nextSkeleton)
	for i := range trial.Draws {
		prepare(&jobs[1+i], &trial.Draws[i], r.firstSlot, r.nextSlot)
	}
	for next := 0; ; {
		var err error
		if next, err = c.run(next, len(jobs)); err != nil || next == len(jobs) {
			return err
		}
		if err := r.withdraw(c, s, &jobs[next], next == 0); err != nil {
			return err
		}
	}
}

// withdraw takes out the candidate at which a job stopped, and has the job go on from there.
func (r *run) withdraw(c *child, s *segment, j *job, inSkeletons bool) error {
	start := func(i int) int {
		if inSkeletons {
			return int(r.slots[i].skeletonAt)
		}
		return int(r.slots[i].at)
	}
	at := s.offset(j.end.ip)
	if j.end.vector == trial.Breakpoint {
		at--
	}
	i := sort.Search(len(r.slots), func(i int) bool { return start(i) > at }) - 1
	if i < 0 || r.slots[i].withdrawn {
		return fmt.Errorf("the child raised exception %d at %#x, outside any candidate", j.end.vector, j.end.ip)
	}
	slot := &r.slots[i]
	slot.withdrawn = true
	for k := range int(slot.length) {
		c.code[int(slot.at)+k], c.code[start(i)+k] = 0x90, 0x90
	}
	j.ip, j.log = s.ip(start(i)), logAt+uint32(i)
	return nil
}

// collect gives the answers that the run proved, and appends the other inputs to unsettled.
func (r *run) collect(c *child, inputs []oracle.Input, out []oracle.Result, unsettled []int) []int {
	for i, log := range c.log[:len(r.slots)] {
		switch slot := &r.slots[i]; {
		case slot.withdrawn || log > logRegisters:
			unsettled = append(unsettled, slot.input)
		case slot.length > inputs[slot.input].Len:
			out[slot.input] = oracle.Result{Status: oracle.Refused, Class: oracle.Truncated}
		case log == logRegisters:
			out[slot.input] = oracle.Result{Status: oracle.Accepted, Length: slot.length, Class: oracle.Other, Effect: oracle.ChangesRegisters}
		default:
			out[slot.input] = oracle.Result{Status: oracle.Accepted, Length: slot.length}
		}
	}
	return unsettled
}
