package assembler

import (
	"regexp"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// drivers lists every assembler.
var drivers = []*driver{&gas, &llvmMC, &nasm, &yasm, &fasm, &tcc, &goAsm}

// A driver describes one assembler's syntax and command line.
type driver struct {
	name    string
	tool    string   // the program
	install string   // how to get it
	version []string // the arguments that make it print its version

	modes    []oracle.Mode
	contexts []layout.Context
	syntax   *syntax

	// lacks, if set, reports an item for which the syntax has a line that this tool does not take.
	lacks func(layout.Item) bool
	// jccFlag makes it keep direct jumps from crossing or ending on a multiple of 32.
	jccFlag string
	// rebundles says that the size of bundles may change within a file, so that layouts of all sizes can share a process.
	rebundles bool
	// bundlesStopJCC says that under bundles, no switch aligns branches.
	bundlesStopJCC bool
	// recodes, if set, reports an instruction whose encoding depends on what is near it, under these flags.
	recodes func(inst x86asm.Inst, flags []string) bool
	// group, if set, returns the source of a bundle operation, or nothing if the tool does not offer that one.
	group func(layout.Request) code

	// command returns the arguments that assemble in to out. Leading words of
	// the form NAME=VALUE set the environment.
	command     func(mode oracle.Mode, flags []string, in, out string) []string
	layoutFlags []string // come after the user's, for a file of layouts
	// refusal matches the message of a tool that ignores a flag and still exits 0.
	refusal *regexp.Regexp

	// These bound a file, if the tool's time grows faster than its input.
	maxCases, maxLayouts int

	variants []variant // always checked
	switches []variant // checked with --matrix
	// cpus, if set, returns more for --matrix: those that the tool lists. Output runs it.
	cpus func(output func(args ...string) string) []variant
}

// A variant is a setting of a tool that changes its padding.
type variant struct {
	name     string
	flags    []string
	preamble string                    // source lines
	takes    func(layout.Request) bool // narrows the requests, if set
}

// flagVariants returns a variant for each value of a flag, named as the flag is written. Spaces divide several flags.
func flagVariants(prefix string, values ...string) (variants []variant) {
	for _, value := range values {
		variants = append(variants, variant{name: prefix + value, flags: strings.Fields(prefix + value)})
	}
	return variants
}

// A syntax is a source language. Each string is whole lines.
type syntax struct {
	source, output string // file names

	begin    func(oracle.Mode) string // starts the code, in a mode
	switchTo func(oracle.Mode) string // for the mixed-mode context
	bundles  func(size int) string    // for the bundled context and the bundle operations

	// items has the line for each kind of item that is one, in which # stands for N, @ for the boundary and ^ for its logarithm.
	items map[*layout.Kind]string
	addr  map[oracle.Mode]string // the same for addr
	// spell returns ways in which an instruction may be written, the likeliest first, each without its line end.
	spell func(x86asm.Inst) []string

	// section, if set, starts the nth layout of a file where no other can move it. The origin is a multiple of all its boundaries.
	section  func(n int, origin uint64) string
	absolute bool   // the section really is at the origin
	seal     string // keeps the tool from putting prefixes on the instruction before it
	unthread string // between a label and a jump, keeps the tool from sending a branch straight on to where that goes

	cld, hlt, incEAX string
	byteData         string                     // starts a line with one byte
	quadData         string                     // and with eight
	fill             func(n int, b byte) string // n times one byte
	alignAnyhow      func(boundary int) string  // with any bytes

	// show returns the shell command that prints the bytes in the output file.
	show func(mode oracle.Mode, output string) string
	// listFlag, in place of show, makes the tool itself print them.
	listFlag string
}

// code is source lines that ask for padding, and the bytes that they put after it.
type code struct {
	source string
	after  string
}

// The bytes of the instructions around padding.
const (
	cldByte = "\xfc"
	hltByte = "\xf4"
)

// everyByte, times a byte, is eight of it.
const everyByte = 0x0101010101010101

// incEAXBytes differ in each mode, so they show which mode a tool really assembled for.
var incEAXBytes = map[oracle.Mode]string{oracle.Mode16: "\x66\x40", oracle.Mode32: "\x40", oracle.Mode64: "\xff\xc0"}

var (
	allModes        = []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64}
	flatModes       = allModes[1:]
	allContexts     = []layout.Context{layout.Plain, layout.AfterData, layout.MixedMode, layout.Bundled}
	withoutBundles  = allContexts[:3]
	oneModeContexts = allContexts[:2]
)

// byMode picks the value for 64-bit mode or for the others.
func byMode(mode oracle.Mode, legacy, long string) string {
	if mode == oracle.Mode64 {
		return long
	}
	return legacy
}

// dumpFlat shows a file that holds nothing but code.
func dumpFlat(_ oracle.Mode, output string) string { return "od -Ax -v -tx1 " + output }
