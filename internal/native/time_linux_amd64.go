package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Places in child.asm.
const (
	stopwatchAt = imageAt + 0x200
	timedAt     = imageAt + 0x300
	passesAt    = dataAt + 0x240
	rsi, rbx    = 9, 11 // in trial.Registers
)

func (j *judge) Vet(mode oracle.Mode, code []byte) (Padding, error) {
	p := Padding{mode: mode, code: string(code)}
	if mode == oracle.Mode16 || j.segment(mode) == nil {
		return Padding{}, fmt.Errorf("%d-bit code cannot be timed here", mode)
	}
	for at := 0; at < len(code); p.Instructions++ {
		r, err := oracle.JudgeOne(j, mode, code[at:])
		switch {
		case err != nil:
			return Padding{}, err
		case r.Status == oracle.Accepted && r.Class == oracle.Unknown && r.Length > 0:
			if cut := cutDependence(code[at:], mode); !strings.Contains(p.cuts, cut) {
				p.cuts += cut
			}
			at += int(r.Length)
		case r.Effect == oracle.Jumps && r.Next > 0 && int(r.Next) <= len(code)-at:
			at += int(r.Next)
		case r.Status == oracle.Abstained:
			return Padding{}, fmt.Errorf("the instruction at byte %d is not of the padding family", at)
		default:
			return Padding{}, fmt.Errorf("the instruction at byte %d %s", at, j.Describe(mode, code[at:]))
		}
	}
	return p, nil
}

// cutDependence is an XOR that clears the register of a filler. Without it each
// copy in a loop would wait for the one before, as paddings in real code do not.
func cutDependence(code []byte, mode oracle.Mode) string {
	inst := model.Decode(code, mode)
	if !inst.SelfAssigns() {
		return ""
	}
	register := inst.ModRM >> 3 & 7
	if byteSized := inst.Opcode&1 == 0; byteSized && inst.REX == 0 {
		register &= 3
	}
	xor := []byte{0x31, 0xc0 | register<<3 | register}
	if extended := inst.REX&4 != 0; extended {
		return "\x45" + string(xor)
	}
	return string(xor)
}

func (j *judge) Move() error {
	c, err := startChild() // while the old one still holds its pages
	if err == nil {
		j.dropChild()
		j.child = c
	}
	return err
}

func (j *judge) Time(p Padding, copies, passes int, samples []Sample) error {
	size := copies * p.Size()
	switch {
	case j.child == nil:
		return errors.New("the child is gone")
	case j.segment(p.mode) == nil, size < 0, size > LoopRoom, passes < 1, len(samples) < 1, len(samples) > MostSamples:
		return errors.New("the loop is out of bounds")
	}
	c := j.child
	loop := c.code[:size]
	for filled := copy(loop, p.code+p.cuts); filled < size; {
		filled += copy(loop[filled:], loop[:filled])
	}
	branch := func(opcode string, to int) {
		loop = append(loop, opcode...)
		loop = binary.LittleEndian.AppendUint32(loop, uint32(to-(codeAt+len(loop)+4)))
	}
	loop = binary.LittleEndian.AppendUint32(append(loop, 0xff, 0x0c, 0x25), passesAt) // DEC
	branch("\x0f\x85", codeAt)                                                        // JNZ
	branch("\xe9", timedAt)

	timing := &c.jobs[0]
	*timing = job{
		ip: stopwatchAt, cs: j.segment(p.mode).selector, flags: trial.FixedFlags, log: logAt,
		regs: trial.Registers{rsi: uint64(len(samples)), rbx: uint64(passes)},
	}
	if _, err := c.run(0, 1); err != nil {
		j.dropChild()
		return err
	}
	if timing.end.vector != trial.Breakpoint || timing.end.ip <= timedAt {
		return fmt.Errorf("the loop raised exception %d at %#x", timing.end.vector, timing.end.ip)
	}
	for i := range samples {
		stamp := func(k int) uint32 { return binary.LittleEndian.Uint32(c.log[4*(3*i+k):]) }
		samples[i] = Sample{Chain: stamp(1) - stamp(0), Loop: stamp(2) - stamp(1)}
	}
	return nil
}
