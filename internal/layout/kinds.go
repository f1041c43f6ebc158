package layout

import (
	"fmt"
	"math"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Kinds lists every kind of item that an assembler may be asked. Stored inputs of the native
// fuzz targets name a kind by its place here, so a new one goes at the end.
var Kinds = []*Kind{
	OpItem, DataItem, LabelItem, JmpItem, JneItem, CallItem, AddrItem,
	NopItem, PatchItem, AlignItem, AlignMaxItem, AlignOffsetItem, LockItem, UnlockItem, TrapItem, AlignFillItem,
	IACAStartItem, IACAEndItem, BundlesItem, JCCItem,
	Conditions[0], Conditions[1], Conditions[2], Conditions[3], Conditions[4], Conditions[6], Conditions[7], Conditions[8],
	Conditions[9], Conditions[10], Conditions[11], Conditions[12], Conditions[13], Conditions[14], Conditions[15],
	LoopItem, JcxzItem, JmpShortItem, JmpNearItem, JneShortItem, JneNearItem,
	ExternItem, StoreItem, PointerItem, DeltaItem, ULEBItem, SLEBItem, SectionItem,
}

// The limits of a layout. MaxItems is also one more than the highest label.
const (
	MaxItems    = 1 << 16
	MaxSections = 16
)

// The fields that several kinds have.
var (
	label    = Field{Holds: LabelField, Most: MaxItems - 1}
	minus    = Field{Holds: MinusField, Most: MaxItems - 1}
	length   = Field{Holds: NumberField, Most: MaxLength}
	section  = Field{Holds: NumberField, Most: MaxSections - 1}
	boundary = Field{Holds: BoundaryField, Least: 1, Most: MaxLength}
)

// Bytes that the assembler passes on.
var (
	OpItem   = &Kind{Name: "op", Fields: []Field{{Holds: InstructionField}}, Role: Instruction, Forms: opForms, Flaw: flawOfOp, Weight: 80}
	DataItem = &Kind{Name: "data", Fields: []Field{{Holds: BytesField}}, Role: Data, Forms: dataForms, Weight: 16}

	IACAStartItem = &Kind{Name: "iaca-start", Role: Marker, Forms: markForms(true), Size: sized(8, 10, 10), Flaw: flawOfMark, Weight: 4}
	IACAEndItem   = &Kind{Name: "iaca-end", Role: Marker, Forms: markForms(false), Size: sized(8, 10, 10), Flaw: flawOfMark, Weight: 4}
)

// SectionItem puts what follows at the end of section N. Its bytes are the gap before the section.
var SectionItem = &Kind{Name: "section", Fields: []Field{section}, Role: Data, Forms: gapForms, FillsWith: trapsOrZeros, Weight: 4}

// SectionAgainItem takes the place of a SectionItem that goes back to an earlier section, where no gap can stand.
var SectionAgainItem = &Kind{Name: "section", Fields: []Field{section}, Role: Data}

// Items without bytes.
var (
	LabelItem = &Kind{Name: "label", Fields: []Field{label}, Role: Data, Binds: true, Weight: 32}
	// ExternItem binds label N to the address Value, outside the layout.
	ExternItem = &Kind{Name: "extern", Fields: []Field{label, {Holds: AddressField, Most: math.MaxUint64}}, Role: Data, Binds: true,
		Weight: 8, Simpler: LabelItem}

	// The assembler may add nothing between LockItem and UnlockItem.
	LockItem   = &Kind{Name: "lock", Role: Data}
	UnlockItem = &Kind{Name: "unlock", Role: Data}

	// BundlesItem asks that no instruction or locked group of the layout cross a multiple of Boundary.
	BundlesItem = &Kind{Name: "bundles", Fields: []Field{{Holds: BoundaryField, Least: 16, Most: MaxLength}}, Role: Data}
	// JCCItem asks that no jump of the layout cross or end on a multiple of JCCWindow.
	JCCItem = &Kind{Name: "jcc", Role: Data}
)

// Branches to label N.
var (
	JmpItem  = branch("jmp", jmpForms, sized(2, 6, longestJump), nearReach, 32, nil)
	JneItem  = branch("jne", conditionForms(notEqual), sized(2, 6, longestBranch), nearReach, 16, JmpItem)
	CallItem = branch("call", callForms, sized(3, 6, longestBranch), nearReach, 16, JmpItem)
	LoopItem = branch("loop", counterForms("\xe2"), sized(2, 9, longestBranch), shortReach, 4, JneItem)
	JcxzItem = branch("jcxz", counterForms("\xe3"), sized(2, 9, longestBranch), shortReach, 4, LoopItem)

	JmpShortItem = branch("jmp-short", pinnedForms(opcodes{short: "\xeb"}), sized(2, 2, 2), shortReach, 4, JmpItem)
	JneShortItem = branch("jne-short", pinnedForms(opcodes{short: "\x75"}), sized(2, 2, 2), shortReach, 4, JmpShortItem)
	JmpNearItem  = branch("jmp-near", pinnedForms(opcodes{near: "\xe9"}), withWord(1), nearReach, 4, JmpItem)
	JneNearItem  = branch("jne-near", pinnedForms(opcodes{near: "\x0f\x85"}), withWord(2), nearReach, 4, JmpNearItem)

	// Conditions has the conditional jumps, each at the number that the CPU gives its condition.
	Conditions = conditions()
)

// The longest right forms: a jump through an aligned pointer, and that with two short jumps before it.
const (
	longestJump   = 6 + 7 + 8
	longestBranch = 4 + longestJump
)

const notEqual = 5

func branch(name string, forms Forms, size Size, reach func(*Item, oracle.Mode) int, weight int, simpler *Kind) *Kind {
	return &Kind{Name: name, Fields: []Field{label}, Role: Instruction, Refers: GoesTo,
		Forms: forms, Size: size, Reach: reach, Weight: weight, Simpler: simpler}
}

func conditions() (kinds [16]*Kind) {
	for number, name := range []string{"jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja", "js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg"} {
		kinds[number] = branch(name, conditionForms(number), JneItem.Size, nearReach, 1, JneItem)
	}
	kinds[notEqual] = JneItem
	return kinds
}

// Other references to label N.
var (
	// AddrItem leaves the address in RAX, EAX or AX.
	AddrItem = &Kind{Name: "addr", Fields: []Field{label}, Role: Instruction, Refers: Address,
		Forms: addrForms, Size: sized(3, 7, 10), Reach: nearReach, Weight: 16, Simpler: JmpItem}
	// StoreItem moves the 32-bit Value to the label.
	StoreItem = &Kind{Name: "store", Fields: []Field{label, {Holds: ValueField, Most: math.MaxUint32}}, Role: Instruction, Refers: Address,
		Forms: storeForms, Size: sized(9, 10, 12), Reach: nearReach, Weight: 6, Simpler: AddrItem}
	// PointerItem is the address as data, in the mode's width.
	PointerItem = &Kind{Name: "pointer", Fields: []Field{label}, Role: Data, Refers: Address,
		Forms: numberForms, Size: pointerSize, Weight: 6, Simpler: AddrItem}

	// DeltaItem is label N less label Minus, in Width bytes.
	DeltaItem = &Kind{Name: "delta", Fields: []Field{{Holds: WidthField, Least: 1, Most: 8}, label, minus}, Role: Data, Refers: Difference,
		Forms: numberForms, Size: deltaSize, Reach: func(it *Item, _ oracle.Mode) int { return 8 * it.Width }, Weight: 8}
	// ULEBItem and SLEBItem are the same in LEB128.
	ULEBItem = &Kind{Name: "uleb", Fields: []Field{label, minus}, Role: Data, Refers: Difference,
		Forms: lebForms(false), Size: sized(1, 10, 10), Weight: 3}
	SLEBItem = &Kind{Name: "sleb", Fields: []Field{label, minus}, Role: Data, Refers: Difference,
		Forms: lebForms(true), Size: sized(1, 10, 10), Reach: func(*Item, oracle.Mode) int { return 64 }, Weight: 3, Simpler: ULEBItem}
)

// Paddings.
var (
	NopItem = &Kind{Name: "nop", Fields: []Field{length}, Role: Padding,
		Forms: paddingForms, Padding: exactly, Weight: 16}
	// PatchItem is one NOP of N bytes.
	PatchItem = &Kind{Name: "patch", Fields: []Field{{Holds: NumberField, Least: 1, Most: oracle.MaxLength}}, Role: Padding,
		Forms: paddingForms, Padding: exactly, Weight: 8, Simpler: NopItem}

	AlignItem = &Kind{Name: "align", Fields: []Field{boundary}, Role: Padding,
		Forms: paddingForms, Padding: toBoundary, Weight: 24}
	// AlignMaxItem aligns, unless that takes more than N bytes.
	AlignMaxItem = &Kind{Name: "align-max", Fields: []Field{boundary, length}, Role: Padding,
		Forms: paddingForms, Padding: toBoundaryWithinLimit, Weight: 6, Simpler: AlignItem}
	// AlignOffsetItem aligns the address plus N.
	AlignOffsetItem = &Kind{Name: "align-offset", Fields: []Field{boundary, length}, Role: Padding,
		Forms: paddingForms, Padding: toBoundaryLessOffset, Weight: 6, Simpler: AlignItem}
	// TrapItem aligns with bytes that trap.
	TrapItem = &Kind{Name: "trap", Fields: []Field{boundary}, Role: TrapFill,
		Forms: paddingForms, FillsWith: traps, Padding: toBoundary, Weight: 3, Simpler: AlignItem}
	// AlignFillItem aligns with copies of the byte N.
	AlignFillItem = &Kind{Name: "align-fill", Fields: []Field{boundary, {Holds: NumberField, Most: 0xff}}, Role: Data,
		Forms: paddingForms, FillsWith: itsByte, Padding: toBoundary, Weight: 3, Simpler: AlignItem}
)

// The paddings of the operations bundle, bundle-end and jcc, which make way for N bytes that follow the reply. No layout has them.
var (
	BundlePadding    = &Kind{Name: "bundle", Fields: []Field{boundary, length}, Role: Padding, Padding: intoOneBundle}
	BundleEndPadding = &Kind{Name: "bundle-end", Fields: []Field{boundary, length}, Role: Padding, Padding: toBoundaryLessOffset}
	JCCPadding       = &Kind{Name: "jcc", Fields: []Field{length}, Role: Padding, Padding: offTheWindow}
)

// Distance is how far it is from an address to the next multiple of a power of two.
func Distance(address uint64, boundary int) int { return int(-address & uint64(boundary-1)) }

// Crosses reports whether length bytes at an address lie on both sides of a multiple of boundary.
func Crosses(address uint64, length, boundary int) bool {
	return int(address&uint64(boundary-1))+length > boundary
}

func exactly(it *Item, _ uint64) int { return it.N }

func toBoundary(it *Item, address uint64) int { return Distance(address, it.Boundary) }

func toBoundaryWithinLimit(it *Item, address uint64) int {
	if n := Distance(address, it.Boundary); n <= it.N {
		return n
	}
	return 0
}

func toBoundaryLessOffset(it *Item, address uint64) int {
	return Distance(address+uint64(it.N), it.Boundary)
}

func intoOneBundle(it *Item, address uint64) int {
	if Crosses(address, it.N, it.Boundary) {
		return Distance(address, it.Boundary)
	}
	return 0
}

// offTheWindow counts one byte more than the jump has, since ending on the boundary is as bad as crossing it.
func offTheWindow(it *Item, address uint64) int {
	if Crosses(address, it.N+1, JCCWindow) {
		return Distance(address, JCCWindow)
	}
	return 0
}

func traps(_ *Item, b byte) bool { return b == 0xcc || b == 0xf4 }

func trapsOrZeros(it *Item, b byte) bool { return b == 0 || traps(it, b) }

func itsByte(it *Item, b byte) bool { return b == byte(it.N) }

func sized(least, usual, most int) Size {
	return func(*Item, oracle.Mode) (int, int, int) { return least, usual, most }
}

// withWord is the size of an opcode and a near displacement.
func withWord(opcode int) Size {
	return func(_ *Item, mode oracle.Mode) (int, int, int) {
		n := opcode + min(int(mode)/8, 4)
		return n, n, n
	}
}

func pointerSize(_ *Item, mode oracle.Mode) (int, int, int) {
	n := int(mode) / 8
	return n, n, n
}

func deltaSize(it *Item, _ oracle.Mode) (int, int, int) { return it.Width, it.Width, it.Width }

func shortReach(*Item, oracle.Mode) int { return 8 }

// nearReach is unlimited outside 64-bit mode, where a displacement is as wide as an address.
func nearReach(_ *Item, mode oracle.Mode) int {
	if mode == oracle.Mode64 {
		return 32
	}
	return 0
}

func flawOfOp(it *Item, mode oracle.Mode) string {
	inst := model.Decode([]byte(it.Code), mode)
	switch {
	case int(inst.Length) != len(it.Code):
		return fmt.Sprintf("it is not one instruction in %d-bit mode: use data for other bytes", mode)
	case slices.Contains([]model.Flow{model.Jump, model.Branch, model.Call}, inst.Flow()):
		return "it depends on its address: use jmp, jne or call"
	}
	return ""
}

func flawOfMark(_ *Item, mode oracle.Mode) string {
	if mode == oracle.Mode16 {
		return "there are no marks in 16-bit mode"
	}
	return ""
}
