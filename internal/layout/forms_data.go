package layout

import "slices"

// This file has the forms of the items that are no branches and compute no address.

func opForms(r *Reader, it *Item, at int) {
	if form, ok := r.instruction(at, it.Code, 0); ok {
		r.Offer(form)
	}
}

func dataForms(r *Reader, it *Item, at int) {
	if r.Has(at, it.Code) {
		r.Offer(Form{End: at + len(it.Code)})
	}
}

// markForms offers the plain form last, since it is also the start of the UD2 form of an end mark.
func markForms(start bool) Forms {
	marks := MarkForms(start)
	return func(r *Reader, _ *Item, at int) {
		for _, mark := range slices.Backward(marks) {
			if r.Has(at, mark) {
				r.Offer(Form{End: at + len(mark)})
			}
		}
	}
}

// paddingForms offers any bytes of the right length. The rules say whether they are right padding.
func paddingForms(r *Reader, it *Item, at int) {
	if end := at + it.PaddingAt(r.Address+uint64(at)); end <= len(r.Code) {
		r.Offer(Form{End: end})
	}
}

// gapForms offers the gaps before a section: padding, traps or zeros, shorter than its largest boundary.
// Assemblers leave either no gap or the one that aligns the section, so those come first. NOPs are more often the section's own alignment.
func gapForms(r *Reader, it *Item, at int) {
	if r.Reply.Link != nil {
		linkedGapForms(r, it, at)
		return
	}
	// A long run of zeros has too many ends to keep. The section starts near one end of it, or on a boundary.
	const near = 64
	var ends []int
	for end := at; end >= 0 && end-at < it.Boundary; end = r.afterFill(it, end) {
		ends = append(ends, end)
	}
	if at == len(r.Code) || !trapsOrZeros(it, r.Code[at]) {
		r.Offer(Form{End: at})
	}
	for _, end := range ends {
		if Distance(r.Address+uint64(end), it.Boundary) == 0 {
			r.Offer(Form{End: end})
		}
	}
	for i, end := range ends {
		if i < near || i >= len(ends)-near || Distance(r.Address+uint64(end), near) == 0 {
			r.Offer(Form{End: end})
		}
	}
}

// numberForms is for an item of a fixed size whose bytes are one number.
func numberForms(r *Reader, it *Item, at int) {
	if size, _, _ := it.Sizes(r.Mode); at+size <= len(r.Code) {
		r.Offer(Form{End: at + size, Holds: r.Number(at, size)})
	}
}

// lebForms reads a LEB128 of any length.
func lebForms(signed bool) Forms {
	return func(r *Reader, _ *Item, at int) {
		end := at
		for end < len(r.Code) && r.Code[end]&0x80 != 0 {
			end++
		}
		if end == len(r.Code) {
			return
		}
		form := Form{End: end + 1}
		if signed && r.Code[end]&0x40 != 0 {
			form.Holds = ^uint64(0)
		}
		for i := end; i >= at; i-- {
			shifted := form.Holds << 7
			if signed && int64(shifted)>>7 != int64(form.Holds) || !signed && shifted>>7 != form.Holds {
				form.Overflows = true
			}
			form.Holds = shifted | uint64(r.Code[i]&0x7f)
		}
		r.Offer(form)
	}
}
