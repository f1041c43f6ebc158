package layout

import "github.com/nopdiff/nopdiff/oracle"

// An outline is what the matcher works out from the items of a case, before it looks at any byte.
type outline struct {
	binders
	entries []entry // one for each item, and one for the end of the code
}

// An entry is what the outline knows of one item. Its numbers are places among the items.
type entry struct {
	lock          int32 // that opens the locked group in which it lies, or none
	besidePadding bool  // no bytes need stand between it and a padding that was asked for

	leastOffset int32 // the least bytes of all the items before it

	// stop is the first item from here on that can have bytes and is no padding. A branch to a label may land as far as its stop.
	stop int32

	// A reference is due, which means that it can be checked, once it and the stops of its labels have been read.
	// The references that are due at one item form a list, which ends with none.
	firstDue, nextDue int32

	// sameAddress is, for an item that holds the address of a label, the last one before it that holds the same, or none.
	sameAddress int32

	// mattersUntil is the last item whose check depends on where this one stands, or none.
	mattersUntil int32
}

const none = -1

// draw makes the outline of some items, in the memory of an earlier one.
func (o *outline) draw(items []Item, mode oracle.Mode) {
	o.find(items)
	o.entries = o.entries[:0]
	next := entry{lock: none, firstDue: none, nextDue: none, sameAddress: none, mattersUntil: none}
	for i := range items {
		o.entries = append(o.entries, next)
		least, _, _ := items[i].Sizes(mode)
		next.leastOffset += int32(least)
	}
	o.entries = append(o.entries, next)
	o.markGroups(items)
	o.markStretches(items)
	o.markStops(items)
	o.linkAddresses(items)
	for i := len(items) - 1; i >= 0; i-- {
		if items[i].Kind.UsesLabel() {
			o.schedule(items, int32(i))
		}
	}
}

func (o *outline) markGroups(items []Item) {
	lock := int32(none)
	for i := range items {
		o.entries[i].lock = lock
		switch items[i].Kind {
		case LockItem:
			lock = int32(i)
		case UnlockItem: // Only here can it be checked that the group lies in one bundle.
			for member := int(lock); member < i; member++ {
				o.entries[member].mattersUntil = int32(i)
			}
			lock = none
		}
	}
}

// markStretches sets besidePadding. A stretch is a run of items without bytes and of paddings that
// blend in with NOPs, together with the item that ends the run. All of it is beside any such padding in it.
func (o *outline) markStretches(items []Item) {
	start, hasPadding := 0, false
	for i := range o.entries {
		if i < len(items) && (items[i].Kind.Forms == nil || items[i].Kind.BlendsIn()) {
			hasPadding = hasPadding || items[i].Kind.BlendsIn()
			continue
		}
		for j := start; j <= i; j++ {
			o.entries[j].besidePadding = hasPadding
		}
		start, hasPadding = i+1, false
	}
}

func (o *outline) markStops(items []Item) {
	stop := len(items)
	for i := stop; i >= 0; i-- {
		if i < len(items) && items[i].Kind.Forms != nil && !items[i].Kind.Pads() {
			stop = i
		}
		o.entries[i].stop = int32(stop)
	}
}

func (o *outline) linkAddresses(items []Item) {
	var lastUse map[int]int32 // by label
	for i := range items {
		if items[i].Kind.Refers != Address {
			continue
		}
		if earlier, ok := lastUse[items[i].N]; ok {
			o.entries[i].sameAddress = earlier
		} else if lastUse == nil {
			lastUse = map[int]int32{}
		}
		lastUse[items[i].N] = int32(i)
	}
}

// schedule finds where a reference is due, and notes which items matter until then.
func (o *outline) schedule(items []Item, reference int32) {
	it := &items[reference]
	labels := []int{it.N, it.Minus}
	if it.Kind.Refers != Difference {
		labels = labels[:1]
	}
	involved := append(make([]int32, 0, 5), reference)
	if earlier := o.entries[reference].sameAddress; earlier != none {
		involved = append(involved, earlier)
	}
	due := reference
	for _, label := range labels {
		if binder := o.of(label); items[binder].Kind != ExternItem {
			stop := o.entries[binder].stop
			involved = append(involved, int32(binder), stop)
			due = max(due, stop)
		}
	}
	for _, i := range involved {
		o.entries[i].mattersUntil = max(o.entries[i].mattersUntil, due)
	}
	o.entries[reference].nextDue = o.entries[due].firstDue
	o.entries[due].firstDue = reference
}
