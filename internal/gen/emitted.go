package gen

import (
	"bytes"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An Emitted is an instruction that real toolchains put in padding, or pad with prefixes.
type Emitted struct {
	Code []byte
	By   string // the best known of them

	Unpadded []byte // the ordinary instruction without the prefixes that pad it, or nil
}

// emitted lists the commonest first. Each line is for the modes before its colon.
var emitted = []struct{ by, forms string }{
	{"every assembler", "16 32 64: 90 6690"},
	{"GNU as and LLVM", "32 64: 0f1f00 0f1f4000 0f1f440000 660f1f440000 0f1f8000000000 0f1f840000000000 660f1f840000000000"},
	{"GNU as and LLVM", "32 64: 662e0f1f840000000000 66662e0f1f840000000000"},
	{"LLVM", "32 64: 6666662e0f1f840000000000 666666662e0f1f840000000000 66666666662e0f1f840000000000 6666666666662e0f1f840000000000"},
	{"GCC and Clang", "32: f30f1efb"},
	{"GCC and Clang", "64: f30f1efa"},
	{"GNU as", "32: 8d7600 8d742600 2e8d742600 8db600000000 8db42600000000 2e8db42600000000 89f6"},
	{"GNU as", "64: 4889f6 488d7600 488d742600 2e488d742600 488db600000000 488db42600000000 2e488db42600000000"},
	{"GNU as and LLVM", "16: 8d7400 8db40000"},
	{"GNU as", "16: 89f6 2e8db40000 66e97c000000"},
	{"GNU as", "16 32 64: eb13 eb56 eb7f"},
	{"GNU as", "32 64: e97d000000 e9fb000000"},
	{"V8 and HotSpot", "32 64: 66660f1f840000000000 6666660f1f840000000000"},
	{"Xbyak", "32 64: 666666660f1f840000000000 66666666660f1f840000000000 6666666666660f1f840000000000 666666666666660f1f840000000000"},
	{"HotSpot", "32 64: 666690 66666690"},
	{"NASM", "16: 666690 66666690 8d7d00 8dbd0000 0f1f00 0f1f4000"},
	{"NASM", "32: 8dbc2700000000"},
	{"Linux", "32: 3e8d742600 3e8db42600000000"},
	{"Linux", "64: 2e0f1f840000000000"},
	{"JavaScriptCore", "64: 0f1f4008 0f1f440008 660f1f440008 0f1f8000020000 0f1f840000020000 660f1f840000020000 662e0f1f840000020000"},
	{"linkers and JITs", "16 32 64: cc f4 0f0b"},
	{"IACA marks", "32 64: bb6f000000 bbde000000 646790"},
}

// EmittedIn lists what real toolchains emit as padding in a mode, the commonest first. The caller must not change it.
func EmittedIn(mode oracle.Mode) []Emitted { return emittedIn(mode) }

var emittedIn = onceForEachMode(func(mode oracle.Mode) []Emitted {
	all := fillsIn(mode)
	for _, sample := range link.Samples(mode) {
		all = append(all, Emitted{sample.Code, sample.EmittedBy, withoutPadding(sample.Code, mode)})
	}
	return slices.Concat(all, alignedBranchPrefixes(mode), prefixedTransfers(mode))
})

// prefixedTransfers lists the returns, jumps and calls to which compilers give a prefix that does not change what they do.
func prefixedTransfers(mode oracle.Mode) (all []Emitted) {
	if mode == oracle.Mode16 {
		return nil
	}
	add := func(prefix byte, by string, instruction ...byte) {
		bare := Complete(instruction, mode)
		all = append(all, Emitted{append([]byte{prefix}, bare...), by, bare})
	}
	add(0xf3, "GCC, when it tunes for AMD's K8", 0xc3)
	add(0x2e, "GCC and Clang, with -mindirect-branch-cs-prefix", 0xe8)
	for condition := range byte(16) {
		for _, hint := range []byte{0x2e, 0x3e} {
			add(hint, "GNU as and GCC, as a branch hint", 0x70|condition)
			add(hint, "GNU as and GCC, as a branch hint", 0x0f, 0x80|condition)
		}
	}
	return all
}

// fillsIn lists the instructions that are nothing but padding.
func fillsIn(mode oracle.Mode) (all []Emitted) {
	for _, line := range emitted {
		modes, forms, _ := strings.Cut(line.forms, ":")
		for form := range strings.FieldsSeq(forms) {
			if code, _ := hex.DecodeString(form); strings.Contains(modes, strconv.Itoa(int(mode))) {
				all = append(all, Emitted{Code: code, By: line.by})
			}
		}
	}
	return all
}

var emitters = onceForEachMode(func(mode oracle.Mode) map[string]string {
	by := map[string]string{}
	for _, form := range slices.Backward(EmittedIn(mode)) {
		by[string(form.Code)] = form.By
	}
	return by
})

// EmittedBy names the best known toolchains that emit just this code, or is "".
func EmittedBy(mode oracle.Mode, code string) string { return emitters(mode)[code] }

// alignedBranchPrefixes gives each ordinary instruction the segment prefixes with which assemblers
// push a later branch off a boundary: up to five, as both do by default, and as many as fit.
func alignedBranchPrefixes(mode oracle.Mode) (all []Emitted) {
	const usualMost = 5
	if mode == oracle.Mode16 {
		return nil
	}
	for _, instruction := range Instructions(mode) {
		if instruction.role == transfers {
			continue
		}
		prefix, room := ownSegment([]byte(instruction.Code), mode), oracle.MaxLength-len(instruction.Code)
		for count := 1; count <= room; count++ {
			code := append(bytes.Repeat([]byte{prefix}, count), instruction.Code...)
			if count <= usualMost {
				all = append(all, Emitted{code, "GNU as and LLVM, to align a branch", []byte(instruction.Code)})
			} else if count == room {
				all = append(all, Emitted{code, "LLVM, with -x86-pad-max-prefix-size", []byte(instruction.Code)})
			}
		}
	}
	return all
}

// ownSegment is the segment prefix that changes nothing about an instruction.
func ownSegment(code []byte, mode oracle.Mode) byte {
	const cs, ss, ds = 0x2e, 0x36, 0x3e
	inst := model.Decode(code, mode)
	if i := slices.IndexFunc(code[:inst.OpcodeAt], rules.IsSegment); i >= 0 {
		return code[i]
	}
	switch {
	case mode == oracle.Mode64:
		return cs
	case inst.AddressesStack():
		return ss
	}
	return ds
}

// Unpadded is an instruction of [EmittedIn] without the prefixes that pad it, or "" for any other.
// Displacements and immediates are not compared, since a linker fills those in.
func Unpadded(code []byte, inst *model.Inst) string {
	return unpaddedByHead(inst.Mode)[string(code[:inst.DispAt])]
}

// UnpaddedIn lists all that [Unpadded] gives in a mode.
func UnpaddedIn(mode oracle.Mode) (inputs []oracle.Input) {
	for _, code := range slices.Compact(slices.Sorted(maps.Values(unpaddedByHead(mode)))) {
		inputs = append(inputs, oracle.NewInput([]byte(code)))
	}
	return inputs
}

var unpaddedByHead = onceForEachMode(func(mode oracle.Mode) map[string]string {
	byHead := map[string]string{}
	for _, form := range EmittedIn(mode) {
		inst := model.Decode(form.Code, mode)
		if form.Unpadded != nil && byHead[string(form.Code[:inst.DispAt])] == "" {
			byHead[string(form.Code[:inst.DispAt])] = string(form.Unpadded)
		}
	}
	return byHead
})

// withoutPadding takes the prefixes that do nothing off an instruction of a linker's sequence, or is nil if it has none.
// Those are all the prefixes of a call or jump, and each 66 that a REX.W overrules.
func withoutPadding(code []byte, mode oracle.Mode) []byte {
	inst, bare := model.Decode(code, mode), code
	if inst.Flow() != model.Straight {
		bare = code[inst.OpcodeAt:]
	} else if inst.OperandBits() == 64 {
		bare = bytes.TrimLeft(code, "\x66")
	}
	if len(bare) == len(code) {
		return nil
	}
	return bare
}
