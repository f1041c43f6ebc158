package layout

import (
	"iter"
	"slices"
)

// A reading is the part of an image that only a case has: its items, and where in the code they were found.
type reading struct {
	Items []Item // in the order of their code
	Lost  *Spot  // if the spans end early: the first item that is not where it must be

	// Undecided says that the search gave up before it had tried every reading, so the code may yet be right.
	Undecided bool

	outline
	parts  []Part  // that the spans point to
	placed []int32 // for each item that has been read, its span
}

// A Spot is an item and an offset. The end of the code counts as one more item after the last.
type Spot struct{ Index, At int }

// A Part says what a span of a case is for. Each item has a span, even if that is empty, and so has the end of the code.
type Part struct {
	*Item
	Form
	At    int
	Index int // of the item; for Own padding, of the next
	Place int // of the span

	Own    bool // it is padding that the assembler added
	Locked bool // it lies inside a locked group

	poolEnd    int  // the furthest end of a pointer or veneer that the reading has used up to here
	fallsShort bool // it is a branch that lands before any place where its label could be
}

// EndItem is the kind of the span with which a whole reading ends. That is empty, unless the code ends in a pool.
var EndItem = &Kind{Name: "the end", Role: Data, Forms: endForms}

var theEnd = Item{Kind: EndItem}

// An Imager makes images of replies. It keeps its memory, so an image lasts until the next is made.
type Imager struct {
	image   Image
	matcher matcher
	bare    [1]Item
}

// Begin returns the image of a reply, with no spans yet.
func (im *Imager) Begin(r *Request, reply *Reply, policy Policy) *Image {
	c, image := r.caseIn(im.bare[:0]), &im.image
	image.Mode, image.Address, image.Code, image.Reply = c.Mode, c.Base, reply.Code, reply
	if reply.Link != nil {
		image.Address = reply.Link.Address()
	}
	image.Bundle, image.JCC, image.OwnPadding = c.Bundle, c.JCC || policy.JCC, policy.OwnPadding
	image.Bare, image.ShowsStyle = c.Bare, r.ShowsStyle()
	c.JCC = image.JCC
	image.Items, image.Lost, image.Undecided = c.InCodeOrder(), nil, false
	image.cutTo(0)
	return image
}

// Match gives the image its spans.
func (im *Imager) Match(referee Referee) {
	image := &im.image
	// The spans point to the parts, which therefore must not move: there is room for each item, and for own padding before it.
	image.parts = slices.Grow(image.parts, 2*len(image.Items)+2)
	image.Spans = slices.Grow(image.Spans, len(image.Items)+1)
	if image.Bare {
		image.addSpan(&Part{Item: &image.Items[0], Form: Form{End: len(image.Code)}})
		return
	}
	image.draw(image.Items, image.Mode)
	image.placed = zeroed(image.placed, len(image.Items)+1)
	im.matcher.match(image, referee)
}

func (image *Image) item(i int) *Item {
	if i == len(image.Items) {
		return &theEnd
	}
	return &image.Items[i]
}

// addSpan adds a copy of a part, and its span.
func (image *Image) addSpan(part *Part) *Span {
	place, role := len(image.Spans), part.role()
	image.parts = append(image.parts, *part)
	image.parts[place].Place = place
	image.Spans = append(image.Spans, Span{
		At: part.At, End: part.End, Role: role, Part: &image.parts[place], DataAt: part.DataAt, DataEnd: part.DataEnd,
		Dictated: role != Padding, Deliberate: role == Padding,
	})
	return &image.Spans[place]
}

// push adds the span of a part of a layout, with what follows from the parts before it.
func (image *Image) push(next *Part) *Span {
	span := image.addSpan(next)
	part := span.Part
	image.placed[part.Index] = int32(part.Place)
	part.poolEnd = part.pooled.end
	if part.Place > 0 {
		part.poolEnd = max(part.poolEnd, image.parts[part.Place-1].poolEnd)
	}
	part.Locked = image.isLocked(part)
	part.fallsShort = part.Kind.Branches() && image.fallsShort(part)
	span.Pinned = part.Locked
	if image.JCC && span.Role == Instruction {
		if before := image.Previous(span); before != nil {
			span.Pinned = span.Pinned || image.pinsNext(before.Part.Item)
			span.Apart = before.Part.Place < part.Place-1
		}
	}
	return span
}

// IsLockedApart reports whether an item lies in a locked group that opens after an earlier item. Padding may move that group away from it.
func (image *Image) IsLockedApart(earlier, item int) bool {
	return int(image.entries[item].lock) > earlier
}

// isLocked does not count own padding before the first bytes of a group: that is what moves the group as a whole.
func (image *Image) isLocked(part *Part) bool {
	lock := int(image.entries[part.Index].lock)
	if lock == none {
		return false
	}
	if !part.Own {
		return true
	}
	before := image.lastWithBytes(part.Place)
	return before != nil && before.Part.Index > lock
}

// cutTo drops the spans after the first n.
func (image *Image) cutTo(n int) { image.Spans, image.parts = image.Spans[:n], image.parts[:n] }

// Previous returns the last span with bytes before a span of a case, or nil.
func (image *Image) Previous(span *Span) *Span { return image.lastWithBytes(span.Part.Place) }

func (image *Image) lastWithBytes(place int) *Span {
	for i := place - 1; i >= 0; i-- {
		if before := &image.Spans[i]; before.End > before.At {
			return before
		}
	}
	return nil
}

// Due yields the span of each reference that can be checked once a span of a case has been read.
//
// A branch that falls short is due at once. If it waited for its label, then a row of jumps with
// jumps over padding between them would have to be read in every possible way.
func (image *Image) Due(span *Span) iter.Seq[*Span] {
	return func(yield func(*Span) bool) {
		if image.Bare || span.Part.Own {
			return
		}
		if span.Part.fallsShort && !yield(span) {
			return
		}
		for i := image.entries[span.Part.Index].firstDue; i != none; i = image.entries[i].nextDue {
			reference := &image.Spans[image.placed[i]]
			if !reference.Part.fallsShort && !yield(reference) {
				return
			}
		}
	}
}

// Binder returns the item that binds a label. It also returns its span, unless the reading has not come that far.
func (image *Image) Binder(label int) (*Item, *Span) {
	i := image.of(label)
	// The entry in placed may be left over from a reading that was given up, so check that the span is still this item's.
	if place := int(image.placed[i]); place < len(image.Spans) && image.Spans[place].Part.Item == &image.Items[i] {
		return &image.Items[i], &image.Spans[place]
	}
	return &image.Items[i], nil
}
