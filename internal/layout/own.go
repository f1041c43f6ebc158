package layout

import "github.com/nopdiff/nopdiff/oracle/model"

// This file says where an assembler may put NOPs of its own.
//
// Where no padding was asked for, it may put any. Beside a padding that was asked for, the bytes
// cannot tell extra NOPs from a padding that is too long, so the policy decides. By default the
// padding is too long. Under bundles or jcc, the extra NOPs are right if they keep what follows
// off a boundary. With OwnPadding they are always right.

// ownPadding stands in for the item in the spans of an assembler's own padding.
var ownPadding = Item{Kind: &Kind{Name: "added padding", Role: Padding}}

// hasPlaceForOwn reports whether own padding can stand before an item at all. Labels and other items
// without bytes are read before the padding, which spares the search a choice that changes nothing.
func (image *Image) hasPlaceForOwn(item int) bool {
	if image.item(item).Kind.Forms == nil {
		return false
	}
	return !image.entries[item].besidePadding || image.OwnPadding || image.JCC || image.Bundle != 0
}

// mayPad reports whether the policy lets the bytes from at to end be own padding before an item.
func (image *Image) mayPad(item, at, end int) bool {
	if at == end || !image.entries[item].besidePadding || image.OwnPadding {
		return true
	}
	reaches := func(boundary int) bool {
		return end-at < boundary && Distance(image.Address+uint64(end), boundary) == 0
	}
	// A locked group moves as a whole, and the start of a window need not be a place where all its jumps are safe.
	if image.JCC && image.isLockedWithJump(item) {
		return true
	}
	// An instruction that casts an interrupt shadow must move together with the next.
	isInstruction := func(it *Item) bool {
		return (it.role() == Instruction || it.role() == Marker || it.Kind == PatchItem) && CastsShadow(image.opOf(it)) == ""
	}
	return image.JCC && reaches(JCCWindow) && image.wouldReach(item, at, end, image.isJump) ||
		image.Bundle != 0 && reaches(image.Bundle) && image.wouldReach(item, at, end, isInstruction)
}

func (image *Image) isJump(it *Item) bool {
	return it.Kind.Branches() || image.opOf(it).Flow() != model.Straight
}

// isLockedWithJump reports whether an item lies in a locked group that has a jump from that item on.
func (image *Image) isLockedWithJump(item int) bool {
	if image.entries[item].lock == none {
		return false
	}
	unlock, _ := image.lastKeptOff(item, image.isJump) // Inside a group, it stops only at the unlock.
	for i := item; i < unlock; i++ {
		if image.isJump(&image.Items[i]) {
			return true
		}
	}
	return false
}

// wouldReach reports whether the code from an item on may have reached the offset end, had it started at the offset at.
// It takes each item at its longest, since an assembler may pad before it has chosen their forms.
func (image *Image) wouldReach(item, at, end int, isKeptOff func(*Item) bool) bool {
	const roomForPrefixes = 5 // GNU as and LLVM add up to this many to an instruction.
	last, found := image.lastKeptOff(item, isKeptOff)
	if !found {
		return false
	}
	for i := item; i <= last; i++ {
		it := &image.Items[i]
		_, _, length := it.Sizes(image.Mode)
		if it.Kind.Pads() {
			length = it.PaddingAt(image.Address + uint64(at))
		}
		at += length
	}
	return at+roomForPrefixes >= end
}

// lastKeptOff finds what padding before an item could keep off a boundary: the next item of that sort, or
// the next locked group, whichever comes first. It returns the last item of that.
func (image *Image) lastKeptOff(item int, isKeptOff func(*Item) bool) (last int, found bool) {
	const mostItems = 256 // This is far more than fit between two boundaries, and keeps the time linear.
	for i := item; i < min(len(image.Items), item+mostItems); i++ {
		it, isLocked := &image.Items[i], image.entries[i].lock != none
		if it.Kind == UnlockItem || !isLocked && isKeptOff(it) {
			return i, true
		}
	}
	return 0, false
}

// opOf returns the instruction of an op item. For any other item it is the zero value.
func (image *Image) opOf(it *Item) *model.Inst {
	inst := new(model.Inst)
	if it.Kind == OpItem {
		inst.Decode([]byte(it.Code), image.Mode)
	}
	return inst
}

// CastsShadow names an instruction after which interrupts wait for one more, or returns "".
func CastsShadow(inst *model.Inst) string {
	const ss = 2
	switch {
	case inst.Is(0, 0xfb):
		return "STI"
	case inst.Is(0, 0x17), inst.Is(0, 0x8e) && inst.ModRM>>3&7 == ss:
		return "a load of SS"
	}
	return ""
}

// pinsNext reports whether an assembler need not pad between an item and a jump after it. Data may be
// a prefix of the jump. NOPs must not use up an interrupt shadow, and LLVM takes every load of a segment to cast one.
func (image *Image) pinsNext(it *Item) bool {
	inst := image.opOf(it)
	loadsSegment := inst.Is(0, 0x8e) || inst.Is(0, 0x07) || inst.Is(0, 0x1f) || inst.Is(1, 0xa1) || inst.Is(1, 0xa9)
	return it.role() == Data || it.role() == Marker || loadsSegment || CastsShadow(inst) != ""
}
