package assembler

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A syntax is a source language. Each string is whole lines, unless its comment says otherwise.
type syntax struct {
	source, output string // file names

	begin    func(oracle.Mode) string // starts the code, in a mode
	switchTo func(oracle.Mode) string // for the mixed-mode context
	bundles  func(size int) string    // sets the size of bundles, if it has them
	// open starts a case where no other can move it.
	open func(placement) string

	// lines gives the source of each kind of item in a mode. Writer.expand explains the words in angle brackets.
	lines func(oracle.Mode) lines
	// spell returns ways in which an instruction may be written, the likeliest first, each without its line end.
	spell func(x86asm.Inst) []string

	local    string // starts the name of a label
	absolute bool   // a case really is at its address, so a label has its true value
	seal     string // keeps the tool from putting prefixes on the instruction before it
	unthread string // between a label and a jump, keeps the tool from sending a branch straight on to where that goes

	cld, hlt, incEAX string
	data             [9]string                  // starts a line with a number of so many bytes
	fill             func(n int, b byte) string // n times one byte

	// show returns the shell command that prints the bytes in the output file.
	show func(mode oracle.Mode, output string) string
	// showSections starts the shell command that prints the alignment of its sections.
	showSections string
	// listFlag, in place of show, makes the tool itself print them.
	listFlag string
}

type lines map[*layout.Kind]string

// withConditions adds the conditional jumps of a syntax that names them as the items do.
func (l lines) withConditions() lines {
	for _, kind := range layout.Conditions {
		l[kind] = kind.Name + " <label>\n"
	}
	return l
}

// A placement says where a case is to stand.
type placement struct {
	of     *entry
	number int   // of the case in its file
	origin int64 // the address of its section: a multiple of its period, and negative if it lies lower than what comes before it
}

// The bytes of the instructions around a case.
const (
	cldByte = "\xfc"
	hltByte = "\xf4"
)

// everyByte, times a byte, is eight of it.
const everyByte = 0x0101010101010101

// incEAXBytes differ in each mode, so they show which mode a tool really assembled for.
var incEAXBytes = map[oracle.Mode]string{oracle.Mode16: "\x66\x40", oracle.Mode32: "\x40", oracle.Mode64: "\xff\xc0"}

// byMode picks the value for 64-bit mode or for the others.
func byMode(mode oracle.Mode, legacy, long string) string {
	if mode == oracle.Mode64 {
		return long
	}
	return legacy
}

// counterJumps names the jump that tests the counter of each mode.
var counterJumps = map[oracle.Mode]string{oracle.Mode16: "jcxz", oracle.Mode32: "jecxz", oracle.Mode64: "jrcxz"}
