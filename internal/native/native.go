// Package native runs padding on this machine's processor, in a confined child
// process: to judge it, as the oracle of package cpu, and to time it.
package native

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
)

//go:generate nasm -f bin -o child.bin child.asm

// Open starts a child process, or says why this machine cannot have one.
func Open() (Timer, error) {
	timer, err := open()
	if err != nil {
		return nil, fmt.Errorf("cannot run code on this CPU: %w", err)
	}
	return timer, nil
}

// A Timer is the CPU oracle with a stopwatch.
type Timer interface {
	oracle.Oracle

	// Vet follows padding from its first byte to its end. It refuses any
	// instruction that is off the allow-list, faults or changes anything.
	Vet(mode oracle.Mode, code []byte) (Padding, error)

	// Time fills samples, at most [MostSamples], with timings of a loop that makes
	// some passes over copies of the padding, which take at most [LoopRoom] bytes.
	Time(p Padding, copies, passes int, samples []Sample) error

	// Move gives later loops other physical pages, whose luck changes a long loop's time by a tenth.
	Move() error
}

// Limits of [Timer.Time].
const (
	MostSamples = 64
	LoopRoom    = 240 << 10
)

// Padding is code that is safe to run in a loop. Only [Timer.Vet] makes it.
type Padding struct {
	Instructions int // that run

	mode oracle.Mode
	code string
	cuts string // follow each copy
}

// Size is the bytes that one copy takes in a loop.
func (p Padding) Size() int { return len(p.code) + len(p.cuts) }

// A Sample is one timing in ticks of the time-stamp counter, whose rate is not the core's.
type Sample struct {
	Chain uint32 // of [ChainCycles] core cycles, just before the loop
	Loop  uint32
}

// ChainCycles is the length of the chain of additions in child.asm.
const ChainCycles = 4096
