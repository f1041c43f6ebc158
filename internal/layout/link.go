package layout

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

// LinkKinds lists the kinds of item that only a linker is asked. For a linker, the sections of a layout are input sections.
var LinkKinds = []*Kind{GOTItem, TLSItem, LinkItem, InitItem}

var (
	// GOTItem is a reference through the GOT, which a linker may rewrite. Its text is that of a link.Sequence.
	GOTItem = sequenceKind("got", false)
	// TLSItem is the same for an access to a thread-local variable.
	TLSItem = sequenceKind("tls", true)

	// LinkItem names the link.Product. Without one that is a static program.
	LinkItem = &Kind{Name: "link", Fields: []Field{{Holds: TextField}}, Role: Data, Size: sized(0, 0, 0), Flaw: flawOfProduct}
	// InitItem makes the sections pieces of .init, where execution falls from each into the next.
	InitItem = &Kind{Name: "init", Role: Data}
)

func sequenceKind(name string, tls bool) *Kind {
	const shortest, longest = 5, 64
	return &Kind{Name: name, Fields: []Field{{Holds: TextField}}, Role: Data, Size: sized(shortest, longest, longest), Forms: sequenceForms,
		Flaw: func(it *Item, mode oracle.Mode) string {
			if _, err := link.Parse(it.Code, tls, mode); err != nil {
				return err.Error()
			}
			return ""
		}}
}

// sequenceForms offers the place that the object file gave a sequence, whatever the linker has put there: the rules judge that.
// An assembler may have put segment prefixes before it.
func sequenceForms(r *Reader, _ *Item, at int) {
	if r.Reply.Link == nil {
		return
	}
	for _, s := range r.Reply.Link.Sequences {
		offset := r.Reply.Link.Offset(s.Section)
		if start := offset + s.At; start >= at && start <= len(r.Code) && len(bytes.TrimLeft(r.Code[at:start], "\x26\x2e\x36\x3e")) == 0 {
			r.Offer(Form{End: offset + s.End})
		}
	}
}

// linkedGapForms offers the gap up to where the linker has put a section. The rules on links judge what is in it.
func linkedGapForms(r *Reader, it *Item, at int) {
	result := r.Reply.Link
	start := result.Offset(slices.IndexFunc(result.Sections, func(s link.Section) bool { return s.Number == it.N }))
	if at <= start {
		r.Offer(Form{End: start})
	}
}

func flawOfProduct(it *Item, _ oracle.Mode) string {
	if !slices.Contains(link.ProductNames, it.Code) {
		return "want one of " + strings.Join(link.ProductNames, ", ")
	}
	return ""
}

// SequenceItem returns the item for a sequence.
func SequenceItem(s link.Sequence) Item {
	if s.TLS {
		return Item{Kind: TLSItem, Code: s.String()}
	}
	return Item{Kind: GOTItem, Code: s.String()}
}

// Sequence returns the sequence of a valid item, if it is one.
func (it *Item) Sequence(mode oracle.Mode) (link.Sequence, bool) {
	if it.Kind != GOTItem && it.Kind != TLSItem {
		return link.Sequence{}, false
	}
	s, err := link.Parse(it.Code, it.Kind == TLSItem, mode)
	return s, err == nil
}

// ProductOf returns what valid items are to be linked into.
func ProductOf(items []Item) link.Product {
	for i := range items {
		if items[i].Kind == LinkItem {
			return link.Product(slices.Index(link.ProductNames, items[i].Code))
		}
	}
	return link.Static
}

// NeedsLinker reports whether there is an item of one of the LinkKinds.
func NeedsLinker(items []Item) bool {
	for i := range items {
		if slices.Contains(LinkKinds, items[i].Kind) {
			return true
		}
	}
	return false
}

// checkLink checks that the items, each valid by itself, agree on their product.
func checkLink(mode oracle.Mode, items []Item) error {
	product := ProductOf(items)
	for i := range items {
		if items[i].Kind == LinkItem && items[i].Code != product.String() {
			return itemError(items, i, "a layout is linked in one way")
		}
		if s, ok := items[i].Sequence(mode); ok && !s.CanBeIn(product) {
			return itemError(items, i, fmt.Sprintf("this form on this symbol has no meaning with link:%s", product))
		}
	}
	return nil
}

// handWritten reports whether the case has a sequence that no compiler emits, which a linker may refuse.
// That includes one for TLS that ends its section, since compiled code goes on to use the variable.
func (c *Case) handWritten() bool {
	if !NeedsLinker(c.Items) {
		return false
	}
	for _, items := range c.Sections() {
		followed := false
		for _, it := range slices.Backward(items) {
			if s, ok := it.Sequence(c.Mode); ok && (!s.Compiled() || s.TLS && !followed) {
				return true
			}
			least, _, _ := it.Sizes(c.Mode)
			followed = followed || least > 0
		}
	}
	return false
}

// Sections divides the items among their sections, in the order of their code.
func (c *Case) Sections() (sections [][]Item) {
	items := c.InCodeOrder()
	start := 0
	for i := 1; i <= len(items); i++ {
		if i == len(items) || items[i].Kind == SectionItem {
			sections = append(sections, items[start:i])
			start = i
		}
	}
	return sections
}
