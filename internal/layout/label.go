package layout

import "iter"

// This file says which values are right for a reference to a label.
//
// A label does not always have just one address. If the assembler put NOPs of its own beside it,
// it may have bound the label before, after or among them. And a branch may land anywhere in the
// padding that follows its label, since execution would only have passed through that. All the
// items that hold the address of a label must agree on it, though, since a program may compare them.

// LabelAddress returns the address at which a label was read, or false if the reading has not come that far.
func (image *Image) LabelAddress(label int) (uint64, bool) {
	binder, span := image.Binder(label)
	switch {
	case binder.Kind == ExternItem:
		return binder.Value, true
	case span == nil:
		return 0, false
	}
	return image.Address + uint64(span.At), true
}

// HoldsRightValue reports whether a reference that is due goes to its label, or holds its address or the difference of its two.
func (image *Image) HoldsRightValue(reference *Part) bool {
	if reference.fallsShort || image.contradictsOthers(reference) || image.missesData(reference) {
		return false
	}
	for address := range image.addressesOf(reference.N, reference.Kind.Branches()) {
		if reference.Kind.Refers != Difference {
			// Own padding may take the last label past the end of the address space, where addresses wrap.
			if reference.Holds == address || reference.Holds == address&LastAddress(image.Mode) {
				return true
			}
			continue
		}
		for other := range image.addressesOf(reference.Minus, false) {
			if image.holdsDifference(reference, address-other) {
				return true
			}
		}
	}
	return false
}

// contradictsOthers reports whether a reference gives its label a second address.
func (image *Image) contradictsOthers(reference *Part) bool {
	if reference.Kind.Refers == Difference {
		return reference.N == reference.Minus && reference.Holds != 0
	}
	earlier := image.entries[reference.Index].sameAddress
	return earlier != none && image.Spans[image.placed[earlier]].Part.Holds != reference.Holds
}

// missesData reports whether an address points at NOPs that the assembler put between its label and the data after that.
func (image *Image) missesData(reference *Part) bool {
	binder, label := image.Binder(reference.N)
	if reference.Kind.Refers != Address || binder.Kind == ExternItem || image.OwnPadding {
		return false
	}
	next := int(image.entries[label.Part.Index].stop)
	if !image.item(next).Kind.IsData() || image.IsLockedApart(label.Part.Index, next) {
		return false
	}
	data := &image.Spans[image.placed[next]]
	before := image.Previous(data)
	followsOwn := before != nil && before.Part.Own && before.At == label.At
	return followsOwn && reference.Holds != (image.Address+uint64(data.At))&LastAddress(image.Mode)
}

// fallsShort reports whether a branch to a later label goes forward by less than the items between them take.
func (image *Image) fallsShort(branch *Part) bool {
	label := image.of(branch.N)
	if label < branch.Index || image.Items[label].Kind == ExternItem {
		return false
	}
	distance := branch.Holds - (image.Address + uint64(branch.End))
	return distance < uint64(image.entries[label].leastOffset-image.entries[branch.Index+1].leastOffset)
}

// holdsDifference reads the bytes as a signed and as an unsigned number, since a table may be either.
func (image *Image) holdsDifference(reference *Part, difference uint64) bool {
	bits := 8 * reference.Width
	switch {
	case reference.Overflows:
		return false
	case reference.Width == 0: // It is a LEB128.
		return reference.Holds == difference
	case bits <= int(image.Mode): // Addresses wrap at the mode's width, and so their difference may.
		difference = lowBits(difference, int(image.Mode))
		return difference == reference.Holds || difference == lowBits(signExtend(reference.Holds, bits), int(image.Mode))
	}
	return difference == reference.Holds || difference == signExtend(reference.Holds, bits)
}

// addressesOf yields each address that a reference may take a label to have. The one at which it was read comes first.
func (image *Image) addressesOf(label int, forBranch bool) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		address, _ := image.LabelAddress(label)
		binder, span := image.Binder(label)
		if !yield(address) || binder.Kind == ExternItem {
			return
		}
		padding := image.paddingAfter(span)
		end := padding[len(padding)-1].End
		for at := image.afterPadding(span.At); at >= 0 && at <= end; at = image.afterPadding(at) {
			if (forBranch || image.mayBeBoundAt(padding, at)) && !yield(image.Address+uint64(at)) {
				return
			}
		}
	}
}

// paddingAfter returns the span of a label, and those after it that execution only passes through.
func (image *Image) paddingAfter(label *Span) []Span {
	first, end := label.Part.Place, label.Part.Place+1
	for end < len(image.Spans) && (image.Spans[end].Role == Padding || image.Spans[end].At == image.Spans[end].End) {
		end++
	}
	return image.Spans[first:end]
}

// mayBeBoundAt reports whether the NOPs from a label up to an offset may be the assembler's own.
// The policy must allow that, and the paddings that were asked for after the label must still fit in the rest.
func (image *Image) mayBeBoundAt(padding []Span, offset int) bool {
	label := padding[0].Part
	if !image.mayPad(label.Index, label.At, offset) {
		return false
	}
	for _, span := range padding {
		if span.Part.Kind == PatchItem && (offset > len(image.Code) || int(image.decode(offset).Length) != span.Part.N) {
			return false
		}
		if span.Part.Kind.Pads() {
			offset += span.Part.PaddingAt(image.Address + uint64(offset))
		}
	}
	return offset <= padding[len(padding)-1].End
}
