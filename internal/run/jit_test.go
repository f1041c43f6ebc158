package run_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A jit is a small assembler for tables, far targets and sections. It shares nothing with the reference, and is right but for its quirk.
type jit struct {
	quirk string
	mode  oracle.Mode
	base  uint64
	items []layout.Item // in the order of their code

	code         []byte
	starts, ends []int
	grown        []int // for a branch or addr, 0 to 2 for short, near and far; for a LEB128, its bytes after the first
	binder       map[int]int
	section      []int // of each item
	references   int   // in this pass
	passes       int
	fitAtFirst   []bool   // for a branch, whether a byte reached its label before anything grew
	pool         []uint64 // the far targets that follow the code
	err          error
}

const (
	shortForm = iota
	nearForm
	farForm
)

var errRange = errors.New("a value is out of range")

func assembleJIT(r request, quirk string) reply {
	a := &jit{quirk: quirk, mode: r.Mode, base: r.Pos, binder: map[int]int{}}
	a.order(r.Items)
	n := len(a.items)
	a.starts, a.ends, a.grown = make([]int, n), make([]int, n), make([]int, n)
	a.fitAtFirst = make([]bool, n)
	for i, it := range a.items {
		if it.Kind.Binds {
			a.binder[a.slot(it.N)] = i
		}
	}
	for a.passes = 1; ; a.passes++ {
		a.emit()
		if !a.grow() || a.is("gives up after 100 passes") && a.passes == 100 {
			break
		}
	}
	a.emit()
	a.putPool()
	if a.err != nil {
		return reply{Status: layout.Error, Text: a.err.Error()}
	}
	return reply{Code: a.code}
}

func (a *jit) is(quirk string) bool { return a.quirk == quirk }

// order sorts the items by section. Each section begins with one section item.
func (a *jit) order(items []layout.Item) {
	var sections [layout.MaxSections][]layout.Item
	var numbers []int
	current := 0
	for _, it := range items {
		if it.Kind == layout.SectionItem {
			current = it.N
			if a.is("8 sections") {
				current %= 8
			}
		}
		if !slices.Contains(numbers, current) {
			numbers = append(numbers, current)
		} else if it.Kind == layout.SectionItem && a.is("a section that is entered again starts anew") {
			sections[current] = slices.DeleteFunc(sections[current], func(old layout.Item) bool { return old.Kind == layout.OpItem })
		}
		if it.Kind != layout.SectionItem {
			sections[current] = append(sections[current], it)
		}
	}
	if !a.is("sections in the order of their first use") {
		slices.Sort(numbers)
	}
	for _, number := range numbers {
		opening := layout.Item{Kind: layout.SectionItem, Boundary: 1}
		for _, it := range sections[number] {
			opening.Boundary = max(opening.Boundary, it.Boundary)
		}
		a.items = append(append(a.items, opening), sections[number]...)
		a.section = append(a.section, slices.Repeat([]int{number}, len(a.items)-len(a.section))...)
	}
}

func (a *jit) slot(label int) int {
	switch {
	case a.is("labels hash into 1,024 slots"):
		return label % 1024
	case a.is("label numbers in 15 bits"):
		return label % (1 << 15)
	}
	return label
}

func (a *jit) wrap(address uint64) uint64 { return address & (1<<a.mode - 1) }

// addressOf is where a reference in item i takes a label to be.
func (a *jit) addressOf(label, i int) uint64 {
	at := a.binder[a.slot(label)]
	offset := a.starts[at]
	switch binder := a.items[at]; {
	case binder.Kind == layout.ExternItem && a.is("an outside address is not mended when the buffer moves") && a.outgrowsAPageAfter(i):
		return binder.Value + 16
	case binder.Kind == layout.ExternItem && a.is("a table of 64 outside addresses") && countOf(a.items[:at], layout.ExternItem) >= 64:
		return 0
	case binder.Kind == layout.ExternItem && a.is("outside addresses in 32 bits"):
		return uint64(uint32(binder.Value))
	case binder.Kind == layout.ExternItem && a.is("outside addresses in 48 bits"):
		return binder.Value & (1<<48 - 1)
	case binder.Kind == layout.ExternItem && (binder.Value != 0 || !a.is("an outside address of 0 looks unbound")):
		return binder.Value
	case a.is("offsets of labels in 16 bits"):
		offset = int(uint16(offset))
	case a.is("offsets in a later section in 16 bits") && a.section[at] > 0:
		start := a.starts[slices.Index(a.section, a.section[at])]
		offset = start + int(uint16(offset-start))
	case a.is("offsets of labels in 19 bits"):
		offset %= 1 << 19
	case a.is("a label in another section keeps its own offset") && a.section[at] != a.section[i]:
		offset -= a.starts[slices.Index(a.section, a.section[at])]
	case a.is("a label just after an address load is misplaced") && a.items[at-1].Kind == layout.AddrItem && a.items[max(0, at-2)].Kind == layout.AddrItem:
		offset -= 3
	case a.is("a label after a store forgets the immediate") && a.items[at-1].Kind == layout.StoreItem:
		offset -= 4
	}
	return a.base + uint64(offset)
}

// outgrowsAPageAfter reports whether item i is a call in the first page of code that has more.
func (a *jit) outgrowsAPageAfter(i int) bool {
	return a.items[i].Kind == layout.CallItem && a.ends[i] < 4096 && a.ends[len(a.ends)-1] > 4096
}

func countOf(items []layout.Item, kind *layout.Kind) (n int) {
	for _, it := range items {
		if it.Kind == kind {
			n++
		}
	}
	return n
}

// distance is that from the end of item i to its label.
func (a *jit) distance(i int) int64 {
	unused := 64 - a.mode
	distance := int64(a.addressOf(a.items[i].N, i) - a.base - uint64(a.ends[i]))
	if a.is("distances do not wrap") {
		return distance
	}
	return distance << unused >> unused
}

func (a *jit) fitsByte(i int) bool {
	distance, kind := a.distance(i), a.items[i].Kind
	switch {
	case a.is("LOOP reaches 128") && kind == layout.LoopItem, a.is("a pinned jump reaches 128") && kind == layout.JmpShortItem:
		return -128 <= distance && distance <= 128
	case a.is("a pinned jump is refused at -128") && kind == layout.JneShortItem:
		return -127 <= distance && distance <= 127
	case a.is("the short range is checked in 32 bits"):
		distance = int64(int32(distance))
	case a.is("a condition is counted short where it is first written long") && distance > 0 && slices.Contains(layout.Conditions[:], kind):
		return distance < cautiousReach
	case distance > 0 && kind == layout.JmpItem:
		distance -= a.miscounted(i + 1)
	}
	return distance == int64(int8(distance))
}

// cautiousReach is how far a short conditional jump goes if the assembler measures with its far form, of 15 bytes.
const cautiousReach = 127 - 13

// miscounted is how many bytes of item i the jump just before it does not count.
func (a *jit) miscounted(i int) int64 {
	switch {
	case i == len(a.items) || !a.items[i].Kind.Branches():
	case a.is("a far branch to 4 GiB is counted with a MOV of 32 bits") && a.grown[i] == farForm && a.addressOf(a.items[i].N, i) == 1<<32:
		return 4
	case a.is("a condition is counted short where it is first written long") && a.grown[i] == nearForm && a.distance(i) == cautiousReach:
		return 4
	}
	return 0
}

func (a *jit) fitsWord(i int) bool {
	distance := a.distance(i)
	switch {
	case a.is("a call is measured from its start") && a.items[i].Kind == layout.CallItem:
		distance += 5
	case a.is("2 GiB ahead is taken to fit") && distance == math.MaxInt32+1:
		return true
	case a.is("an unsigned distance is taken to fit") && distance > 0:
		return distance <= math.MaxUint32
	case a.is("a store is not checked for range") && a.items[i].Kind == layout.StoreItem:
		return true
	case a.is("only 1 GiB is taken to fit"):
		distance *= 2
	}
	return a.mode != oracle.Mode64 && !a.is("distances do not wrap") || distance == int64(int32(distance))
}

// grow gives a longer form to each item that needs one.
func (a *jit) grow() (grew bool) {
	for i, it := range a.items {
		if a.passes == 1 && it.Kind == layout.JmpShortItem {
			a.fitAtFirst[i] = a.fitsByte(i)
		}
		need := 0
		switch {
		case it.Kind == layout.ULEBItem && a.is("a ULEB128 is sized in 4 passes") && a.passes > 4:
		case it.Kind == layout.LoopItem && a.is("a LOOP is sized in 3 passes") && a.passes > 3:
		case it.Kind == layout.ULEBItem, it.Kind == layout.SLEBItem:
			need = len(a.leb(i, 0)) - 1
		case !it.Kind.UsesLabel():
		case a.is("always far"), a.grown[i] > shortForm && !a.fitsWord(i):
			need = farForm
		case !it.Kind.Branches(), it.Kind == layout.CallItem, !a.fitsByte(i):
			need = nearForm
		}
		if need > a.grown[i] {
			a.grown[i], grew = need, true
		}
	}
	return grew
}

func (a *jit) emit() {
	a.code, a.err, a.references, a.pool = a.code[:0], nil, 0, nil
	for i := range a.items {
		start := len(a.code)
		a.item(i)
		a.starts[i], a.ends[i] = start, len(a.code)
	}
}

func (a *jit) put(code ...byte) { a.code = append(a.code, code...) }

// field writes a value that depends on a label.
func (a *jit) field(size int, value uint64) {
	a.references++
	at := len(a.code)
	switch {
	case a.is("a table of 1,024 fixups") && a.references > 1024, a.is("fixups are counted in 15 bits") && a.references >= 1<<15,
		a.is("32-bit code has a table of 3,000 fixups") && a.mode == oracle.Mode32 && a.references > 3000:
		value = 0
	case a.is("a field across two pages is half written") && at/4096 != (at+size-1)/4096:
		value &= 0xff
	}
	a.put(binary.LittleEndian.AppendUint64(nil, value)[:size]...)
}

func (a *jit) word() int { return min(int(a.mode)/8, 4) }

func (a *jit) refuseUnless(fits bool) {
	if !fits {
		a.err = errRange
	}
}

func (a *jit) item(i int) {
	it := &a.items[i]
	switch kind := it.Kind; {
	case kind == layout.OpItem && it.Code == "\x87\xc0" && a.is("XCHG EAX, EAX is a NOP"):
		a.put(0x90)
	case kind == layout.DataItem && a.is("the length of data in 16 bits"):
		a.put([]byte(it.Code[:uint16(len(it.Code))])...)
	case kind == layout.OpItem, kind == layout.DataItem:
		a.put([]byte(it.Code)...)
	case kind == layout.SectionItem:
		a.gap(it.Boundary)
	case kind.Pads():
		offset := len(a.code)
		if a.is("alignment counts from the start of the section") && a.section[i] > 0 {
			offset -= a.starts[slices.Index(a.section, a.section[i])]
		}
		a.put(bytes.Repeat([]byte{0x90}, it.PaddingAt(a.base+uint64(offset)))...)
	case kind.Branches():
		a.branch(i)
	case kind == layout.AddrItem:
		a.load(i)
	case kind == layout.StoreItem:
		a.store(i)
	case kind == layout.PointerItem && a.is("a pointer lacks the base"):
		a.field(int(a.mode)/8, a.addressOf(it.N, i)-a.base)
	case kind == layout.PointerItem && a.is("a pointer has 32 bits"):
		a.field(int(a.mode)/8, uint64(uint32(a.addressOf(it.N, i))))
	case kind == layout.PointerItem && a.items[i-1].Kind == kind && a.is("a NOP between pointers"):
		a.put(0x90)
		a.field(int(a.mode)/8, a.addressOf(it.N, i))
	case kind == layout.PointerItem:
		a.field(int(a.mode)/8, a.addressOf(it.N, i))
	case kind == layout.DeltaItem:
		a.delta(i)
	case kind == layout.ULEBItem, kind == layout.SLEBItem:
		a.put(a.leb(i, a.grown[i]+1)[:a.grown[i]+1]...) // Until the last pass, the value may be stale and too long.
	}
}

func (a *jit) gap(boundary int) {
	fill, aligns := map[string]byte{"gaps of zeros": 0, "gaps of traps": 0xcc, "gaps of NOPs": 0x90, "gaps of FF": 0xff}[a.quirk]
	if aligns && len(a.code) > 0 {
		a.put(bytes.Repeat([]byte{fill}, layout.Distance(a.base+uint64(len(a.code)), boundary))...)
	}
}

func (a *jit) load(i int) {
	address := a.addressOf(a.items[i].N, i)
	switch {
	case a.mode != oracle.Mode64:
		a.put(0xb8)
		a.field(a.word(), address)
	case a.is("a low address is a MOV to EAX") && address < math.MaxUint32-1<<21:
		a.put(0xb8)
		a.field(4, address)
	case a.grown[i] == farForm && !a.is("an address is never far"):
		a.put(0x48, 0xb8)
		a.field(8, address)
	default:
		a.put(0x48, 0x8d, 0x05)
		a.field(4, uint64(a.distance(i)))
	}
}

func (a *jit) store(i int) {
	operand, value := a.addressOf(a.items[i].N, i), uint32(a.items[i].Value)
	switch a.mode {
	case oracle.Mode16:
		a.put(0x66, 0xc7, 0x06)
	case oracle.Mode32:
		a.put(0xc7, 0x05)
	default:
		a.put(0xc7, 0x05)
		operand = uint64(a.distance(i))
		a.refuseUnless(a.fitsWord(i))
	}
	isForward := a.binder[a.slot(a.items[i].N)] > i
	if a.is("a store ahead counts from its displacement") && isForward || a.is("a store behind counts from its displacement") && !isForward {
		operand += 4
	}
	if a.is("a stored value has 31 bits") {
		value &= math.MaxInt32
	}
	a.field(a.word(), operand)
	a.code = binary.LittleEndian.AppendUint32(a.code, value)
}

func (a *jit) difference(i int) int64 {
	return int64(a.wrap(a.addressOf(a.items[i].N, i)) - a.wrap(a.addressOf(a.items[i].Minus, i)))
}

func (a *jit) delta(i int) {
	it, value := &a.items[i], a.difference(i)
	bits := 8 * it.Width
	signed, unsigned := value<<(64-bits)>>(64-bits) == value, uint64(value)>>bits == 0
	areBound := a.binder[it.N] < i && a.binder[it.Minus] < i
	switch {
	case a.is("a delta of bound labels is not checked") && areBound, a.is("a delta of 2 bytes is not checked") && it.Width == 2:
	case a.is("a delta across sections is not checked") && a.section[a.binder[it.N]] != a.section[a.binder[it.Minus]]:
	case a.is("a delta is checked by its magnitude"):
		a.refuseUnless(uint64(max(value, -value))>>bits == 0)
	case a.is("a negative delta is refused"):
		a.refuseUnless(unsigned)
	case a.is("an unsigned delta is refused"):
		a.refuseUnless(signed)
	default:
		a.refuseUnless(signed || unsigned)
	}
	if a.is("a delta is not sign-extended to 8 bytes") {
		value = int64(uint32(value))
	}
	a.field(it.Width, uint64(value))
}

// leb writes the LEB128 of item i in at least so many bytes.
func (a *jit) leb(i, least int) (code []byte) {
	value, signed := a.difference(i), a.items[i].Kind == layout.SLEBItem
	if a.is("LEB128 in five bytes or more") {
		least = max(least, 5)
	}
	for {
		low := byte(value & 0x7f)
		value >>= 7
		if !signed {
			value &= math.MaxInt64 >> 6
		}
		isLast := value == 0
		if signed && !a.is("an SLEB128 forgets its sign bit") {
			isLast = value == 0 && low < 0x40 || value == -1 && low >= 0x40
		}
		isLast = isLast || value == -1 && low >= 0x40 || a.is("a LEB128 has two bytes at most") && len(code) == 1
		if isLast && len(code)+1 >= least {
			return append(code, low)
		}
		code = append(code, low|0x80)
	}
}
