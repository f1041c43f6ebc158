package layout

import "slices"

// Many assemblers keep the targets of far branches in a pool after the code, in one of two ways:
//
//	a pointer:   call [p]  ...  p: target
//	a veneer:    call v    ...  v: <any jump to the target>
//
// A branch is right wherever its pointer or veneer lies. The code may go on after its last item only with those that a branch uses.

// A stretch is some bytes of the code.
type stretch struct{ at, end int }

// throughPool reads a jump or call through a pointer that is not among its own instructions.
func throughPool(operation byte) branchReader {
	return func(r *Reader, at int) (Form, bool) {
		form, ok := r.throughPointer(at, operation)
		// A call that is followed by its pointer returns into that. Only an aligned pointer shows that the code has ended, and a pool begun.
		size := int(r.Mode) / 8
		isAligned := form.DataAt%size == 0 || Distance(r.Address+uint64(form.DataAt), size) == 0
		if form.DataAt == form.End && !isAligned {
			return Form{}, false
		}
		form.pooled = stretch{form.DataAt, form.DataEnd}
		form.DataAt, form.DataEnd = 0, 0
		return form, ok
	}
}

// offerVeneer follows a branch to the jump on which it lands, if its label is outside the code. Of several forms it
// takes the last, which is the longest. The first instruction of that may land on a jump too, but one that is a part of it.
func (r *Reader) offerVeneer(it *Item) {
	if len(r.forms) == 0 || r.Items[r.of(it.N)].Kind != ExternItem {
		return
	}
	if r.JCC || r.Bundle != 0 { // The rules on boundaries do not see the instructions of a pool.
		return
	}
	branch := r.forms[len(r.forms)-1]
	offset := branch.Holds - r.Address
	if branch.Range == Far || offset >= uint64(len(r.Code)) {
		return
	}
	if jump, ok := r.jump(int(offset)); ok && jump.Unprefixed == nil {
		branch.Holds = jump.Holds
		branch.pooled = stretch{int(offset), jump.End}
		r.Offer(branch)
	}
}

// endForms lets the reading end where the code does, or where only a pool is left.
func endForms(r *Reader, _ *Item, at int) {
	if at == len(r.Code) || r.isPoolFrom(at) {
		r.Offer(Form{End: len(r.Code)})
	}
}

// isPoolFrom reports whether the rest of the code is pointers and veneers of the reading, with at most a gap before and after each.
func (r *Reader) isPoolFrom(at int) bool {
	if len(r.parts) == 0 {
		return false
	}
	end := r.parts[len(r.parts)-1].poolEnd
	if end <= at || !r.isGap(end, len(r.Code)) {
		return false
	}
	var pool []stretch
	for i := range r.parts {
		if used := r.parts[i].pooled; used.end > at {
			pool = append(pool, used)
		}
	}
	slices.SortFunc(pool, func(a, b stretch) int { return a.at - b.at })
	for _, used := range slices.Compact(pool) {
		if !r.isGap(at, used.at) {
			return false
		}
		at = used.end
	}
	return true
}

// isGap reports whether the bytes between two offsets are few, and are what may also stand before a section: zeros, traps or padding.
func (r *Reader) isGap(at, end int) bool {
	if end-at > mostPointerGap {
		return false
	}
	for at >= 0 && at < end {
		at = r.afterFill(&Item{Kind: SectionItem}, at)
	}
	return at == end
}
