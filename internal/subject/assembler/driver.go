package assembler

import (
	"regexp"
	"strings"
	"time"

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

	// lacks lists the kinds of item that the tool does not have. Its syntax must have a line for each of the others.
	lacks []*layout.Kind
	// cannot, if set, reports an item whose line the tool does not take, or takes to mean something else.
	cannot func(e *entry, it *layout.Item) bool
	// recodes, if set, reports an instruction whose encoding depends on what is near it, under these flags.
	recodes func(inst x86asm.Inst, flags []string) bool
	// onePass says that it leaves a reference to a later label to its linker, which fills in only 32-bit distances within the code.
	onePass bool
	// truncates says that the tool's manual promises only a warning for data that is too large for its field.
	truncates bool

	// jccFlag makes it keep direct jumps from crossing or ending on a multiple of 32.
	jccFlag string
	// rebundles says that the size of bundles may change within a file, so that cases of all sizes can share a process.
	rebundles bool
	// bundlesStopJCC says that under bundles, no switch aligns branches.
	bundlesStopJCC bool

	// command returns the arguments that assemble in to out. Leading words of
	// the form NAME=VALUE set the environment.
	command   func(mode oracle.Mode, flags []string, in, out string) []string
	linkFlags []string // come after the user's, for a file that refers to labels
	// newShortcut, if set, returns what turns a command line into a quicker one that does the same. Output runs the tool.
	newShortcut func(output func(args ...string) string) func(argv []string) []string
	// refusal matches the message of a tool that ignores a flag and still exits 0.
	refusal *regexp.Regexp
	// formats are the object formats that its flags may choose, beside the usual one.
	formats []*format

	// These bound the cases of a file, if the tool's time grows faster than its input: those that refer
	// to no label, those that do, and those that it may refuse.
	maxPlain, maxReferring, maxDoubtful int

	// defaultTimeout, if set, is for a tool that needs only milliseconds for any case.
	defaultTimeout time.Duration

	variants []variant // always checked
	switches []variant // checked with --matrix
	// cpus, if set, returns more for --matrix: those that the tool lists. Output runs it.
	cpus func(output func(args ...string) string) []variant
}

// A variant is a setting of a tool that changes its padding.
type variant struct {
	name     string
	flags    []string
	format   *format                   // if it asks for another than the usual one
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

// A format is a kind of object file that needs a source of its own.
type format struct {
	flag     func(oracle.Mode) string // asks for it
	chosenBy *regexp.Regexp           // matches the user's flags if they do
	syntax   *syntax

	maxSections  int // in a file, or 0 for plenty
	maxAlignment int // that it can record, or 0 for any
}

var (
	allModes        = []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64}
	flatModes       = allModes[1:]
	allContexts     = []layout.Context{layout.Plain, layout.AfterData, layout.MixedMode, layout.Bundled}
	withoutBundles  = allContexts[:3]
	oneModeContexts = allContexts[:2]
)

// Groups of kinds that tools lack.
var (
	// libraryKinds are those that no assembler has a directive for.
	libraryKinds = []*layout.Kind{layout.PatchItem, layout.AlignOffsetItem, layout.IACAStartItem, layout.IACAEndItem, layout.JCCPadding}
	// gnuKinds are those that only GNU as and llvm-mc have.
	gnuKinds = []*layout.Kind{
		layout.NopItem, layout.AlignMaxItem, layout.ULEBItem, layout.SLEBItem, layout.JCCItem,
		layout.BundlesItem, layout.LockItem, layout.UnlockItem, layout.BundlePadding, layout.BundleEndPadding,
	}
)
