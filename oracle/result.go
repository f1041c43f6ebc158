package oracle

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Mode is the width of the code segment in bits.
type Mode uint8

// The modes.
const (
	Mode16 Mode = 16
	Mode32 Mode = 32
	Mode64 Mode = 64
)

// ParseMode reads "16", "32" or "64".
func ParseMode(text string) (Mode, error) {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	if n != 16 && n != 32 && n != 64 {
		return 0, fmt.Errorf("mode %q is not 16, 32 or 64", text)
	}
	return Mode(n), nil
}

// Class is what an instruction means as padding.
type Class uint8

// The classes.
const (
	Unknown   Class = iota // the oracle does not say
	Nop                    // 90 that is no PAUSE or exchange, or 0F 1F
	Filler                 // LEA, MOV or XCHG of a register with itself, with no effect in this mode
	Hint                   // PAUSE, 0F 0D and 0F 18..1E: assigned, or free to be
	Trap                   // HLT, INT3, UD2
	Other                  // any other instruction
	Invalid                // faults on decoding
	Truncated              // the bytes end first
)

var classNames = []string{"unknown", "nop", "filler", "hint", "trap", "other", "invalid", "truncated"}

func (c Class) String() string { return classNames[c] }

// MarshalText gives the name of the class.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the name of a class.
func (c *Class) UnmarshalText(text []byte) error {
	i := slices.Index(classNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("class %q is none of %s", text, strings.Join(classNames[1:], ", "))
	}
	*c = Class(i)
	return nil
}

// Pads reports whether running padding may contain the class.
func (c Class) Pads() bool { return c == Nop || c == Filler }

// Status is whether an oracle takes an input for an instruction.
type Status uint8

// The statuses.
const (
	Abstained Status = iota // no answer, which is never held against anyone
	Accepted                // an instruction
	Refused                 // no instruction: invalid or cut off
	Sized                   // Length holds if it is an instruction at all; the model's answer outside the padding family
	Crashed                 // the decoder died or hung on this input
)

func (s Status) String() string {
	return [...]string{"abstained", "accepted", "refused", "sized", "crashed"}[s]
}

// Effect is a set of things that an instruction does. The CPU and the model report it; decoders do not.
type Effect uint8

// The effects.
const (
	ChangesRegisters Effect = 1 << iota
	ChangesFlags
	ChangesMemory
	Jumps  // a direct jump: see Result.Next
	CutsIP // the jump keeps only 16 bits of the address, so where it lands depends on where it is
	Varies // CPUs differ on validity, length or effect, so two answers are right: see Result.Answers

	FaultsElsewhere // an emulator raises a fault, but not with the address of the first byte

	ChangesState = ChangesRegisters | ChangesFlags | ChangesMemory
)

// A Result is one oracle's answer for one input. The zero value abstains.
type Result struct {
	Status Status

	// Length is 0 unless the status is Accepted or Sized. The CPU leaves it 0
	// where it cannot see it, as for a jump or UD2.
	Length uint8

	// Class is complete only from the model. A decoder gives Nop where it
	// names a NOP, Hint for PAUSE, Other for opcode 90 as an exchange of two
	// different registers or where it says that there is an effect, and else Unknown. The CPU gives Trap, Invalid,
	// Truncated, Other where it saw a change or a jump, and else Unknown.
	Class Class

	Effect Effect

	// Next is where a jump lands, counted from its first byte. With Varies it
	// holds the second answer, so that a Result still fits one machine word.
	Next int32
}

// Or joins two right answers into one Result, which reads as the first and has
// the effect Varies. Neither keeps its Next.
func (r Result) Or(second Result) Result {
	r.Effect |= Varies
	r.Next = int32(second.Status) | int32(second.Length)<<8 | int32(second.Class)<<16 | int32(second.Effect)<<24
	return r
}

// Answers undoes [Result.Or]. Without the effect Varies, both are r.
func (r Result) Answers() (first, second Result) {
	if r.Effect&Varies == 0 {
		return r, r
	}
	return Result{r.Status, r.Length, r.Class, r.Effect &^ Varies, 0},
		Result{Status(r.Next), uint8(r.Next >> 8), Class(r.Next >> 16), Effect(r.Next >> 24), 0}
}

// String gives the answer in a few words, as in "3 bytes, nop".
func (r Result) String() string {
	text := r.Status.String()
	switch {
	case r.Status == Accepted && r.Length == 1, r.Status == Sized && r.Length == 1:
		text = "1 byte"
	case r.Length > 1:
		text = strconv.Itoa(int(r.Length)) + " bytes"
	}
	if r.Class != Unknown {
		text += ", " + r.Class.String()
	}
	return text
}
