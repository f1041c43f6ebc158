package run_test

// This file has the forms in which the planted jit writes a branch: short, near, far, and through a pool.

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

func (a *jit) branch(i int) {
	kind, form := a.items[i].Kind, a.grown[i]
	condition := byte(slices.Index(layout.Conditions[:], kind))
	if kind == layout.JneShortItem || kind == layout.JneNearItem {
		condition = 5
	}
	short, near := []byte{0x70 + condition}, []byte{0x0f, 0x80 + condition}
	switch kind {
	case layout.JmpItem, layout.JmpShortItem, layout.JmpNearItem:
		short, near = []byte{0xeb}, []byte{0xe9}
	case layout.CallItem:
		near, form = []byte{0xe8}, max(form, nearForm)
	case layout.LoopItem:
		short, near = []byte{0xe2}, []byte{0xe2, 2, 0xeb, byte(1 + a.word()), 0xe9}
	case layout.JcxzItem:
		short, near = []byte{0xe3}, []byte{0xe3, 2, 0xeb, byte(1 + a.word()), 0xe9}
	}
	switch {
	case kind == layout.JmpShortItem, kind == layout.JneShortItem:
		form = shortForm
		isExcused := a.is("a pinned jump is not checked for range") || a.is("a pinned jump is checked before relaxation") && a.fitAtFirst[i]
		a.refuseUnless(a.fitsByte(i) || isExcused)
		if a.is("a table of 100 short jumps") && countOf(a.items[:i], layout.JmpShortItem) >= 100 {
			short = []byte{0x90}
		}
	case kind == layout.JmpNearItem && a.is("a near jump is made short"):
		form = min(form, nearForm)
	case kind == layout.JmpNearItem, kind == layout.JneNearItem, form == farForm && a.is("refuses what is far"), form == farForm && a.is("only 1 GiB is taken to fit"):
		form = nearForm
		a.refuseUnless(a.fitsWord(i))
	case kind == layout.JcxzItem && a.is("JCXZ gets a 67"):
		a.put(0x67)
	case kind == layout.Conditions[10] && a.is("a long JP is JNP"):
		near[1]++
	case kind == layout.LoopItem && a.is("a long LOOP skips too little"):
		near[3]--
	}
	switch form {
	case shortForm:
		a.put(short...)
		a.field(1, uint64(a.distance(i)))
	case nearForm:
		a.put(near...)
		a.field(a.word(), uint64(a.distance(i)))
	default:
		a.farBranch(i, short[0])
	}
}

// farBranch writes a far jump or call, and before a jump whatever makes it conditional.
func (a *jit) farBranch(i int, opcode byte) {
	kind := a.items[i].Kind
	switch {
	case kind == layout.JmpItem, kind == layout.CallItem:
		a.far(i)
		return
	case kind == layout.LoopItem, kind == layout.JcxzItem:
		a.put(opcode, 2, 0xeb, 0)
	case a.is("a far condition is not reversed"):
		a.put(opcode, 0)
	default:
		a.put(opcode^1, 0)
	}
	start := len(a.code)
	a.far(i)
	a.code[start-1] = byte(len(a.code) - start)
}

func (a *jit) far(i int) {
	target, size, isCall := a.addressOf(a.items[i].N, i), int(a.mode)/8, a.items[i].Kind == layout.CallItem
	operation := byte(4 << 3)
	if isCall && !a.is("a far call is a jump") {
		operation = 2 << 3
	}
	switch {
	case a.mode != oracle.Mode64:
		a.put(0xb9)
		a.field(size, target)
		a.put(0xff, 0xc1|operation)
	case a.is("far through a pool"), a.is("a pool looks at the low 32 bits"), a.is("a pool has an entry too many"):
		a.put(0xff, 0x05|operation)
		a.referToPool(target, 8)
	case a.is("far through veneers"):
		a.put(0xe8 + operation>>5)
		a.referToPool(target, len(veneer)+8)
	case a.is("far through a pointer") && isCall:
		a.put(0xff, 0x15, 2, 0, 0, 0, 0xeb, 8)
		a.field(size, target)
	case a.is("far through an earlier pointer") && isCall:
		a.put(0xeb, 8)
		a.field(size, target)
		a.put(0xff, 0x15, 0xf2, 0xff, 0xff, 0xff)
	case a.is("far through a pointer"), a.is("far through an earlier pointer"), a.is("a far call returns into its pointer"):
		a.put(0xff, 0x05|operation, 0, 0, 0, 0)
		a.field(size, target)
	case a.is("a low far target is sign-extended") && target <= math.MaxUint32:
		a.put(0x49, 0xc7, 0xc1)
		a.field(4, target)
		a.put(0x41, 0xff, 0xc1|operation, 0x0f, 0x1f, 0x00)
	case a.is("a far jump loses its REX"):
		a.put(0x49, 0xb9)
		a.field(size, target)
		a.put(0xff, 0xc1|operation)
	default:
		a.put(0x49, 0xb9)
		a.field(size, target)
		a.put(0x41, 0xff, 0xc1|operation)
	}
}

// veneer is a jump through the pointer that follows it.
const veneer = "\xff\x25\x00\x00\x00\x00"

// poolStart is the first multiple of 8 after the code.
func (a *jit) poolStart() int { return (a.ends[len(a.ends)-1] + 7) &^ 7 }

// referToPool writes the distance to the entry of a target, which it adds if that is new.
func (a *jit) referToPool(target uint64, entrySize int) {
	entry := slices.IndexFunc(a.pool, func(other uint64) bool {
		return other == target || a.is("a pool looks at the low 32 bits") && uint32(other) == uint32(target)
	})
	if entry < 0 {
		entry = len(a.pool)
		a.pool = append(a.pool, target)
	}
	a.field(4, uint64(a.poolStart()+entry*entrySize-(len(a.code)+4)))
}

func (a *jit) putPool() {
	if a.pool != nil && a.is("a pool has an entry too many") {
		a.pool = append(a.pool, 0x1122334455667788)
	}
	for _, target := range a.pool {
		a.put(bytes.Repeat([]byte{0xcc}, max(0, a.poolStart()-len(a.code)))...)
		if a.is("far through veneers") {
			a.put([]byte(veneer)...)
		}
		a.code = binary.LittleEndian.AppendUint64(a.code, target)
	}
}
