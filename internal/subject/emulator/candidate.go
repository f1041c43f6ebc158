package emulator

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

const (
	int3         = 0xcc
	farthestJump = 1 << 13
)

// A candidate is an instruction as the program holds it. Traps follow it, and
// the one that stops it shows its length.
type candidate struct {
	mode     oracle.Mode
	form     trial.Shape
	opcode   byte // the last byte of it
	code     []byte
	skeleton []byte // runs first if code has bytes that the allow-list does not vet
	distance int    // of a jump
}

// newCandidate returns nil for what no program can hold: anything off the
// allow-list, a cut-off instruction, and a jump that would leave its traps.
func newCandidate(in oracle.Input, mode oracle.Mode) *candidate {
	form, inst := trial.Admit(&in, mode), model.Decode(in.Code(), mode)
	if !form.Allowed() || inst.Flaw == model.CutOff || int(form.Head) > len(in.Bytes) {
		return nil
	}
	if in.Len < form.Head {
		form.Complete(&in) // it is too long already
	}
	c := &candidate{mode: mode, form: form, opcode: inst.Opcode}
	first, second := inst.Answers() // where CPUs differ, it may run on only one of them
	head, length := int(form.Head), int(max(first.Length, second.Length))
	disarmed := append(bytes.Clone(in.Bytes[:]), make([]byte, 16)...)
	form.Disarm(disarmed)
	sib := int(inst.DispAt - inst.SIBAt)
	disarmed[head+sib] = int3 // only a SIB byte needs to be anything else
	switch {
	case length == 0 && form.Jumps():
		c.code = append(bytes.Clone(in.Bytes[:head]), 0, 0, 0, 0)
		if in.Bytes[head-1] != 0xe9 {
			c.code = c.code[:head+1]
		}
	case length == 0:
		c.code = disarmed[:head+sib]
	case form.Jumps():
		if inst.Effect&(oracle.CutsIP|oracle.Varies) != 0 || inst.Disp < 0 || inst.Disp > farthestJump {
			return nil
		}
		c.code, c.distance = in.Bytes[:length], int(inst.Disp)
	case length > head:
		c.code, c.skeleton = in.Bytes[:length], disarmed[:length]
	default:
		c.code = in.Bytes[:head]
	}
	return c
}

// end is where the instruction pointer stands after the trap that follows the candidate.
func (c *candidate) end() int { return len(c.code) + c.distance + 1 }

// stops is the first place at which a SIGTRAP is not the candidate's own.
func (c *candidate) stops() int {
	if c.isTrap() {
		return c.end()
	}
	return 1
}

// control is the case with no instruction, which shows whether the program works at all.
func control(mode oracle.Mode) *candidate { return &candidate{mode: mode} }

// An outcome is what the program saw of a candidate.
type outcome struct {
	signal  uint32
	advance int32  // of the instruction pointer
	changed uint32 // a bit for each of abi.registers, and flagsChanged

	death string // how the emulator itself ended instead
}

const flagsChanged = 1 << 16

// Signals as x86 Linux numbers them, whatever the host.
const sigill, sigtrap, sigsegv = 4, 5, 11

var signalNames = map[uint32]string{sigill: "SIGILL", sigtrap: "SIGTRAP", 7: "SIGBUS", 8: "SIGFPE", sigsegv: "SIGSEGV"}

// stopped reports whether the signal is the candidate's own, and not that of a trap after it. Only traps lie around the
// candidate, so another signal is its own at whatever address it is reported. But a SIGSEGV also comes
// where a jump has landed on nothing, or where the emulator has run a part of the candidate and then the rest.
func (c *candidate) stopped(o outcome) bool {
	switch {
	case o.signal == sigtrap:
		return o.advance >= 0 && int(o.advance) < c.stops()
	case c.ranAPart(o):
		return false
	case o.signal == sigsegv && c.form.Jumps():
		return o.advance > -farthestJump && o.advance < farthestJump
	}
	return true
}

func (c *candidate) ranAPart(o outcome) bool {
	return o.signal == sigsegv && o.advance > 0 && int(o.advance) < len(c.code)
}

// misplaced reports a fault whose address is not that of the candidate's first byte.
func (o outcome) misplaced() bool { return o.signal != sigtrap && o.advance != 0 }

func (c *candidate) isTrap() bool { return c.form.Stops() && !c.form.Jumps() }

// length is how long the emulator took the candidate to be, or 0 if it went astray.
func (c *candidate) length(o outcome) int {
	length := int(o.advance) - 1 - c.distance
	if o.signal != sigtrap || length < 0 || length > len(c.code)+oracle.MaxLength {
		return 0
	}
	return length
}

// result puts an outcome as a decoder would: Nop changes nothing, and Other something.
func (c *candidate) result(o outcome) oracle.Result {
	if o.death != "" {
		return oracle.Result{Status: oracle.Crashed}
	}
	if c.ranAPart(o) {
		return oracle.Result{Status: oracle.Accepted, Length: uint8(o.advance)}
	}
	if c.stopped(o) {
		r := oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
		switch {
		case o.signal == sigill:
			r = c.form.Raised(trial.InvalidOpcode, c.code)
		case o.signal != sigtrap || !c.isTrap():
			r = c.form.Raised(trial.Protection, c.code)
		}
		if r.Class == oracle.Trap {
			r.Length = c.form.Head
		}
		if o.misplaced() {
			r.Effect |= oracle.FaultsElsewhere
		}
		return r
	}
	r := oracle.Result{Status: oracle.Accepted, Class: oracle.Nop, Length: uint8(c.length(o))}
	if o.changed&^flagsChanged != 0 {
		r.Effect |= oracle.ChangesRegisters
	}
	if o.changed&flagsChanged != 0 {
		r.Effect |= oracle.ChangesFlags
	}
	if c.form.Jumps() || r.Length == 0 {
		r.Effect, r.Next = r.Effect|oracle.Jumps, o.advance-1
	}
	if r.Effect != 0 {
		r.Class = oracle.Other
	} else if int(r.Length) != len(c.code) {
		r.Class = oracle.Unknown // the state is compared only at the expected end
	}
	return r
}

// describe puts an outcome in words.
func (c *candidate) describe(o outcome) string {
	switch {
	case o.death != "":
		return o.death
	case c.stopped(o) && o.misplaced():
		return fmt.Sprintf("raises %s, but reports an address %+d from its first byte", signalNames[o.signal], o.advance)
	case c.stopped(o):
		return "raises " + signalNames[o.signal]
	case c.ranAPart(o):
		return fmt.Sprintf("runs %d bytes, and raises SIGSEGV on the rest", o.advance)
	case o.signal != sigtrap:
		return fmt.Sprintf("jumps to %+d from its first byte, and raises %s there", o.advance, signalNames[o.signal])
	case c.form.Jumps() || c.length(o) == 0:
		return fmt.Sprintf("jumps to %+d from its first byte", o.advance-1)
	case o.changed != 0:
		changed := strings.Fields(strings.ToUpper(strings.Join(c.changedRegisters(o), " ")))
		if o.changed&flagsChanged != 0 {
			changed = append(changed, "the flags")
		}
		return "runs and changes " + strings.Join(changed, " and ")
	case c.length(o) != len(c.code):
		return "runs"
	}
	return "runs and changes nothing"
}

func (c *candidate) changedRegisters(o outcome) (names []string) {
	for i, name := range abis[c.mode].registers {
		if o.changed>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return names
}
