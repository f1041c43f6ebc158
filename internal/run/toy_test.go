package run_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A toy is a small assembler that shares nothing with the reference. It is right but for its quirk.
type toy struct {
	habit
	quirk string
	mode  oracle.Mode
	base  uint64
	items []layout.Item

	code         []byte
	starts, ends []int // of each item, in code
	long         []bool
	firstPadding []int       // of each item, in the first pass
	bound        map[int]int // the item that binds a label
	bundle       int
	locked       bool
}

// A habit is padding that the toy adds unasked.
type habit uint8

const (
	addsNothing  habit = iota
	padsJumps          // NOPs for the JCC erratum
	prefixesJump       // the same, but prefixes on the instruction before where they are safe
)

func assembleToy(r request, h habit, quirk string) reply {
	a := &toy{habit: h, quirk: quirk, mode: r.Mode, base: r.Pos, items: r.Items, bound: map[int]int{}}
	n := len(a.items)
	a.starts, a.ends, a.long = make([]int, n), make([]int, n), make([]bool, n)
	for i, it := range a.items {
		switch a.long[i] = a.is("always long") || a.is("long jne as je over jmp"); it.Kind {
		case layout.LabelItem:
			a.bound[a.number(it.N)] = i
		case layout.BundlesItem:
			a.bundle = it.Boundary
		case layout.JCCItem:
			a.habit = max(a.habit, padsJumps)
		}
	}
	mostPasses := map[string]int{"1 pass": 1, "2 passes": 2, "10 passes": 10, "20 passes": 20, "50 passes": 50}[quirk]
	for pass := 0; ; pass++ {
		if a.emit(); pass > 0 && pass == mostPasses || !a.grow() {
			break
		}
		if pass == 1 && a.is("gives up on a chain") {
			return reply{Status: layout.Error, Text: "code generation does not converge"}
		}
	}
	for i, it := range a.items {
		if it.Kind.UsesLabel() && a.ends[i] > a.starts[i] {
			a.resolve(i)
		}
	}
	return reply{Code: a.code}
}

func (a *toy) is(quirk string) bool { return a.quirk == quirk }

func (a *toy) number(label int) int {
	if a.is("labels in a byte") {
		return label % 256
	}
	return label
}

var noItem = new(layout.Kind)

func (a *toy) kind(i int) *layout.Kind {
	if i < 0 || i >= len(a.items) {
		return noItem
	}
	return a.items[i].Kind
}

func (a *toy) aligns(i int) bool { return a.kind(i).Pads() && a.items[i].Boundary > 0 }

func (a *toy) address() uint64 { return a.base + uint64(len(a.code)) }

func (a *toy) offsetSize() int { return min(int(a.mode)/8, 4) }

// target is where item i goes, in code.
func (a *toy) target(i int) int {
	at, branches := a.bound[a.number(a.items[i].N)], a.kind(i).Branches()
	switch {
	case a.is("Go: a label on an alignment stays behind") && a.aligns(at+1) && at > 0:
		return a.starts[at-1]
	case a.is("a label after an alignment is bound before it") && a.aligns(at-1):
		return a.starts[at-1]
	case a.is("a label is lost beside another") && a.kind(at-1) == layout.LabelItem,
		a.is("a label at the very end is not bound") && at == len(a.items)-1:
		return 0
	case a.is("a jump to itself looks unresolved") && a.starts[at] == a.starts[i]:
		return a.ends[i]
	case a.is("iasm: labels and padding come from different passes"):
		moved := 0
		for j := range at {
			if a.aligns(j) {
				moved += a.items[j].PaddingAt(a.base+uint64(a.starts[j]+moved)) - (a.ends[j] - a.starts[j])
			}
		}
		return a.starts[at] + moved
	case a.is("jumps skip padding") && branches, a.is("addresses skip padding"), a.is("jumps skip data") && branches:
		for at+1 < len(a.items) && (a.kind(at+1) == layout.AlignItem || a.kind(at+1) == layout.NopItem || a.kind(at+1) == layout.LabelItem ||
			a.kind(at+1) == layout.DataItem && a.is("jumps skip data")) && a.kind(at+2) != noItem {
			at++
		}
		return a.ends[at]
	}
	return a.starts[at]
}

// grow makes each jump long that does not reach.
func (a *toy) grow() (grew bool) {
	for i, it := range a.items {
		if it.Kind != layout.JmpItem && it.Kind != layout.JneItem || a.long[i] {
			continue
		}
		distance, least, most := a.target(i)-a.ends[i], -128, 127
		switch at := a.bound[a.number(it.N)]; {
		case a.is("reaches 128"), a.is("jne reaches 128") && it.Kind == layout.JneItem, a.is("a locked jump reaches 128") && a.kind(i+1) == layout.UnlockItem:
			most++
		case a.is("reaches -129"):
			least--
		case a.is("reach back counts from the start"):
			least -= 2
		case a.is("reach in 9 bits") && distance >= 256:
			distance &= 0xff
		case a.is("reach leaves out the last alignment") && at > i && a.aligns(at-1):
			distance = a.starts[at-1] - a.ends[i]
		case a.is("reach leaves out own padding") && at < i:
			distance += a.starts[i] - a.ends[i-1]
		}
		if distance < least || distance > most {
			a.long[i], grew = true, true
		}
	}
	return grew
}

func (a *toy) resolve(i int) {
	kind, size, value := a.kind(i), a.offsetSize(), a.target(i)-a.ends[i]
	short := !a.long[i] && (kind == layout.JmpItem || kind == layout.JneItem)
	switch {
	case kind == layout.AddrItem && a.mode != oracle.Mode64:
		if value = a.target(i); !a.is("an address lacks the base") {
			value += int(a.base)
		}
		if a.is("an address in 31 bits") {
			value &= 1<<31 - 1
		}
	case a.is("LEA back counts from its displacement") && kind == layout.AddrItem && value < 0:
		value += 4
	case a.is("long jne counts 5 bytes") && kind == layout.JneItem && !short:
		value++
	case a.is("displacements in 16 bits"), a.is("a LEA's displacement in 16 bits") && kind == layout.AddrItem:
		value = int(int16(value))
	case a.is("8 fixups for a label") && value > 0:
		if len(slices.DeleteFunc(slices.Clone(a.items[:i]), func(it layout.Item) bool { return !it.Kind.UsesLabel() || it.N != a.items[i].N })) >= 8 {
			value = 0
		}
	}
	if short {
		size = 1
	}
	copy(a.code[a.ends[i]-size:a.ends[i]], binary.LittleEndian.AppendUint32(nil, uint32(value)))
}

// emit writes all the code. Where something crosses a boundary, it goes back and pads.
func (a *toy) emit() {
	a.code = a.code[:0]
	padTo, lock := make([]int, len(a.items)), -1
	for i := 0; i < len(a.items); i++ {
		a.locked = lock >= 0
		a.ownPadding(i, padTo[i])
		a.starts[i] = len(a.code)
		a.item(i)
		if a.ends[i] = len(a.code); a.kind(i) == layout.LockItem {
			lock = i
		}
		from, boundary := a.crossing(i, lock)
		if a.kind(i) == layout.UnlockItem {
			lock = -1
		}
		if boundary == 0 {
			continue
		}
		if from = a.safePlace(from); padTo[from] < boundary {
			a.code, padTo[from], i = a.code[:0], boundary, from-1
			if from > 0 {
				a.code = a.code[:a.ends[from-1]]
			}
			if lock >= from {
				lock = -1
			}
		}
	}
	if a.firstPadding == nil {
		for i := range a.items {
			a.firstPadding = append(a.firstPadding, a.ends[i]-a.starts[i])
		}
	}
}

// before is the last item before i that has bytes, or -1.
func (a *toy) before(i int) int {
	for i--; i >= 0 && a.starts[i] == a.ends[i]; {
		i--
	}
	return i
}

func (a *toy) decode(i int) (inst model.Inst) {
	if a.kind(i) == layout.OpItem {
		inst.Decode([]byte(a.items[i].Code), a.mode)
	}
	return inst
}

// crossing gives the boundary that item i must not cross but does, or 0, and the item with which it must move.
func (a *toy) crossing(i, lock int) (from, boundary int) {
	crosses := func(from, boundary, more int) bool {
		return int((a.base+uint64(a.starts[from]))%uint64(boundary))+a.ends[i]-a.starts[from]+more > boundary
	}
	kind, from := a.kind(i), i
	if lock >= 0 && !a.is("bundles split a group") {
		from = lock
	}
	if a.bundle > 0 && (lock >= 0 || kind != layout.DataItem && (!kind.Pads() || kind == layout.PatchItem)) && crosses(from, a.bundle, 0) &&
		(!a.is("bundles forget long jumps") || !a.long[i]) {
		return from, a.bundle
	}
	if a.habit == addsNothing {
		return 0, 0
	}
	if inst := a.decode(i); !kind.Branches() && inst.Flow() == model.Straight {
		return 0, 0
	}
	if from = i; kind == layout.JneItem && a.kind(a.before(i)) == layout.OpItem {
		from = a.before(i) // which may fuse with it
	}
	if a.is("a jump may end on a window") && !crosses(from, layout.JCCWindow, 0) || !crosses(from, layout.JCCWindow, 1) {
		return 0, 0
	}
	return from, layout.JCCWindow
}

// safePlace goes back from item i to one that may have a NOP before it.
func (a *toy) safePlace(i int) int {
	for j := i - 1; j >= 0 && a.kind(j) != layout.UnlockItem && !a.is("pads inside lock") && !a.is("bundles split a group"); j-- {
		if a.kind(j) == layout.LockItem {
			i = j
		}
	}
	if a.shadowed(i) {
		return a.safePlace(a.before(i))
	}
	return i
}

func (a *toy) shadowed(i int) bool {
	last := a.before(i)
	switch inst := a.decode(last); {
	case a.is("a label ends the shadow") && a.kind(i-1) == layout.LabelItem, a.is("gas: an alignment hides STI") && a.aligns(last-1):
		return false
	case inst.Is(0, 0xfb):
		return !a.is("pads after STI")
	case inst.Is(0, 0x17):
		return !a.is("pads after POP SS")
	default:
		return inst.Is(0, 0x8e) && inst.ModRM>>3&7 == 2 && (inst.ModRM >= 0xc0 || !a.is("pads after a load of SS from memory")) &&
			(inst.Prefixes == 0 || !a.is("a prefix hides a load of SS"))
	}
}

func (a *toy) ownPadding(i, boundary int) {
	switch kind := a.kind(i); {
	case a.locked || a.bundle > 0 || a.habit != addsNothing:
	case a.is("NOPs before labels") && kind == layout.LabelItem && !a.shadowed(i):
		boundary = 8
	case a.is("NOPs before calls") && kind == layout.CallItem && !a.shadowed(i):
		boundary = 4
	case a.is("NOPs before patch sites") && kind == layout.PatchItem && !a.shadowed(i):
		boundary = 8
	case a.is("NOPs between all instructions") && kind == layout.OpItem && !a.shadowed(i):
		a.nops(1 + i%3)
	case a.is("a NOP before each alignment") && kind == layout.AlignItem && !a.shadowed(i):
		a.nops(1)
	case a.is("a jump over NOPs before each jmp") && kind == layout.JmpItem && !a.shadowed(i):
		a.code = append(a.code, 0xeb, byte(i%3))
		a.nops(i % 3)
	}
	if boundary == 0 {
		return
	}
	n := int(-a.address() & uint64(boundary-1))
	if a.habit == prefixesJump && a.bundle == 0 && n <= 5 && a.kind(i-1) == layout.OpItem && a.prefix(i-1, n) {
		return
	}
	switch {
	case a.is("own padding is zeros"):
		a.code = append(a.code, make([]byte, n)...)
	case a.is("own padding jumps over NOPs") && n >= 2 && a.bundle != 16:
		a.code = append(a.code, 0xeb, byte(n-2))
		a.nops(n - 2)
	case a.is("own padding jumps over traps") && n >= 2 && a.bundle != 16:
		a.code = append(append(a.code, 0xeb, byte(n-2)), bytes.Repeat([]byte{0xcc}, n-2)...)
	default:
		a.nops(n)
	}
}

// prefix puts n prefixes on item i, the last that was written, if that is safe.
func (a *toy) prefix(i, n int) bool {
	code, inst := a.items[i].Code, a.decode(i)
	at, with := a.starts[i], byte(0x3e)
	absolute := inst.AddressBits() == 16 && inst.ModRM&0xc7 == 6 || inst.AddressBits() != 16 && inst.ModRM&0xc7 == 5
	stack := inst.HasModRM() && inst.ModRM < 0xc0 && (!absolute || a.is("SS on an absolute address")) && (inst.AddressBits() == 16 && slices.Contains([]byte{2, 3, 6}, inst.ModRM&7) ||
		inst.AddressBits() != 16 && (inst.ModRM&7 == 5 || inst.ModRM&7 == 4 && inst.SIB&6 == 4 && (inst.SIB&7 == 4 || inst.ModRM >= 0x40)))
	switch indirect := inst.Flow() == model.IndirectJump || inst.Flow() == model.IndirectCall; {
	case len(code)+n > oracle.MaxLength && !a.is("prefixes past 15 bytes"):
		return false
	case a.is("LLVM: NOTRACK") && indirect && !stack && inst.Prefixes == 0:
	case inst.Flow() != model.Straight:
		return false
	case inst.Prefixes&model.Segment != 0:
		if !a.is("prefixes overrule a segment") {
			return false
		}
		at += strings.IndexAny(code, "\x26\x2e\x36\x3e\x64\x65") + 1
	case a.is("prefixes after REX") && inst.REX != 0:
		at += int(inst.OpcodeAt)
	case a.is("66 on VEX") && inst.Encoding != model.Legacy, a.is("66 on a push") && inst.Is(0, 0x55):
		with = 0x66
	case a.mode == oracle.Mode64, a.is("CS on a moffs") && inst.Is(0, 0xa0), a.is("CS on a string instruction") && inst.Is(0, 0xa4):
		with = 0x2e
	case a.is("DS on BP+DI") && inst.ModRM&7 == 3, a.is("DS in the third map") && inst.Map == 2:
	case stack && !a.is("DS on EBP") && (!a.is("DS on ESP") || inst.ModRM&7 != 4), a.is("SS for an index of EBP") && inst.SIB>>3&7 == 5:
		with = 0x36
	}
	a.code = slices.Insert(a.code, at, bytes.Repeat([]byte{with}, n)...)
	a.ends[i] += n
	return true
}

func (a *toy) item(i int) {
	it := a.items[i]
	put := func(code string, operand int) {
		a.code = append(append(a.code, code...), "\x00\x00\x00\x00"[:operand]...)
	}
	switch kind := it.Kind; {
	case a.is("drops a jump to the next item") && kind == layout.JmpItem && a.bound[it.N] == i+1:
	case a.is("drops what follows a jump") && kind == layout.OpItem && a.kind(i-1) == layout.JmpItem:
	case a.is("data stops at a zero") && kind == layout.DataItem:
		put(strings.TrimRight(it.Code, "\x00"), 0)
	case kind == layout.OpItem, kind == layout.DataItem:
		put(it.Code, 0)
		if a.ends[i] = len(a.code); a.is("harmless prefixes") && kind == layout.OpItem && !a.locked && a.bundle == 0 && a.habit == addsNothing {
			a.prefix(i, 1+i%2)
		}
	case kind == layout.JmpItem && a.long[i], a.is("a call before RET is a jump") && kind == layout.CallItem && a.kind(i+1) == layout.OpItem && a.items[i+1].Code == "\xc3":
		put("\xe9", a.offsetSize())
	case kind == layout.JmpItem:
		put("\xeb", 1)
	case kind == layout.JneItem && a.is("long jne as je over jmp"):
		put(string([]byte{0x74, byte(1 + a.offsetSize()), 0xe9}), a.offsetSize())
	case kind == layout.JneItem && a.long[i] && a.is("long jne is je"):
		put("\x0f\x84", a.offsetSize())
	case kind == layout.JneItem && a.long[i]:
		put("\x0f\x85", a.offsetSize())
	case kind == layout.JneItem && a.is("branch hints") && !a.locked && a.bundle == 0:
		put("\x3e\x75", 1)
	case kind == layout.JneItem:
		put("\x75", 1)
	case kind == layout.CallItem:
		put("\xe8", a.offsetSize())
	case kind == layout.AddrItem && a.mode == oracle.Mode64:
		put("\x48\x8d\x05", 4)
	case kind == layout.AddrItem:
		put("\xb8", a.offsetSize())
	case kind == layout.IACAStartItem:
		put("\xbb\x6f\x00\x00\x00\x64\x67\x90", 0)
	case kind == layout.IACAEndItem:
		put("\xbb\xde\x00\x00\x00\x64\x67\x90", 0)
	case kind == layout.PatchItem && (it.N <= 11 || !a.is("splits a long patch")):
		a.nop(it.N)
	case kind.Pads():
		a.padding(i, a.paddingLength(i))
	}
}

func (a *toy) paddingLength(i int) int {
	it, at := a.items[i], a.address()
	if it.Boundary == 0 {
		return it.N
	}
	switch {
	case a.firstPadding != nil && (a.is("padding is stale after relaxation") || a.is("iasm: labels and padding come from different passes")):
		return a.firstPadding[i]
	case a.is("a second alignment is dropped") && a.aligns(i-1), a.is("an alignment at the end is dropped") && i == len(a.items)-1:
		return 0
	case a.is("asmjit: the base is ignored"):
		at -= a.base
	case a.is("the base is a float"):
		at += uint64(float64(a.base/2))*2 + a.base%2 - a.base
	case a.is("the offset is subtracted") && it.Kind == layout.AlignOffsetItem:
		at -= uint64(2 * it.N)
	case a.is("limits and offsets in a byte"):
		it.N %= 256
	}
	if it.Kind == layout.AlignOffsetItem {
		at += uint64(it.N)
	}
	n := (it.Boundary - int(at%uint64(it.Boundary))) % it.Boundary
	switch limited := it.Kind == layout.AlignMaxItem; {
	case limited && n > it.N && a.is("align-max pads up to its limit"):
		return it.N
	case limited && it.N == 0 && a.is("a limit of 0 is no limit"):
	case limited && (n > it.N || n == it.N && a.is("align-max stops at its limit")):
		return 0
	case a.is("pads what is aligned") && n == 0:
		return it.Boundary
	case a.is("the address is a signed int32") && int32(at) < 0 && n > 0:
		return n + it.Boundary
	case a.is("padding in a byte"):
		return n % 256
	}
	return n
}

func (a *toy) padding(i, n int) {
	switch it := a.items[i]; {
	case it.Kind == layout.TrapItem && !a.is("traps are NOPs"):
		a.code = append(a.code, bytes.Repeat([]byte{0xcc}, n)...)
	case it.Kind == layout.AlignFillItem && (it.N != 0 || !a.is("a fill of 0 is no fill")):
		a.code = append(a.code, bytes.Repeat([]byte{byte(it.N)}, n)...)
	case a.is("zeros after data") && a.kind(i-1) == layout.DataItem:
		a.code = append(a.code, make([]byte, n)...)
	case n >= 20 && n < 130 && a.bundle == 0 && a.habit == addsNothing && it.Kind != layout.PatchItem &&
		(a.is("jumps over padding") || a.is("jumps too far over padding")):
		distance := n - 2
		if a.is("jumps too far over padding") && a.kind(i+1) == layout.LabelItem {
			distance++
		}
		a.code = append(append(a.code, 0xeb, byte(distance)), bytes.Repeat([]byte{0xcc}, n-2)...)
	default:
		a.nops(n)
	}
}

func (a *toy) nops(n int) {
	for n > 0 {
		part := min(n, 10)
		if a.bundle > 0 && !a.is("NOPs cross bundles") {
			part = min(part, a.bundle-int(a.address()%uint64(a.bundle)))
		}
		a.nop(part)
		n -= part
	}
}

func (a *toy) nop(n int) {
	forms := []string{"\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00", "\x0f\x1f\x80\x00\x00\x00\x00"}
	if a.mode == oracle.Mode16 {
		forms = forms[:4]
	}
	form := forms[min(n, len(forms))-1]
	a.code = append(append(a.code, "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66"[:n-len(form)]...), form...)
}
